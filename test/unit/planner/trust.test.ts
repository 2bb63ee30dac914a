import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { appraiser, plan } from '../../../domain/planner/index.js';
import { aSnapshot, demandOf, offerOn, offersOf, past, running, stopped } from '../../support/planning.js';
import { seeded } from '../../support/rules.js';

const honest = (count: number, rate = 62) =>
  Array.from({ length: count }, (_, index) => running(offerOn(index + 1), rate));
const rateOf = (instance, others) =>
  appraiser(aSnapshot({}, { instances: [...others, instance] })).instance(instance).expected_rate;

describe('a benchmark', () => {
  it('far above its kind stops no honest machine, at any scale and with fewer liars than honest hosts', () => {
    const fleets = fc.tuple(
      fc.integer({ min: 1, max: 12 }),
      fc.integer({ min: 2, max: 20_000 }),
      fc.integer({ min: 4, max: 1000 }),
    );
    fc.assert(
      fc.property(fleets, fc.boolean(), ([count, rate, factor], hasAccomplice) => {
        const liars = [90, 91]
          .slice(0, hasAccomplice && count > 2 ? 2 : 1)
          .map((host) => running(offerOn(host), rate * factor));
        const target_proofs_hr = (count + liars.length) * rate;
        const { stop, running_proofs_hr } = plan(
          aSnapshot({ target_proofs_hr }, { instances: [...honest(count, rate), ...liars] }),
        );
        expect([stop, running_proofs_hr]).toEqual([[], target_proofs_hr]);
      }),
      seeded,
    );
  });

  it('is believed from better hardware, with no other host to compare, or once observed', () => {
    expect(rateOf(running(offerOn(90, { num_gpus: 8 }), 520), honest(5))).toBe(520);
    expect(rateOf(running(offerOn(90, { gpu_name: 'H100', dph: 2 }), 700), honest(5))).toBe(700);
    expect(rateOf(running(offerOn(90), 1792), [])).toBe(1792);
    expect(rateOf(running(offerOn(90), 6210, { observed_rate: 6000 }), honest(5))).toBe(6000);
    expect(rateOf(running(offerOn(90, { num_gpus: 2 }), 6210), honest(5))).toBe(124);
  });

  it("that was false makes its host's offers look no better", () => {
    const instances = [...honest(5), past(offerOn(90), 6210)];
    expect(appraiser(aSnapshot({}, { instances })).offer(offerOn(90)).expected_rate).toBe(62);
  });
});

describe('a machine that is known to work', () => {
  it.each([[{ unproven: true }], [{ symptom: { kind: 'failing', text: '' } }]])(
    'does not go for one with %o',
    (doubt) => {
      const old = running(offerOn(1, { dph: 1 }), 100);
      const planWith = (changes) =>
        plan(aSnapshot({ target_proofs_hr: 100 }, { instances: [old, running(offerOn(2), 100, changes)] }));
      expect([stopped(planWith(doubt)), stopped(planWith({}))]).toEqual([[], [old.uuid]]);
      expect(planWith(doubt).summary).toContain('Surplus machines stay');
    },
  );
});

it('of machines alike, stops the one that has yet to prove itself', () => {
  const instances = [running(offerOn(1), 100, { unproven: true }), ...honest(3, 100).slice(1)];
  expect(stopped(plan(aSnapshot({ target_proofs_hr: 200 }, { instances })))).toEqual([instances[0].uuid]);
});

describe('outside capacity', () => {
  const goalWith = (outside_proofs_hr, config = {}) =>
    plan(
      aSnapshot(
        { scaling: 'demand', target_proofs_hr: 1000, ...config },
        { offers: offersOf(9), demand: demandOf(6, () => 300, { outside_proofs_hr }) },
      ),
    ).goal_proofs_hr;

  it('leaves the fleet the rest of the demand, but not less than its floor or its target', () => {
    expect([300, 5000, 250].map((outside) => goalWith(outside))).toEqual([0, 0, 50]);
    expect([goalWith(300, { min_proofs_hr: 60 }), goalWith(300, { scaling: 'target' })]).toEqual([60, 1000]);
  });
});
