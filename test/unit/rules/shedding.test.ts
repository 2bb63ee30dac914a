import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { shed } from '../../../domain/budget/shedding.js';
import { aFailure, anInstance, anOffer, cents, hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';

const machine = (dph, bench_rate, changes = {}) => anInstance({ offer: anOffer({ dph }), bench_rate, ...changes });
const shedFrom = (fleet, changes) =>
  shed(fleet, settingsWith(changes), nowMs, (each) => each.bench_rate).map((each) => each.instance);

describe('shedding', () => {
  it('makes the fleet fit, sheds none that could have stayed, and does not cascade', () => {
    const fleets = fc.array(fc.tuple(cents(10, 300), fc.integer({ min: 30, max: 300 })), { maxLength: 12 });
    const limits = fc.record({
      max_dph: cents(0, 1500),
      max_instances: fc.nat(12),
      max_usd_per_day: fc.option(cents(0, 30_000)),
    });
    fc.assert(
      fc.property(fleets, limits, (machines, changes) => {
        const fits = (fleet) => {
          const dph = fleet.reduce((sum, each) => sum + each.offer.dph, 0) - 1e-9;
          return (
            dph <= changes.max_dph &&
            fleet.length <= changes.max_instances &&
            dph * 24.25 <= (changes.max_usd_per_day ?? 1e9)
          );
        };
        const fleet = machines.map(([dph, rate]) => machine(dph, rate));
        const going = shedFrom(fleet, changes);
        const staying = fleet.filter((each) => !going.includes(each));
        expect(fits(staying)).toBe(true);
        for (const each of going) expect(fits([...staying, each])).toBe(false);
        expect(shedFrom([...staying, ...going.map((each) => ({ ...each, state: 'draining' }))], changes)).toEqual([]);
      }),
      seeded,
    );
  });

  it('takes the fewest proofs per dollar first, and a held machine last', () => {
    const [good, poor, held] = [machine(1, 200), machine(1, 50), machine(1, 10, { held_until: hoursAgo(-1) })];
    expect(shedFrom([good, held, poor], { max_dph: 2 })).toEqual([poor]);
    expect(shedFrom([good, held, poor], { max_dph: 0 })).toEqual([poor, good, held]);
  });

  it('does not empty the fleet over money that is spent already', () => {
    const past = aFailure(1, { launched_at: hoursAgo(20), offer: anOffer({ dph: 50 }) });
    expect(shedFrom([past, machine(1, 100), machine(1, 90), machine(1, 80)], { max_usd_per_day: 50 })).toHaveLength(1);
  });
});
