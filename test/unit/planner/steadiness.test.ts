import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { outlook, plan } from '../../../domain/planner/index.js';
import { sumOf } from '../../../domain/planner/statistics.js';
import { play } from '../../../sim/backtest/play.js';
import { planner } from '../../../sim/backtest/policies/index.js';
import { standardScenarios } from '../../../sim/backtest/scenarios.js';
import { aSnapshot, launched, offerOn, past, running, starting, stopped } from '../../support/planning.js';
import { cents, hoursAgo, seeded } from '../../support/rules.js';

const hosts = (minLength, maxLength) =>
  fc.array(fc.record({ dph: cents(20, 90), rate: fc.integer({ min: 60, max: 115 }) }), {
    minLength,
    maxLength,
    size: 'max',
  });

/** Every host has a record, so that a machine which does what is expected of it teaches nothing. */
const worlds = fc
  .tuple(hosts(1, 9), hosts(0, 3), hosts(3, 10), fc.integer({ min: 30, max: 140 }))
  .map(([runs, starts, spare, percent]) => {
    let host = 0;
    const listed = (drawn) => drawn.map(({ dph, rate }) => ({ offer: offerOn(++host, { dph }), rate }));
    const [fleet, coming, free] = [listed(runs), listed(starts), listed(spare)];
    const all = [...fleet, ...coming, ...free];
    const instances = [
      ...[...coming, ...free].map(({ offer, rate }) => past(offer, rate)),
      ...fleet.map(({ offer, rate }) => running(offer, rate)),
      ...coming.map(({ offer }) => starting(offer, { launched_at: hoursAgo(0.3) })),
    ];
    const target_proofs_hr = Math.round((sumOf([...fleet, ...coming], ({ rate }) => rate) * percent) / 100);
    const snapshot = aSnapshot({ target_proofs_hr }, { instances, offers: all.map(({ offer }) => offer) });
    return { snapshot, rateOf: ({ offer }) => all[offer.machine_id - 1].rate };
  });

function carriedOut(snapshot, decided) {
  const now = hoursAgo(0);
  const gone = { state: 'killed', kill_cause: 'stopped', state_since: now, killed_at: now, destroyed_at: now };
  const instances = [
    ...snapshot.instances.map((each) => (stopped(decided).includes(each.uuid) ? { ...each, ...gone } : each)),
    ...launched(decided).map((id) => starting(snapshot.offers[id - 1], { launched_at: now, state_since: now })),
  ];
  return { ...snapshot, instances };
}

function arrived(snapshot, rateOf) {
  const times = { launched_at: hoursAgo(1.5), running_at: hoursAgo(0.5) };
  const instances = snapshot.instances.map((each) =>
    each.state === 'loading' ? { ...each, ...times, state: 'running', bench_rate: rateOf(each) } : each,
  );
  return { ...snapshot, instances };
}

const thorough = { ...seeded, numRuns: 400 };

describe('with nothing new learned', () => {
  it('no plan undoes an earlier one, and the plans come to an end', () => {
    let orders = 0;
    fc.assert(
      fc.property(worlds, ({ snapshot: first }) => {
        const touched = [];
        let snapshot = first;
        for (let round = 0; round < 3; round++) {
          const decided = plan(snapshot);
          const stoppedHosts = snapshot.instances.filter(({ uuid }) => stopped(decided).includes(uuid));
          touched.push(...launched(decided), ...stoppedHosts.map(({ offer }) => offer.machine_id));
          snapshot = carriedOut(snapshot, decided);
        }
        expect(new Set(touched).size).toBe(touched.length);
        expect(plan(snapshot)).toMatchObject({ launch: [], stop: [] });
        orders += touched.length;
      }),
      thorough,
    );
    expect(orders).toBeGreaterThan(500);
  });

  it('the machines that a replacement names are those that go', () => {
    let replacements = 0;
    fc.assert(
      fc.property(worlds, ({ snapshot: first, rateOf }) => {
        const settled = arrived(first, rateOf);
        const snapshot = carriedOut(settled, { launch: [], stop: plan(settled).stop });
        const decided = plan(snapshot);
        const named = decided.launch[0]?.why.match(/[Rr]eplaces (.*?) \(/)?.[1];
        if (named === undefined || named.includes('more')) return;
        const after = arrived(carriedOut(snapshot, decided), rateOf);
        const going = after.instances.filter(({ uuid }) => stopped(plan(after)).includes(uuid));
        expect(going.map(({ label }) => label).sort()).toEqual(named.split(', ').sort());
        replacements++;
      }),
      thorough,
    );
    expect(replacements).toBeGreaterThan(100);
  });

  it("what a lowered target's outlook names is what goes, unless it says that this may change", () => {
    const seen = { sure: 0, later: 0 };
    fc.assert(
      fc.property(worlds, ({ snapshot: first }) => {
        const snapshot = { ...first, offers: [], config_changed_at: hoursAgo(0.2) };
        const { stop, unsettled } = outlook(snapshot);
        const now = stopped(plan(snapshot));
        expect(stopped({ stop })).toEqual(unsettled === 0 ? now : expect.arrayContaining(now));
        expect(unsettled).toBe(snapshot.instances.filter(({ state }) => state === 'loading').length);
        seen.sure += Number(unsettled === 0 && now.length > 0);
        seen.later += Number(stop.length > now.length);
      }),
      thorough,
    );
    expect(Math.min(seen.sure, seen.later)).toBeGreaterThan(20);
  });
});

it.each(['vast', 'duds'])('two days at a constant target cancel no start (%s)', (market) => {
  const [steady] = standardScenarios({ market, hasHistory: false });
  const { instances } = play({ ...steady.trial(7), ticks: 48 * 12 }, planner);
  expect(instances.length).toBeGreaterThan(3);
  expect(instances.filter(({ kill_cause, running_at }) => kill_cause === 'stopped' && running_at === null)).toEqual([]);
});
