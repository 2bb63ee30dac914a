import { oneLine, plural } from '../format.js';
import type { Instance } from '../instance/instance.js';
import type { Offer, OfferId } from '../market/offer.js';
import type { Plan, Snapshot } from '../planner/snapshot.js';
import type { ToolCall } from './llm.js';
import { describeRental } from './notification.js';
import { type CallRef, refOf } from './tool-loop.js';
import type { Approval } from './views.js';

export type ProposedCall =
  | { tool: 'launch_instance'; arguments: { offer_id: OfferId; reason: string } }
  | { tool: 'stop_instance'; arguments: { instance: string; reason: string } };

export interface Proposal {
  calls: ProposedCall[];
  /** Why a part of the plan is not among the calls. */
  heldBack: string[];
}

export const describeOffer = (offer: Offer): string => `offer ${offer.offer_id} (${describeRental({ offer })})`;
export const describeStop = (instance: Instance): string => `${instance.label} (${describeRental(instance)})`;

/** What an approval is about: an offer id or an instance's uuid. */
export const approvalTarget = ({ request }: Pick<Approval, 'request'>): string =>
  request.tool === 'launch_instance' ? String(request.offer.offer_id) : request.uuid;

/** The snapshot without the offers that the operator has rejected, so that the planner looks elsewhere. */
export function withoutRejected(snapshot: Snapshot, approvals: readonly Approval[]): Snapshot {
  const rejected = new Set(approvals.filter((approval) => approval.state === 'rejected').map(approvalTarget));
  return { ...snapshot, offers: snapshot.offers.filter((offer) => !rejected.has(String(offer.offer_id))) };
}

/** Each waiting approval stands for one planned action of its kind: the same one if it is still planned. */
function notYetAsked<T>(planned: readonly T[], keyOf: (action: T) => string, waiting: readonly Approval[]): T[] {
  const asked = new Set(waiting.map(approvalTarget));
  const others = planned.filter((action) => !asked.has(keyOf(action)));
  return others.slice(waiting.length - (planned.length - others.length));
}

/** The plan as tool calls, less what waits for the operator or was rejected lately. */
export function buildProposal(plan: Plan, snapshot: Snapshot, approvals: readonly Approval[]): Proposal {
  const waiting = approvals.filter((approval) => approval.state === 'waiting');
  const waitingFor = (tool: string): Approval[] => waiting.filter((approval) => approval.request.tool === tool);
  const rejected = new Set(approvals.filter((approval) => approval.state === 'rejected').map(approvalTarget));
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
      ...launches.map(({ offer_id, why }): ProposedCall => {
        return { tool: 'launch_instance', arguments: { offer_id, reason: oneLine(why, 300) } };
      }),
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
