import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { downloadUsd } from '../../../domain/budget/daily-spend.js';
import { refuseLateCreate, refuseLaunch } from '../../../domain/budget/guard.js';
import { findBreaches, headroom, limits, lowersLimit } from '../../../domain/budget/limits.js';
import { shed } from '../../../domain/budget/shedding.js';
import { afterLaunch, limitUsage } from '../../../domain/budget/usage.js';
import { isBilling } from '../../../domain/instance/instance.js';
import { anInstance, anOffer, cents, hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';

const offers = fc.record({ dph: cents(10, 150), usd_per_gb_down: fc.constantFrom(0, 0, 0.01, 0.1) }).map(anOffer);

/** Machines of every age that start, run, drain, await their destroy or are gone. */
const instances = fc
  .tuple(offers, fc.constantFrom('loading', 'running', 'running', 'draining', 'killed', 'gone'), cents(10, 3000))
  .map(([offer, phase, hours]) => {
    const endedAt = hoursAgo(hours / 10);
    return anInstance({
      offer,
      state: phase === 'gone' ? 'killed' : phase,
      launched_at: hoursAgo(hours),
      running_at: phase === 'loading' ? null : hoursAgo(hours * 0.9),
      ...((phase === 'killed' || phase === 'gone') && { killed_at: endedAt, kill_cause: 'manual' }),
      destroyed_at: phase === 'gone' ? endedAt : null,
    });
  });

const anySettings = fc
  .record({
    max_dph: cents(1, 900),
    max_instances: fc.nat(9),
    max_launches_per_hour: fc.nat(5),
    max_usd_per_day: fc.option(fc.integer({ min: 1, max: 160 }), { freq: 4 }),
    drain_timeout: fc.constantFrom(0, 900, 7200),
  })
  .map(settingsWith);

const cases = fc.record({ fleet: fc.array(instances, { maxLength: 6 }), offer: offers, settings: anySettings });
const usageOf = (fleet, settings) => limitUsage({ now: hoursAgo(0), instances: fleet }, settings);
const launchOf = (offer) => anInstance({ offer, state: 'loading', launched_at: hoursAgo(0), running_at: null });
/** For the create of the last of them. */
const lateRefusal = (fleet, settings) =>
  refuseLateCreate(
    fleet.slice(0, -1).filter(isBilling),
    [],
    { launcher: 'agent', instance: fleet.at(-1) },
    settings,
    nowMs,
  );
const shedFrom = (fleet, settings) => shed(fleet, settings, nowMs, () => 100).map(({ instance }) => instance);

/** Checks a property, and that the cases held enough launches that were admitted and enough that were refused. */
function forAnyLaunch(check) {
  const counts = { admitted: 0, refused: 0 };
  fc.assert(
    fc.property(cases, ({ fleet, offer, settings }) => {
      const usage = usageOf(fleet, settings);
      const refusal = refuseLaunch(usage, offer, settings, 'operator');
      counts[refusal === null ? 'admitted' : 'refused'] += 1;
      check({ fleet, offer, settings, usage, refusal });
    }),
    { ...seeded, numRuns: 1500 },
  );
  expect(Math.min(counts.admitted, counts.refused)).toBeGreaterThan(200);
}

/** The launch's own limits, each set to the least value that admits it. */
function tightest({ usage, offer, settings }) {
  const none = { ...settings, max_dph: 0, max_instances: 0, max_launches_per_hour: 0, max_usd_per_day: 0 };
  const breaches = findBreaches(afterLaunch(usage, offer, none), none, 'shed', 'refuse_launch');
  return { ...none, ...Object.fromEntries(breaches.map(({ limit, used }) => [limit, limits[limit].roundUp(used)])) };
}

describe('the table of limits', () => {
  it('shows headroom for every launch that it admits, and without a download for no other', () => {
    forAnyLaunch(({ offer, settings, usage, refusal }) => {
      const room = headroom(usage, settings);
      const dph = offer.dph + room.dphPerDownloadUsd * downloadUsd(offer, settings);
      const fits = dph <= room.dph + 1e-9 && room.machines >= 1 && room.launches >= 1;
      if (refusal === null || offer.usd_per_gb_down === 0) expect(fits).toBe(refusal === null);
    });
  });

  it('neither withdraws nor sheds a launch that it has just admitted, however tight the limits', () => {
    forAnyLaunch(({ fleet, offer, settings }) => {
      const daily = { ...settings, max_usd_per_day: 1 };
      const tight = tightest({ usage: usageOf(fleet, daily), offer, settings });
      expect(refuseLaunch(usageOf(fleet, tight), offer, tight, 'operator')).toBeNull();
      const after = [...fleet, launchOf(offer)];
      expect(lateRefusal(after, tight)).toBeNull();
      expect(shedFrom(after, tight)).toEqual([]);
    });
  });

  it('sends no create that would make it shed', () => {
    forAnyLaunch(({ fleet, offer, settings }) => {
      const after = [...fleet, launchOf(offer)];
      if (lateRefusal(after, settings) === null) expect(shedFrom(after, settings)).toEqual([]);
    });
  });

  it('withdraws a create over max_dph or max_instances exactly when it would refuse the launch for that', () => {
    forAnyLaunch(({ fleet, offer, settings, refusal }) => {
      const late = lateRefusal([...fleet, launchOf(offer)], { ...settings, max_usd_per_day: null });
      const isOver = refusal?.limit === 'max_dph' || refusal?.limit === 'max_instances';
      expect(late).toBe(isOver ? `it no longer fits ${refusal.limit}` : null);
    });
  });

  it('leaves no limit overdrawn once what it shed and what was leaving have gone', () => {
    forAnyLaunch(({ fleet, settings }) => {
      const going = shedFrom(fleet, settings);
      const left = fleet.filter((each) => !going.includes(each) && ['loading', 'running'].includes(each.state));
      const room = headroom(usageOf(left, settings), { ...settings, max_usd_per_day: null });
      expect(Math.min(room.dph + 1e-9, room.machines)).toBeGreaterThanOrEqual(0);
      if (left.length > 0) expect(lateRefusal(left, settings)).toBeNull();
    });
  });

  it('knows every change of settings that makes a fleet shed, so that each waits for scale_down_delay', () => {
    const keys = ['max_dph', 'max_instances', 'max_launches_per_hour', 'max_usd_per_day', 'drain_timeout'];
    let causes = 0;
    fc.assert(
      fc.property(cases, anySettings, fc.constantFrom(...keys), ({ fleet, settings }, other, key) => {
        const changed = { ...settings, [key]: other[key] };
        if (shedFrom(fleet, settings).length > 0 || shedFrom(fleet, changed).length === 0) return;
        causes += 1;
        expect(lowersLimit(settings, changed)).toBe(true);
      }),
      { ...seeded, numRuns: 1500 },
    );
    expect(causes).toBeGreaterThan(30);
  });
});
