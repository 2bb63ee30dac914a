import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { passMark, refuseLaunch, refuseStop, refuseUnpark } from '../../../domain/budget/guard.js';
import { afterLaunch, afterUnpark, limitUsage } from '../../../domain/budget/usage.js';
import { shunnedHosts } from '../../../domain/health/failures.js';
import { type Instance, isBilling, isHeld, isServing } from '../../../domain/instance/instance.js';
import { isStopped, rankOf, states } from '../../../domain/instance/lifecycle.js';
import { hostId, priceOf, termsOf } from '../../../domain/market/offer.js';
import { cheapestCover } from '../../../domain/planner/cover.js';
import { appraiser, plan } from '../../../domain/planner/index.js';
import type { Snapshot } from '../../../domain/planner/snapshot.js';
import { sumOf } from '../../../domain/planner/statistics.js';
import { play } from '../../../sim/backtest/play.js';
import { planner } from '../../../sim/backtest/policies/index.js';
import { ticksPerHour } from '../../../sim/backtest/scenario.js';
import { marketModel } from '../../../sim/model/index.js';
import { anInstance, anOffer, cents, hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';

const whole = (min: number, max: number) => fc.integer({ min, max });
const seldom = <T>(value: fc.Arbitrary<T>) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 9 }, value);

const offers = fc
  .record({
    machine_id: whole(1, 40),
    gpu_name: fc.constantFrom('A', 'B', 'C'),
    num_gpus: whole(1, 4),
    cpu_ram_gb: fc.constantFrom(0, 128, 256, 256, 512, 1024),
    inet_down_mbps: fc.constantFrom(0, 150, 500, 900, 4000),
    usd_per_gb_down: cents(0, 2),
    reliability: cents(90, 100),
    dph: cents(0, 150),
    disk_dph: cents(0, 10),
    min_bid_dph: fc.option(cents(10, 80)),
  })
  .map(anOffer);

const instances = fc
  .record({
    offer: offers,
    state: fc.constantFrom(...states, 'running', 'running', 'running', 'killed'),
    hours: fc.constantFrom(0, 0.2, 0.9, 3, 30),
    rate: whole(0, 300),
    cause: fc.constantFrom('stopped', 'timeout', 'disappeared', 'bench_failed'),
    held_until: seldom(fc.constant(hoursAgo(-1))),
    isBid: fc.constantFrom(false, false, true),
  })
  .map(({ offer, state, hours, rate, cause, held_until, isBid }): Instance => {
    const at = hoursAgo(hours);
    const end = state === 'killed' ? { killed_at: at, destroyed_at: hours === 0 ? null : at, kill_cause: cause } : {};
    const short_stop_at = state === 'killed' && cause === 'stopped' ? at : null;
    const running_at = rankOf(state) >= rankOf('running') ? at : null;
    const bench_rate = rankOf(state) >= rankOf('bench_done') ? rate : null;
    const times = { launched_at: hoursAgo(hours + 0.5), state_since: at, running_at, short_stop_at };
    const bid_dph = state === 'outbid' || (isBid && state !== 'parked') ? offer.dph / 2 : null;
    const interruptions = isStopped(state) ? [{ cause: state, at, resumed_at: null }] : [];
    return anInstance({ offer, state, bid_dph, interruptions, bench_rate, held_until, ...times, ...end });
  });

const anySnapshots = fc.record({
  now: fc.constant(hoursAgo(0)),
  config: fc
    .record({
      target_proofs_hr: whole(0, 1500),
      scaling: fc.constantFrom('target', 'target', 'demand'),
      max_dph: cents(0, 1200),
      max_usd_per_day: fc.option(whole(10, 300), { freq: 2 }),
      max_usd_per_proof: fc.constantFrom(null, null, 0.008),
      max_instances: whole(0, 20),
      max_bid_instances: fc.constantFrom(0, 2, 20),
      max_parked: fc.constantFrom(0, 1, 20),
      max_launches_per_hour: whole(0, 20),
      max_stops_per_hour: whole(0, 3),
      max_failed_launches: whole(1, 5),
    })
    .map(settingsWith),
  instances: fc.array(instances, { maxLength: 14, size: 'max' }),
  offers: fc
    .array(offers, { maxLength: 30, size: 'max' })
    .map((all) => all.map((offer, index) => ({ ...offer, offer_id: index }))),
  demand: fc.record({
    source: fc.constant('test'),
    stale: fc.boolean(),
    pending: whole(0, 500),
    running: whole(0, 9),
    arrivals: fc.array(whole(0, 80), { maxLength: 400, size: 'max' }),
  }),
  pauses: seldom(fc.constant([{ kind: 'operator' as const, reason: 'by hand', since: hoursAgo(1), until: null }])),
});
/** Fleets at rest that have used up their budget, as swaps need. */
const crampedSnapshots = anySnapshots.map((snapshot) => {
  const instances = snapshot.instances.filter(
    ({ state, destroyed_at }) => state === 'running' || destroyed_at !== null,
  );
  const max_dph = sumOf(instances.filter(isBilling), priceOf) + 0.05;
  return { ...snapshot, instances, config: { ...snapshot.config, max_dph } };
});
const snapshots = fc.oneof(anySnapshots, crampedSnapshots);
const thorough = { ...seeded, numRuns: 800 };

describe('any plan', () => {
  it('launches only what the guard allows, on distinct sound hosts', () => {
    let launches = 0;
    fc.assert(
      fc.property(snapshots, (snapshot) => {
        const { config } = snapshot;
        const barred = new Set(shunnedHosts(snapshot.instances, config, nowMs).keys());
        for (const { offer } of snapshot.instances.filter(isBilling)) barred.add(hostId(offer));
        let usage = limitUsage(snapshot, config);
        const { launch, unpark } = plan(snapshot);
        for (const instance of snapshot.instances.filter(({ uuid }) => unpark.some((each) => each.uuid === uuid))) {
          expect([instance.state, refuseUnpark(usage, instance, config, 'agent')]).toEqual(['parked', null]);
          usage = afterUnpark(usage, instance);
        }
        for (const { offer_id, bid_dph, expected_rate, why } of launch) {
          const offer = termsOf({ offer: snapshot.offers[offer_id], bid_dph });
          expect(bid_dph ?? Number.POSITIVE_INFINITY).toBeGreaterThanOrEqual(offer.min_bid_dph ?? 0);
          expect(refuseLaunch(usage, offer, config, 'agent')).toBeNull();
          expect(barred).not.toContain(hostId(offer));
          expect((config.params_gb * 8000) / offer.inet_down_mbps).toBeLessThan(config.params_timeout);
          expect(expected_rate + 0.05).toBeGreaterThanOrEqual(passMark(offer.dph, config));
          expect(why).not.toMatch(/NaN|Infinity|undefined/);
          usage = afterLaunch(usage, offer, config);
          barred.add(hostId(offer));
          launches++;
        }
      }),
      thorough,
    );
    // The generator must reach the cases that the property is about.
    expect(launches).toBeGreaterThan(100);
  });

  it('stops no machine that is leaving or held, and leaves less than the goal only as often as the guard allows', () => {
    let shortStops = 0;
    fc.assert(
      fc.property(snapshots, (snapshot) => {
        const result = plan(snapshot);
        const usage = limitUsage(snapshot, snapshot.config);
        const left = { running: result.running_proofs_hr, projected: result.projected_proofs_hr };
        for (const { uuid } of [...result.stop, ...result.park]) {
          const instance = snapshot.instances.find((each) => each.uuid === uuid) as Instance;
          if (isStopped(instance.state)) {
            expect([isHeld(instance, nowMs), refuseStop(usage, false, snapshot.config, 'vast')]).toEqual([false, null]);
            continue;
          }
          const { expected_rate, arrival_chance } = appraiser(snapshot).instance(instance);
          left.projected -= expected_rate * arrival_chance;
          if (instance.state === 'running') left.running -= expected_rate;
          const isShort = (instance.state === 'running' ? left.running : left.projected) + 0.5 < result.goal_proofs_hr;
          expect(isServing(instance, nowMs)).toBe(true);
          expect(refuseStop(usage, isShort, snapshot.config, 'vast')).toBeNull();
          usage.shortStopsLastHour += Number(isShort);
          shortStops += Number(isShort);
        }
      }),
      thorough,
    );
    expect(shortStops).toBeGreaterThan(5);
  });

  it('follows from its snapshot alone, which it leaves as it was, and keeps the goal under the ceiling', () => {
    fc.assert(
      fc.property(snapshots, (snapshot) => {
        const saved = JSON.stringify(snapshot);
        const result = plan(snapshot);
        expect(JSON.stringify(snapshot)).toBe(saved);
        expect(plan(JSON.parse(saved) as Snapshot)).toEqual(result);
        expect(result.goal_proofs_hr).toBeLessThanOrEqual(snapshot.config.target_proofs_hr);
        expect(result.summary).not.toMatch(/NaN|Infinity|undefined/);
      }),
      seeded,
    );
  });
});

it('a fleet in an unchanging market settles, at its target if the budget is ample', () => {
  // A host that failed gets another try when its shunning ends, so the last move can come on the second day.
  const [hours, restHours] = [72, 24];
  fc.assert(
    fc.property(whole(1, 1e6), whole(100, 900), fc.constantFrom(1, 2.5, 50), (seed, target_proofs_hr, max_dph) => {
      const model = marketModel(seed, { hosts: 40, lifetimeHours: 1e9, takenShare: 0, dudShare: 0, mishapChance: 0 });
      const listed = model.listings(250).map(({ offer }) => offer);
      const { instances: rented, moments } = play(
        {
          ticks: hours * ticksPerHour,
          settings: settingsWith({ target_proofs_hr, max_dph }),
          targetAt: () => target_proofs_hr,
          workload: null,
          market: { spells: model.spells, search: () => listed, fate: (offer, attempt) => model.fate(offer, attempt) },
        },
        planner,
      );
      expect(new Set(moments.slice(-restHours * ticksPerHour).map(({ usdPerHour }) => usdPerHour)).size).toBe(1);
      const capacity = sumOf(rented, ({ state, bench_rate }) => (state === 'running' ? (bench_rate ?? 0) : 0));
      expect(capacity).toBeGreaterThanOrEqual(max_dph === 50 ? target_proofs_hr : 1);
    }),
    { ...seeded, numRuns: 12 },
  );
});

it('the search finds the cover that trying every set finds', () => {
  const options = fc.array(fc.record({ group: whole(1, 8), rate: whole(1, 200), cost: cents(1, 100) }), {
    maxLength: 9,
  });
  fc.assert(
    fc.property(options, whole(1, 600), cents(0, 300), whole(0, 9), (drawn, need, dph, slots) => {
      const all = drawn.map((option, item) => ({ ...option, item, dph: option.cost, slots: 1 }));
      const [best] = Array.from({ length: 2 ** all.length }, (_, mask) => all.filter(({ item }) => mask & (1 << item)))
        .filter((set) => set.length <= slots && new Set(set.map(({ group }) => group)).size === set.length)
        .map((set) => ({
          rate: Math.min(
            need,
            sumOf(set, ({ rate }) => rate),
          ),
          cost: sumOf(set, ({ cost }) => cost),
        }))
        .filter(({ cost }) => cost <= dph + 1e-9)
        .sort((a, b) => b.rate - a.rate || a.cost - b.cost);
      const cover = cheapestCover(all, need, { dph, slots });
      expect(Math.min(need, cover.rate)).toBe(best?.rate);
      expect(cover.cost).toBeCloseTo(best?.cost ?? Number.NaN);
    }),
    seeded,
  );
});
