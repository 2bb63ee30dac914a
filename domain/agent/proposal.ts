import { oneLine, plural } from '../format.js';
import type { Offer, OfferId } from '../market/offer.js';
import type { Plan, Snapshot } from '../planner/snapshot.js';
import type { ToolCall } from './llm.js';
import { whereIs } from './places.js';
import { type CallRef, refOf } from './tool-loop.js';
import type { Approval, MachineTool } from './views.js';

export type ProposedCall =
  | { tool: 'launch_instance'; arguments: { offer_id: OfferId; copy?: number; bid_dph?: number; reason: string } }
  | { tool: MachineTool; arguments: { instance: string; reason: string } };

export interface Proposal {
  calls: ProposedCall[];
  /** Why a part of the plan is not among the calls. */
  heldBack: string[];
}

/** In the order in which a plan's calls are made, so that what frees budget comes first. */
const plannedParts = { stop_instance: 'stop', park_instance: 'park', unpark_instance: 'unpark' } as const;

/** The first launch of an offer goes by the offer's id alone. */
export const launchName = (offerId: OfferId, copy = 1): string => (copy === 1 ? `${offerId}` : `${offerId}#${copy}`);

/** What an approval is about, such as an offer id or an instance's uuid. A rejection holds for all of it. */
export function approvalSubject({ request }: Pick<Approval, 'request'>): string {
  if (request.tool === 'launch_instance') return String(request.offer.offer_id);
  if (request.tool === 'propose_settings') return JSON.stringify(request.changes);
  return request.tool === 'ban_host' ? `host ${request.host}` : request.uuid;
}

/** The one action that it asks for. No two waiting approvals have the same. */
export const approvalTarget = ({ request }: Pick<Approval, 'request'>): string =>
  request.tool === 'launch_instance' ? launchName(request.offer.offer_id, request.copy) : approvalSubject({ request });

const rejectedSubjects = (approvals: readonly Approval[]): Set<string> =>
  new Set(approvals.filter(({ state }) => state === 'rejected').map(approvalSubject));

/** The snapshot without the offers and the unparks that the operator has rejected, so that the planner looks elsewhere. */
export function withoutRejected(snapshot: Snapshot, approvals: readonly Approval[]): Snapshot {
  const rejected = rejectedSubjects(approvals);
  const instances = snapshot.instances.map((each) =>
    each.state === 'parked' && rejected.has(each.uuid) ? { ...each, unpark_refused_at: snapshot.now } : each,
  );
  return { ...snapshot, instances, offers: snapshot.offers.filter((offer) => !rejected.has(String(offer.offer_id))) };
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

/** The place comes first, because a note may rule it out. */
const reasonFor = (offer: Offer | undefined, why: string): string =>
  oneLine(offer === undefined ? why : `It is ${whereIs(offer)}. ${why}`, 300);

/** A repeated offer gets the lowest `copy` that no other call and no waiting approval has. */
function launchCalls(launches: Plan['launch'], offers: readonly Offer[], waiting: readonly Approval[]): ProposedCall[] {
  const taken = new Set(waiting.map(approvalTarget));
  return launches.map(({ offer_id, bid_dph, why }) => {
    let copy = 1;
    while (taken.has(launchName(offer_id, copy))) copy += 1;
    taken.add(launchName(offer_id, copy));
    const reason = reasonFor(
      offers.find((each) => each.offer_id === offer_id),
      why,
    );
    return {
      tool: 'launch_instance',
      arguments: { offer_id, ...(copy > 1 && { copy }), ...(bid_dph && { bid_dph }), reason },
    };
  });
}

/** The plan as tool calls, less what waits for the operator or was rejected lately. */
export function buildProposal(plan: Plan, snapshot: Snapshot, approvals: readonly Approval[]): Proposal {
  // What the model asked for beyond the plan is no part of it, and must not hold it up.
  const waiting = approvals.filter((approval) => approval.state === 'waiting' && !approval.is_out_of_bounds);
  const waitingFor = (tool: string): Approval[] => waiting.filter((approval) => approval.request.tool === tool);
  const rejected = rejectedSubjects(approvals);
  const instances = new Map(snapshot.instances.map((instance) => [instance.uuid, instance]));

  const launches = notYetAsked(plan.launch, (each) => String(each.offer_id), waitingFor('launch_instance'));
  let rejectedStops = 0;
  const changes = (Object.keys(plannedParts) as MachineTool[]).flatMap((tool) => {
    const planned = plan[plannedParts[tool]];
    const allowed = planned.filter(({ uuid }) => !rejected.has(uuid));
    rejectedStops += planned.length - allowed.length;
    return notYetAsked(allowed, ({ uuid }) => uuid, waitingFor(tool)).map(({ uuid, why }): ProposedCall => {
      const { label = uuid, offer } = instances.get(uuid) ?? {};
      return { tool, arguments: { instance: label, reason: reasonFor(offer, why) } };
    });
  });
  return {
    calls: [...changes, ...launchCalls(launches, snapshot.offers, waiting)],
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
