import { describe, expect, it } from 'vitest';
import type { Instance } from '../../../domain/instance/instance.js';
import { chooseReplacements } from '../../../domain/rollout/choice.js';
import { diedOnProbation, type Handover, nextMove } from '../../../domain/rollout/moves.js';
import { aFailure, anInstance, anOffer, hoursAgo, nowMs, settingsWith } from '../../support/rules.js';

const starting = anInstance({ state: 'bench_done', running_at: null });
const refused = aFailure(0, { market_id: null, kill_cause: 'rent_failed' });
const gone = anInstance({ state: 'killed', killed_at: hoursAgo(0), destroyed_at: hoursAgo(0) });
const held = anInstance({ held_until: hoursAgo(-1) });

describe("a rollout's next move", () => {
  it.each<[string, Partial<Handover>, string]>([
    ['the old machine ended before its turn', { old: gone }, 'skip'],
    ['the old machine ended while its replacement starts', { old: gone, launches: [starting] }, 'wait'],
    ['the old machine is held after the launch', { old: held, launches: [anInstance()] }, 'skip'],
    ['the replacement is held', { launches: [held] }, 'wait'],
    ['the replacement ran, but is already draining', { launches: [anInstance({ state: 'draining' })] }, 'halt'],
    ['a fourth create is refused', { launches: new Array(4).fill(refused) }, 'launch'],
    ['a fifth create is refused', { launches: new Array(5).fill(refused) }, 'halt'],
    ['the operator kills the launch before its create', { launches: [{ ...refused, kill_cause: 'manual' }] }, 'halt'],
    [
      'the old machine is killed but still bills',
      { old: { ...gone, destroyed_at: null }, launches: [anInstance()] },
      'wait',
    ],
    ['one of two replacements is still starting', { launches: [anInstance(), starting] }, 'wait'],
    ['its replacement does not cover it', { launches: [anInstance()], isShort: true }, 'launch'],
  ])('when %s', (_case, changes, kind) => {
    const handover = { old: anInstance(), isWanted: true, launches: [], isShort: false, isFrozen: false, ...changes };
    expect(nextMove(handover, nowMs).kind).toBe(kind);
  });

  it('is not halted by a replacement that outlived its probation, or that the agent stopped', () => {
    const died = (changes: Partial<Instance>) =>
      diedOnProbation(aFailure(0, changes), settingsWith({ probation: 3600 }));
    expect(died({ running_at: hoursAgo(0.5) })).toBe(true);
    expect(died({ running_at: hoursAgo(2) })).toBe(false);
    expect(died({ running_at: hoursAgo(0.5), kill_cause: 'stopped' })).toBe(false);
  });
});

describe('the offer for a replacement', () => {
  const old = anInstance({ offer: anOffer({ machine_id: 9 }) });
  const market = [
    { offer_id: 1, bench_rate: 800, dph: 2.4, num_gpus: 8 },
    { offer_id: 2, bench_rate: 105, dph: 0.5, num_gpus: 1 },
    { offer_id: 3, bench_rate: 70, dph: 0.45, num_gpus: 1 },
    { offer_id: 4, bench_rate: 32, dph: 0.1, num_gpus: 1 },
    { offer_id: 9, bench_rate: 100, dph: 0.2, num_gpus: 1 },
  ].map((each) => ({
    ...anOffer({ machine_id: each.offer_id }),
    ...each,
    host: `vast:${each.offer_id}`,
    measured_at: hoursAgo(1),
  }));
  const choose = (max_dph: number, target_proofs_hr = 0) =>
    chooseReplacements(old, {
      now: hoursAgo(0),
      config: settingsWith({ max_dph, target_proofs_hr }),
      instances: [old],
      offers: market,
      host_rates: market,
    });

  it('is of about the same size, and not on the same host', () => {
    expect(choose(100)).toMatchObject({ offers: [{ offer_id: 2 }] });
  });

  it('may be slower to fit the budget, but only if the goal can spare the difference', () => {
    expect(choose(0.96)).toMatchObject({ offers: [{ offer_id: 3 }] });
    expect(choose(0.7, 100)).toMatchObject({ obstacle: expect.stringContaining('drover config set max_dph=') });
  });
});
