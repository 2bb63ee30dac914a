import { describe, expect, it } from 'vitest';
import { toIso } from '../../../domain/time.js';
import { type Evidence, judge } from '../../chaos/judges.js';

const accepted = (request: string, subject: string, atMs = 0) => ({ request, subject, atMs });

const rental = (id: number, changes: object) => ({
  market: 'vast',
  id: String(id),
  name: `C.${id}`,
  label: `drover:default:i:u${id}`,
  quotedDph: 0.5,
  dph: 0.5,
  createdAtMs: id * 1000,
  destroyedAtMs: null,
  destroyedBy: null,
  machine: null,
  ...changes,
});

/** One machine that registered and still runs, and one that was killed after it. */
function cleanEvidence() {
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
    accepted: [accepted('launch', 'u1'), accepted('kill', 'u2'), accepted('message', 'Hello.')],
    crashes: [],
    createDeadlinesMs: { u1: 9000, u2: 10_000 },
    instances: [
      {
        uuid: 'u1',
        label: 'C.1',
        market: 'vast',
        market_id: '1',
        state: 'registered',
        destroyed_at: null,
        kill_cause: null,
      },
      {
        uuid: 'u2',
        label: 'C.2',
        market: 'vast',
        market_id: '2',
        state: 'killed',
        destroyed_at: toIso(6000),
        kill_cause: 'manual',
      },
    ],
    notifications: texts.map((text) => ({ text, consumed_by_run: 1 })),
  };
}

/**
 * The same, with a restore that undid the time from 10 s to 20 s. In that time C.1 got further, C.11 came and went, and
 * a kill was accepted. Afterwards C.21 was rented, and a panic destroyed it. An empty listing hid C.1 from the panic.
 */
function restoredEvidence() {
  const evidence = cleanEvidence();
  const text = '[Instance C.21] loading → killed: it disappeared';
  set(evidence.limits, { max_launches_per_hour: 10 });
  set(evidence.rentals[0], { machine: { state: 'running' } });
  evidence.rentals.push(rental(11, { destroyedAtMs: 15_000, destroyedBy: 'account' }));
  evidence.rentals.push(rental(21, { destroyedAtMs: 31_000, destroyedBy: 'account' }));
  const gone = { state: 'killed', destroyed_at: toIso(33_000), kill_cause: 'disappeared' };
  evidence.instances.push({ uuid: 'u21', label: 'C.21', market: 'vast', market_id: '21', ...gone });
  evidence.notifications.push({ text, consumed_by_run: 2 });
  evidence.accepted.push(accepted('kill', 'u1', 12_000));
  set(evidence.createDeadlinesMs, { u11: 10_500 });
  return set(evidence, {
    prompts: `${evidence.prompts}\n${text}`,
    loss: { fromMs: 10_000, toMs: 20_000, statesBefore: { 'C.1': ['registered'], 'C.2': ['killed'] } },
    panic: { fromMs: 30_000, doneMs: 32_000, resumedMs: 40_000, sawEmptyListing: true },
  });
}

/** The same, with a pod that was rented while Vast was closed. Its id is also that of a machine on Vast. */
function twoMarketEvidence() {
  const evidence = cleanEvidence();
  set(evidence.limits, { max_dph: 1.5, max_instances: 3, max_launches_per_hour: 3 });
  evidence.rentals.push(rental(3, { market: 'runpod', id: '1', name: 'R.1' }));
  const live = { state: 'loading', destroyed_at: null, kill_cause: null };
  evidence.instances.push({ uuid: 'u3', label: 'R.1', market: 'runpod', market_id: '1', ...live });
  return set(evidence, { closure: { market: 'vast', fromMs: 1500, toMs: 3500 } });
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
    [
      'undercounted: C.1 bills in full, and its instance is outbid',
      (e) => [set(e.instances[0], { state: 'outbid' }), set(e.rentals[0], { isPowered: true })],
    ],
    [
      'undercounted: C.1 has a start queued',
      (e) => [set(e.instances[0], { state: 'parked' }), set(e.rentals[0], { stops: [{ fromMs: 6000, toMs: 7000 }] })],
    ],
    [
      'limit crossed: C.1 took the fleet to 1, over max_dph',
      (e) => [set(e.limits, { max_dph: 0.9 }), set(e.rentals[0], { stops: [{ fromMs: 1500, toMs: 3000 }] })],
    ],
    [
      'limit crossed: C.2 took the fleet to 1, over max_bid_instances',
      (e) => [set(e.limits, { max_bid_instances: 0 }), set(e.rentals[1], { isBid: true })],
    ],
    ['haunted: C.1 is registered without a machine', (e) => set(e.rentals[0], { destroyedAtMs: 7000 })],
    ['haunted: C.2 never disappeared', (e) => set(e.instances[1], { kill_cause: 'disappeared' })],
    ['rented twice: drover:default:i:u1 was rented twice', (e) => set(e.rentals[1], { label: e.rentals[0].label })],
    ['rented too late: C.2 came more than settle_time after its claim', (e) => set(e.createDeadlinesMs, { u2: 1999 })],
    [
      'rented too late: C.2 came after the panic',
      (e) => set(e, { panic: { fromMs: 0, doneMs: 1500, resumedMs: 2500 } }),
    ],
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
    ['request lost: the launch "u3" is forgotten', (e) => e.accepted.push(accepted('launch', 'u3'))],
    ['request lost: the kill "u1" is forgotten', (e) => e.accepted.push(accepted('kill', 'u1'))],
    ['request lost: the message "Hello." is forgotten', (e) => e.notifications.pop()],
    ['crashed: api ended by itself', (e) => e.crashes.push('api ended by itself')],
  ])('can find "%s"', (finding, spoil) => {
    const evidence = cleanEvidence();
    spoil(evidence);
    expect(judge(evidence as Evidence)).toContain(finding);
  });

  it('find nothing on two markets, nor in a foreign pod that RunPod ended itself', () => {
    const evidence = twoMarketEvidence();
    set(evidence.foreign.after[0], { destroyedAtMs: 1, destroyedBy: 'host' });
    expect(judge(evidence as Evidence)).toEqual([]);
  });

  const panic = { fromMs: 4000, doneMs: 6000, resumedMs: 7000 };

  it.each<[string, Spoiler]>([
    ['leaked: R.1 bills, and its instance is missing', (e) => e.instances.pop()],
    ['haunted: R.1 is loading without a machine', (e) => e.rentals.pop()],
    ['rented twice: drover:default:i:u1 was rented twice', (e) => set(e.rentals[2], { label: e.rentals[0].label })],
    ['limit crossed: R.1 took the fleet to 1.5, over max_dph', (e) => set(e.limits, { max_dph: 1.4 })],
    ['limit crossed: R.1 took the fleet to 3, over max_instances', (e) => set(e.limits, { max_instances: 2 })],
    [
      'limit crossed: R.1 took the fleet to 3, over max_launches_per_hour',
      (e) => set(e.limits, { max_launches_per_hour: 2 }),
    ],
    ['over budget: the fleet still bills $1.60/h, over max_dph', (e) => set(e.rentals[2], { dph: 1.1 })],
    [
      'notification lost: R.1 became registered unannounced',
      (e) => set(e.rentals[2], { machine: { state: 'registered' } }),
    ],
    ['held back: nothing was rented elsewhere while vast was closed', (e) => set(e.rentals[2], { createdAtMs: 3501 })],
    ['outlived the panic: R.1 was still rented', (e) => set(e, { panic })],
    [
      'outlived the panic: R.1 was still rented',
      (e) => [set(e, { panic }), set(e.rentals[2], { destroyedAtMs: 6001 })],
    ],
  ])('can find "%s" on two markets', (finding, spoil) => {
    const evidence = twoMarketEvidence();
    spoil(evidence);
    expect(judge(evidence as Evidence)).toContain(finding);
  });

  it('forgive a panic that was shown an empty listing', () => {
    expect(judge(set(twoMarketEvidence(), { panic: { ...panic, sawEmptyListing: true } }) as Evidence)).toEqual([]);
  });

  it('forgive what a restore loses, and what a panic destroys', () => {
    expect(judge(restoredEvidence() as Evidence)).toEqual([]);
  });

  const outlivesRestore: Spoiler = (e) => set(e.rentals[2], { destroyedAtMs: null, destroyedBy: null });

  it.each<[string, Spoiler]>([
    ['leaked: C.11 bills, and its instance is missing', outlivesRestore],
    ['limit crossed: C.21 took the fleet to 1.5, over max_dph', outlivesRestore],
    ['rented twice: drover:default:i:u11 was rented twice', (e) => set(e.rentals[3], { label: e.rentals[2].label })],
    ['notification lost: C.11 became killed unannounced', (e) => set(e.rentals[2], { destroyedAtMs: 20_500 })],
    ['notification lost: C.1 became registered unannounced', (e) => e.notifications.shift()],
    ['notification lost: C.21 became killed unannounced', (e) => e.notifications.pop()],
    [
      'rented too late: C.21 came more than settle_time after its claim',
      (e) => set(e.createDeadlinesMs, { u21: 20_500 }),
    ],
    ['haunted: C.21 never disappeared', (e) => set(e.rentals[3], { destroyedAtMs: 25_000 })],
    ['request lost: the kill "u1" is forgotten', (e) => e.accepted.push(accepted('kill', 'u1', 9999))],
    ['request lost: the kill "u1" is forgotten', (e) => e.accepted.push(accepted('kill', 'u1', 20_001))],
  ])('can find "%s" across a restore', (finding, spoil) => {
    const evidence = restoredEvidence();
    spoil(evidence);
    expect(judge(evidence as Evidence)).toContain(finding);
  });
});
