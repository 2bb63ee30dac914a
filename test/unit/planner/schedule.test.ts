import { describe, expect, it } from 'vitest';
import { demandedCapacity, plan } from '../../../domain/planner/index.js';
import { parseSnapshot } from '../../../domain/schemas/snapshot.js';
import { hourMs, toIso } from '../../../domain/time.js';
import { play } from '../../../sim/backtest/play.js';
import { planner } from '../../../sim/backtest/policies/index.js';
import { ticksPerHour } from '../../../sim/backtest/scenario.js';
import { standardScenarios } from '../../../sim/backtest/scenarios.js';
import { aSnapshot, demandOf, offerOn, offersOf, running } from '../../support/planning.js';
import { hoursAgo } from '../../support/rules.js';

/** Machines of 100 an hour that took an hour to start, so that a raise is rented for 1h35m ahead. */
const machines = (count: number, changes = {}) =>
  Array.from({ length: count }, (_, index) => running(offerOn(index + 1), 100, changes));

/** `changes` are pairs of the hours from now, and a target or what is set. */
function snapshotWith(config: object, instances, changes: [number, number | object][], rest = {}) {
  const scheduled_changes = changes.map(([hours, set]) => ({
    at: hoursAgo(-hours),
    set: typeof set === 'number' ? { target_proofs_hr: set } : set,
  }));
  return aSnapshot(
    { target_proofs_hr: 200, ...config },
    { instances, offers: offersOf(10), scheduled_changes, ...rest },
  );
}
const planWith = (...args: Parameters<typeof snapshotWith>) => plan(snapshotWith(...args));

describe('a scheduled raise', () => {
  it('is rented for a start ahead, and the plan says so', () => {
    const early = planWith({}, machines(2), [[2, 490]]);
    expect(early).toMatchObject({ goal_proofs_hr: 200, launch: [] });
    expect(Date.parse(early.replan_at)).toBeCloseTo(Date.parse(hoursAgo(-25 / 60)), -1);

    const due = planWith({}, machines(2), [[1.5, 490]]);
    expect(due).toMatchObject({ goal_proofs_hr: 490, present_goal_proofs_hr: 200 });
    expect(due.launch).toHaveLength(3);
    expect(due.launch[0].why).toMatch(/^The fleet is 290 short of 490, which the schedule brings in 1h30m\./);
    expect(due.summary).toMatch(/^projected capacity 200 < target 490, which the schedule brings in 1h30m\. Launch 3/);
  });

  it('goes by how long starts have taken, with offers or without', () => {
    const goalAfter = (startHours: number, offers) =>
      planWith({}, machines(2, { launched_at: hoursAgo(48 + startHours) }), [[1, 500]], { offers }).goal_proofs_hr;
    for (const offers of [[], offersOf(10, { inet_down_mbps: 400 })]) {
      expect([goalAfter(0.2, offers), goalAfter(1, offers)]).toEqual([200, 500]);
    }
  });

  it('stays within the limits', () => {
    const { launch, summary } = planWith({ max_dph: 1.6 }, machines(2), [[1, 500]]);
    expect(launch).toHaveLength(1);
    expect(summary).toMatch(/Still short .*max_dph/);
  });

  it('keeps the machines that it soon needs, and only those', () => {
    expect(planWith({}, machines(5), [[2.3, 500]])).toMatchObject({
      stop: [],
      summary: expect.stringMatching(/Machines are kept for the goal of 500, which the schedule brings in 2h18m/),
    });
    expect(planWith({}, machines(5), [[2.3, 400]]).stop).toHaveLength(1);
    expect(planWith({}, machines(5), [[8, 500]]).stop).toHaveLength(3);
  });

  it('holds off a swap that would stop machines first', () => {
    const config = { target_proofs_hr: 500, max_instances: 2 };
    const offers = offersOf(5, { num_gpus: 4, cpu_ram_gb: 1024, cpu_cores: 128, dph: 0.6 });
    expect(planWith(config, machines(2), [], { offers }).stop).not.toEqual([]);
    expect(planWith(config, machines(2), [[0.5, 900]], { offers }).stop).toEqual([]);
  });

  it('says whether parking pays, and keeps a parked machine for it', () => {
    const fleet = [1, 2, 3].map((host) => running(offerOn(host, { disk_dph: 0.03 }), 100));
    expect(planWith({ max_parked: 5 }, fleet, [[6, 300]]).park).toHaveLength(1);
    expect(planWith({ max_parked: 5 }, fleet, [[60, 300]]).park).toEqual([]);

    const interruptions = [{ cause: 'parked', at: hoursAgo(20), resumed_at: null }];
    const parked = running(offerOn(9, { disk_dph: 0.2 }), 100, { state: 'parked', interruptions });
    expect(planWith({}, [...machines(2), parked], []).stop).toHaveLength(1);
    expect(planWith({}, [...machines(2), parked], [[2, 300]]).stop).toEqual([]);
  });

  it.each([[{ min_proofs_hr: 390 }], [{ scaling: 'target' }]])('under demand may be %j', (set) => {
    const config = { scaling: 'demand', target_proofs_hr: 390 };
    const snapshot = snapshotWith(config, machines(1), [[1, set]], { demand: demandOf(6, () => 60) });
    expect(plan(snapshot).goal_proofs_hr).toBe(390);
    expect(plan(snapshot).launch).toHaveLength(3);
    expect(demandedCapacity(snapshot).goal_proofs_hr).toBeLessThan(100);
  });

  it('of the ceiling rents only what demand calls for', () => {
    const goalAt = (rate: number) =>
      planWith({ scaling: 'demand' }, machines(2), [[1, 2000]], { demand: demandOf(6, () => rate) }).goal_proofs_hr;
    expect(goalAt(100)).toBeLessThan(200);
    expect(goalAt(400)).toBeGreaterThanOrEqual(400);
  });

  it('is read from the setting where a snapshot lists no changes', () => {
    const schedule = [{ cron: '0 14 * * *', zone: 'Europe/Berlin', set: { target_proofs_hr: 500 } }];
    const given = { ...aSnapshot({ target_proofs_hr: 200, schedule }), instances: [] };
    expect(plan(parseSnapshot(given)).goal_proofs_hr).toBe(500);
    expect(plan(parseSnapshot(snapshotWith({}, [], [[1, 300]]))).goal_proofs_hr).toBe(300);
  });
});

describe('a scheduled lowering', () => {
  it('stops nothing before its time', () => {
    expect(planWith({ target_proofs_hr: 500 }, machines(5), [[0.1, 100]])).toMatchObject({
      goal_proofs_hr: 500,
      stop: [],
    });
  });

  it('rents nothing that would come too late', () => {
    expect(planWith({ target_proofs_hr: 490 }, machines(2), [[0.5, 200]])).toMatchObject({
      launch: [],
      summary: expect.stringMatching(/would not be running before the goal falls to 200, which .* in 30m/),
    });
    expect(planWith({ target_proofs_hr: 490 }, machines(2), [[0.5, 290]]).launch).toHaveLength(1);
    expect(planWith({ target_proofs_hr: 490 }, machines(2), [[3, 200]]).launch).toHaveLength(3);
  });

  it('rents no cheaper replacement that could not repay its start', () => {
    const offers = offersOf(5, { dph: 0.2 });
    expect(planWith({}, machines(2), [], { offers }).launch).not.toEqual([]);
    expect(planWith({}, machines(2), [[2, 0]], { offers }).launch).toEqual([]);
  });
});

it('has the morning target running by 06:00 in the simulated market, which a planner that is not told misses', () => {
  const day = 24 * ticksPerHour;
  const isDaytime = (tick: number) => tick % day >= 6 * ticksPerHour && tick % day < 22 * ticksPerHour;
  const trial = standardScenarios({ market: 'vast', hasHistory: true })[0].trial(1);
  const playWith = (schedule) =>
    play(
      {
        ...trial,
        ticks: day + 7 * ticksPerHour,
        settings: { ...trial.settings, target_proofs_hr: 200, schedule },
        targetAt: (tick) => (isDaytime(tick) ? 500 : 200),
      },
      planner,
    );
  const told = playWith([
    { cron: '0 6 * * *', zone: 'UTC', set: { target_proofs_hr: 500 } },
    { cron: '0 22 * * *', zone: 'UTC', set: { target_proofs_hr: 200 } },
  ]);
  const capacityAt = ({ instances }, hour: number) => {
    const at = toIso(Date.parse(instances[0].launched_at) + hour * hourMs);
    const serving = instances.filter(
      ({ running_at, killed_at }) => running_at && running_at <= at && !(killed_at && killed_at <= at),
    );
    return serving.reduce((sum, { bench_rate }) => sum + bench_rate, 0);
  };
  expect(told.refused).toBe(0);
  expect(Math.min(capacityAt(told, 6), capacityAt(told, 30))).toBeGreaterThan(490);
  expect(capacityAt(told, 26)).toBeLessThan(350);
  expect(capacityAt(playWith([]), 30)).toBeLessThan(350);
});

it("words its reasons in the fleet's unit", () => {
  const { launch } = planWith({ unit: 'image' }, machines(1), []);
  const { stop } = planWith({ unit: 'image' }, machines(3), []);
  expect(launch[0].why).toMatch(/images\/h .* an image all in/);
  expect(stop[0].why).toMatch(/100 images\/h/);
});
