import { oneLine, plural } from '../format.js';
import type { Instance } from '../instance/instance.js';
import type { Offer, OfferId } from '../market/offer.js';
import type { Plan, Snapshot } from '../planner/snapshot.js';
import type { ToolCall } from './llm.js';
import { describeRental } from './notification.js';
import { type CallRef, refOf } from './tool-loop.js';
import type { Approval } from './views.js';

export type ProposedCall =
  | { tool: 'launch_instance'; arguments: { offer_id: OfferId; copy?: number; reason: string } }
  | { tool: 'stop_instance'; arguments: { instance: string; reason: string } };

export interface Proposal {
  calls: ProposedCall[];
  /** Why a part of the plan is not among the calls. */
  heldBack: string[];
}

export const describeOffer = (offer: Offer): string => `offer ${offer.offer_id} (${describeRental({ offer })})`;
export const describeStop = (instance: Instance): string => `${instance.label} (${describeRental(instance)})`;

/** The first launch of an offer goes by the offer's id alone. */
export const launchName = (offerId: OfferId, copy = 1): string => (copy === 1 ? `${offerId}` : `${offerId}#${copy}`);

/** What an approval is about: an offer id or an instance's uuid. A rejection holds for all of it. */
export const approvalSubject = ({ request }: Pick<Approval, 'request'>): string =>
  request.tool === 'launch_instance' ? String(request.offer.offer_id) : request.uuid;

/** The one launch or stop that it asks for. No two waiting approvals have the same. */
export const approvalTarget = ({ request }: Pick<Approval, 'request'>): string =>
  request.tool === 'launch_instance' ? launchName(request.offer.offer_id, request.copy) : request.uuid;

const rejectedSubjects = (approvals: readonly Approval[]): Set<string> =>
  new Set(approvals.filter(({ state }) => state === 'rejected').map(approvalSubject));

/** The snapshot without the offers that the operator has rejected, so that the planner looks elsewhere. */
export function withoutRejected(snapshot: Snapshot, approvals: readonly Approval[]): Snapshot {
  const rejected = rejectedSubjects(approvals);
  return { ...snapshot, offers: snapshot.offers.filter((offer) => !rejected.has(String(offer.offer_id))) };
}

/** Each waiting approval stands for one planned action of its kind: the same one if it is still planned. */
function notYetAsked<T>(planned: readonly T[], keyOf: (action: T) => string, waiting: readonly Approval[]): T[] {
  const others = [...planned];
  let unmatched = 0;
  for (const approval of waiting) {
    const at = others.findIndex((action) => keyOf(action) === approvalSubject(approval));
    if (at === -1) unmatched += 1;
    else others.splice(at, 1);
  }
  return others.slice(unmatched);
}

/** A repeated offer gets the lowest `copy` that no other call and no waiting approval has. */
function launchCalls(launches: Plan['launch'], waiting: readonly Approval[]): ProposedCall[] {
  const taken = new Set(waiting.map(approvalTarget));
  return launches.map(({ offer_id, why }) => {
    let copy = 1;
    while (taken.has(launchName(offer_id, copy))) copy += 1;
    taken.add(launchName(offer_id, copy));
    return { tool: 'launch_instance', arguments: { offer_id, ...(copy > 1 && { copy }), reason: oneLine(why, 300) } };
  });
}

/** The plan as tool calls, less what waits for the operator or was rejected lately. */
export function buildProposal(plan: Plan, snapshot: Snapshot, approvals: readonly Approval[]): Proposal {
  const waiting = approvals.filter((approval) => approval.state === 'waiting');
  const waitingFor = (tool: string): Approval[] => waiting.filter((approval) => approval.request.tool === tool);
  const rejected = rejectedSubjects(approvals);
  const labels = new Map(snapshot.instances.map((instance) => [instance.uuid, instance.label]));

  const launches = notYetAsked(plan.launch, (each) => String(each.offer_id), waitingFor('launch_instance'));
  const allowedStops = plan.stop.filter((stop) => !rejected.has(stop.uuid));
  const stops = notYetAsked(allowedStops, (stop) => stop.uuid, waitingFor('stop_instance'));
  const rejectedStops = plan.stop.length - allowedStops.length;
  return {
    calls: [
      ...stops.map(({ uuid, why }): ProposedCall => {
        return { tool: 'stop_instance', arguments: { instance: labels.get(uuid) ?? uuid, reason: oneLine(why, 300) } };
      }),
      ...launchCalls(launches, waiting),
    ],
    heldBack: [
      waiting.length > 0 ? `Waiting for the operator to decide on ${plural(waiting.length, 'action')}.` : null,
      rejectedStops > 0 ? `The operator rejected ${plural(rejectedStops, 'planned stop')}.` : null,
    ].filter((reason) => reason !== null),
  };
}

/** The planner's calls are known by their place in the proposal. */
export const plannedCalls = (proposal: readonly ProposedCall[]): ToolCall[] =>
  proposal.map((call, index) => ({
    id: `planner-${index + 1}`,
    name: call.tool,
    arguments: call.arguments,
    defect: null,
  }));

export const proposalRefs = (proposal: readonly ProposedCall[]): CallRef[] => plannedCalls(proposal).map(refOf);
