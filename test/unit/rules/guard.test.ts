import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { passMark, refuseLaunch, refuseStop } from '../../../domain/budget/guard.js';
import { describeExcess } from '../../../domain/budget/shedding.js';
import { afterLaunch, limitUsage } from '../../../domain/budget/usage.js';
import { hourMs, toIso } from '../../../domain/time.js';
import { aFailure, anInstance, anOffer, cents, hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';

const usage = (instances, settings, rest = {}) => limitUsage({ now: toIso(nowMs), instances, ...rest }, settings);
const refusal = (instances, changes, offer = anOffer(), launcher = 'agent', rest = {}) =>
  refuseLaunch(usage(instances, settingsWith(changes), rest), offer, settingsWith(changes), launcher);

describe('the guard', () => {
  it('lets through exactly the launches that fit every limit', () => {
    const limits = fc.record({ max_dph: cents(0, 800), max_instances: fc.nat(8), max_launches_per_hour: fc.nat(8) });
    fc.assert(
      fc.property(limits, fc.array(fc.integer({ min: 1, max: 300 }), { maxLength: 20 }), (changes, prices) => {
        const settings = settingsWith(changes);
        let used = usage([], settings);
        const rented = [];
        for (const price of prices) {
          const offer = anOffer({ dph: price / 100 });
          const fits =
            rented.reduce((sum, each) => sum + each, price) <= Math.round(changes.max_dph * 100) &&
            rented.length < Math.min(changes.max_instances, changes.max_launches_per_hour);
          expect(refuseLaunch(used, offer, settings, 'operator') === null).toBe(fits);
          if (!fits) continue;
          rented.push(price);
          used = afterLaunch(used, offer, settings);
        }
      }),
      seeded,
    );
  });

  it('keeps the spend of every 24 hours within max_usd_per_day, however machines come and go', () => {
    const hour = fc.record({ dph: cents(10, 200), download: cents(0, 500), end: fc.boolean() });
    fc.assert(
      fc.property(cents(1000, 9000), fc.array(hour, { minLength: 60, maxLength: 60 }), (limit, hours) => {
        const settings = settingsWith({ max_usd_per_day: limit, params_gb: 1 });
        const instances = [];
        const spent = hours.map(({ dph, download, end }, index) => {
          const now = toIso(nowMs + index * hourMs);
          const oldest = instances.find((each) => each.destroyed_at === null);
          if (end && oldest)
            Object.assign(oldest, { state: 'killed', killed_at: now, destroyed_at: now, kill_cause: 'stopped' });
          const offer = anOffer({ dph, usd_per_gb_down: download });
          const mayLaunch = refuseLaunch(limitUsage({ now, instances }, settings), offer, settings, 'agent') === null;
          if (mayLaunch) instances.push(anInstance({ offer, launched_at: now, running_at: now }));
          const live = instances.filter((each) => each.destroyed_at === null);
          return live.reduce((sum, each) => sum + each.offer.dph, mayLaunch ? download : 0);
        });
        const days = spent.map((_, from) => spent.slice(from, from + 24).reduce((sum, usd) => sum + usd));
        expect(Math.max(...days)).toBeLessThanOrEqual(limit + 1e-6);
      }),
      { ...seeded, numRuns: 100 },
    );
  });

  it('admits no launch that the monitor would shed', () => {
    const terms = fc.record({ dph: cents(10, 100), usd_per_gb_down: cents(0, 500) });
    const fleets = fc.array(fc.tuple(terms, fc.integer({ min: 1, max: 30 })), { maxLength: 4 });
    fc.assert(
      fc.property(fleets, terms, (machines, wanted) => {
        const rented = (each, hours) =>
          anInstance({ offer: anOffer(each), launched_at: hoursAgo(hours), running_at: hoursAgo(hours * 0.9) });
        const fleet = machines.map(([each, hours]) => rented(each, hours));
        for (let max_usd_per_day = 5; max_usd_per_day < 100; max_usd_per_day += 1) {
          const limits = { max_usd_per_day, params_gb: 1 };
          if (refusal(fleet, limits, anOffer(wanted)) !== null) continue;
          expect(describeExcess([...fleet, rented(wanted, 0)], settingsWith(limits), nowMs)).toBeNull();
        }
      }),
      { ...seeded, numRuns: 50 },
    );
  });

  it('lets a fleet that has spent its daily limit steadily replace a lost machine', () => {
    const fleet = [anInstance(), anInstance(), aFailure(0, { launched_at: hoursAgo(49), running_at: hoursAgo(48) })];
    expect(refusal(fleet, { max_usd_per_day: 36.5 }, anOffer(), 'agent', { spent_24h_usd: 36 })).toBeNull();
    expect(refusal(fleet, { max_usd_per_day: 36.5 }, anOffer({ dph: 0.6 }))?.limit).toBe('max_usd_per_day');
  });

  it('counts a killed machine until it is confirmed gone', () => {
    expect(refusal([aFailure(1, { destroyed_at: null })], { max_dph: 0.9 })?.limit).toBe('max_dph');
    expect(refusal([aFailure(1)], { max_dph: 0.9 })).toBeNull();
  });

  it('counts a refused create toward no limit', () => {
    const refused = Array.from({ length: 9 }, () => aFailure(0.1, { market_id: null, kill_cause: 'rent_failed' }));
    expect(refusal(refused, { max_launches_per_hour: 1, max_instances: 1, max_usd_per_day: 12.2 })).toBeNull();
  });

  it('rents nothing at max_dph 0, not even for free', () => {
    expect(refusal([], { max_dph: 0 }, anOffer({ dph: 0 }))?.limit).toBe('max_dph');
  });

  it('says what a launch would cost and how to allow it', () => {
    expect(
      refusal([anInstance({ offer: anOffer({ dph: 6.74 }) })], { max_dph: 8 }, anOffer({ dph: 2.36 })),
    ).toMatchObject({
      reason: '$2.36/h would bring the fleet to $9.10/h, over max_dph $8.00',
      remedy: 'Raise it with: drover config set max_dph=10',
    });
  });

  it.each([
    ['operator', ['agent', 'operator', 'debugger']],
    ['panic', ['agent', 'operator', 'debugger']],
    ['mass_loss', ['agent', 'operator', 'debugger']],
    ['refused', ['agent']],
  ])('under a pause of kind %s holds back %j', (kind, held) => {
    const pauses = [{ kind, reason: 'why', since: hoursAgo(1), until: null }];
    expect(['agent', 'operator', 'debugger'].filter((who) => refusal([], {}, anOffer(), who, { pauses }))).toEqual(
      held,
    );
  });

  it('lets the operator debug a broken image during the pause that it caused', () => {
    const failures = [aFailure(0.2), aFailure(0.1)];
    expect(refusal(failures, { max_failed_launches: 2 }, anOffer(), 'operator')?.limit).toBe('pause');
    expect(refusal(failures, { max_failed_launches: 2 }, anOffer(), 'debugger')).toBeNull();
  });

  it('rations only the stops of the last hour that leave less than the goal', () => {
    const settings = settingsWith({ max_stops_per_hour: 1 });
    const after = (hours) =>
      usage([aFailure(hours, { kill_cause: 'stopped', short_stop_at: hoursAgo(hours) })], settings);
    expect(refuseStop(after(0.9), true, settings)?.limit).toBe('max_stops_per_hour');
    expect(refuseStop(after(0.9), false, settings)).toBeNull();
    expect(refuseStop(after(1.1), true, settings)).toBeNull();
  });

  it('raises the pass mark of a costly machine', () => {
    expect([0.1, 0.4].map((dph) => passMark(dph, settingsWith({ max_usd_per_proof: 0.008 })))).toEqual([30, 50]);
  });
});
