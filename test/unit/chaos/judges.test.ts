import { describe, expect, it } from 'vitest';
import { toIso } from '../../../domain/time.js';
import { offerRow } from '../../../sim/vast/index.js';
import { type Evidence, judge } from '../../chaos/judges.js';

/** One machine that registered and still runs, and one that was killed after it. */
function cleanEvidence() {
  const rental = (id: number, changes: object) => ({
    id,
    label: `drover:default:i:u${id}`,
    offer: offerRow({ id, dph: 0.5 }),
    dph: 0.5,
    createdAtMs: id * 1000,
    destroyedAtMs: null,
    destroyedBy: null,
    machine: null,
    ...changes,
  });
  const texts = [
    '[Instance C.1] loading → registered: up',
    '[Instance u2] loading → killed: by hand',
    '[Operator] Hello.',
  ];
  return {
    limits: { max_dph: 1, max_instances: 2, max_launches_per_hour: 2 },
    rentals: [
      rental(1, { machine: { state: 'registered' } }),
      rental(2, { destroyedAtMs: 5000, destroyedBy: 'account' }),
    ],
    foreign: { before: [rental(9, {})], after: [rental(9, {})] },
    prompts: texts.join('\n'),
    acknowledged: { launches: ['u1'], kills: ['u2'], messages: ['Hello.'], serverErrors: [] },
    crashes: [],
    instances: [
      { uuid: 'u1', label: 'C.1', vast_id: 1, state: 'registered', destroyed_at: null, kill_cause: null },
      { uuid: 'u2', label: 'C.2', vast_id: 2, state: 'killed', destroyed_at: toIso(6000), kill_cause: 'manual' },
    ],
    notifications: texts.map((text) => ({ text, consumed_by_run: 1 })),
  };
}

type Spoiler = (evidence: ReturnType<typeof cleanEvidence>) => unknown;
const set = Object.assign;

describe("the chaos test's judges", () => {
  it('find nothing in books that agree', () => {
    expect(judge(cleanEvidence() as Evidence)).toEqual([]);
  });

  it.each<[string, Spoiler]>([
    ['leaked: C.1 bills, and its instance is missing', (e) => e.instances.shift()],
    ['leaked: C.2 bills, and its instance is killed', (e) => set(e.rentals[1], { destroyedAtMs: null })],
    ['leaked: C.2 was counted as gone before it was', (e) => set(e.rentals[1], { destroyedAtMs: 7000 })],
    ['haunted: C.1 is registered without a machine', (e) => set(e.rentals[0], { destroyedAtMs: 7000 })],
    ['haunted: C.2 never disappeared', (e) => set(e.instances[1], { kill_cause: 'disappeared' })],
    ['rented twice: drover:default:i:u1 was rented twice', (e) => set(e.rentals[1], { label: e.rentals[0].label })],
    ['foreign touched: C.9 was changed', (e) => set(e.foreign.after[0], { destroyedAtMs: 1 })],
    ['limit crossed: C.2 took the fleet to 1, over max_dph', (e) => set(e.limits, { max_dph: 0.99 })],
    ['limit crossed: C.2 took the fleet to 2, over max_instances', (e) => set(e.limits, { max_instances: 1 })],
    [
      'limit crossed: C.2 took the fleet to 2, over max_launches_per_hour',
      (e) => set(e.limits, { max_launches_per_hour: 1 }),
    ],
    ['over budget: the fleet still bills $1.10/h, over max_dph', (e) => set(e.rentals[0], { dph: 1.1 })],
    ['limit crossed: C.2 took the fleet to 24, over max_usd_per_day', (e) => set(e.limits, { max_usd_per_day: 23 })],
    [
      'over budget: the fleet still bills $1.00/h, over max_usd_per_day',
      (e) => [set(e.limits, { max_usd_per_day: 23 }), set(e.rentals[0], { dph: 1 })],
    ],
    ['notification lost: C.1 became registered unannounced', (e) => e.notifications.splice(0, 1)],
    ['notification lost: C.2 became killed unannounced', (e) => e.notifications.splice(1, 1)],
    [
      'notification lost: [Instance C.1] loading → registered came twice',
      (e) => e.notifications.push(e.notifications[0]),
    ],
    [
      'notification lost: [Operator] Hello. is still pending',
      (e) => set(e.notifications[2], { consumed_by_run: null }),
    ],
    ['notification lost: [Operator] Hello. never reached the LLM', (e) => set(e, { prompts: '' })],
    ['request lost: the launch of u3 is forgotten', (e) => e.acknowledged.launches.push('u3')],
    ['request lost: the kill of u1 is forgotten', (e) => e.acknowledged.kills.push('u1')],
    ['request lost: "Hello." is forgotten', (e) => e.notifications.pop()],
    ['crashed: api ended by itself', (e) => e.crashes.push('api ended by itself')],
  ])('can find "%s"', (finding, spoil) => {
    const evidence = cleanEvidence();
    spoil(evidence);
    expect(judge(evidence as Evidence)).toContain(finding);
  });
});
