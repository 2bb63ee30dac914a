import type { Offer } from '../market/offer.js';
import { appraiser, plan } from '../planner/index.js';
import type { Plan, Snapshot } from '../planner/snapshot.js';
import { sumOf } from '../planner/statistics.js';
import { launchName, type ProposedCall } from './proposal.js';

const goalSlack = 1.1;
/** Room for a larger machine in the place of a proposed one, but not for a second. */
const proposalSlack = 1.5;

/** The projected capacity up to which the LLM may launch or unpark what nobody proposed or asked for. */
export function ceilingOf({ goal_proofs_hr, projected_proofs_hr, launch }: Plan): number {
  const proposed = sumOf(launch, ({ expected_rate }) => expected_rate);
  return Math.max(goalSlack * goal_proofs_hr, proposed > 0 ? projected_proofs_hr + proposalSlack * proposed : 0);
}

/** What adds capacity: an offer to launch, or a parked machine. */
type Addition = { offerId: Offer['offer_id']; copy: number } | { label: string };

const isFor = (call: ProposedCall, addition: Addition): boolean =>
  'label' in addition
    ? call.tool === 'unpark_instance' && call.arguments.instance === addition.label
    : call.tool === 'launch_instance' &&
      launchName(call.arguments.offer_id, call.arguments.copy) === launchName(addition.offerId, addition.copy);

/** There is none for what the planner proposed or the operator asked for. */
export const ceilingFor = (
  addition: Addition,
  { proposal, ceiling }: { proposal: readonly ProposedCall[]; ceiling?: number },
  isInstructed: boolean,
): number | undefined => (isInstructed || proposal.some((call) => isFor(call, addition)) ? undefined : ceiling);

/** Projected capacity, once these offers are rented too. */
export function projectedWith(snapshot: Snapshot, offers: readonly Offer[]): number {
  const judge = appraiser(snapshot);
  return plan(snapshot).projected_proofs_hr + sumOf(offers, (offer) => judge.offer(offer).expected_rate);
}
