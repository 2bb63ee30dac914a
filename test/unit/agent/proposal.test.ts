import { describe, expect, it } from 'vitest';
import { sceneNow, sceneOffers } from '../../../domain/agent/eval/scene.js';
import { buildProposal } from '../../../domain/agent/proposal.js';
import type { Approval } from '../../../domain/agent/views.js';
import type { Offer } from '../../../domain/market/offer.js';
import type { Plan } from '../../../domain/planner/snapshot.js';
import { numbered } from '../../support/agent-fixtures.js';

const plan = {
  launch: [1, 2, 3].map((offer_id) => ({ offer_id, expected_rate: 60, why: 'short' })),
  stop: [{ uuid: 'uuid-9', why: 'dear' }],
  park: [],
  unpark: [],
} as Plan;

const waitingFor = (offer_id: number): Approval =>
  ({
    state: 'waiting',
    request: { tool: 'launch_instance', offer: { ...(sceneOffers[0] as Offer), offer_id } },
  }) as Approval;

function proposed(approvals: Approval[]): unknown[] {
  const snapshot = { now: sceneNow, config: {}, offers: [], instances: [numbered(9)] };
  return buildProposal(plan, snapshot, approvals).calls.map((call) => Object.values(call.arguments)[0]);
}

describe('the proposal', () => {
  it('lets each waiting approval stand for one launch, also when the planner now prefers other offers', () => {
    expect(proposed([])).toEqual(['C.9', 1, 2, 3]);
    expect(proposed([waitingFor(2)])).toEqual(['C.9', 1, 3]);
    expect(proposed([waitingFor(3), waitingFor(77)])).toEqual(['C.9', 2]);
  });

  it('leaves out a stop that the operator rejected', () => {
    const rejected = { state: 'rejected', request: { tool: 'stop_instance', uuid: 'uuid-9' } } as Approval;
    expect(proposed([rejected])).toEqual([1, 2, 3]);
  });
});
