import { describe, expect, it } from 'vitest';
import { compare } from '../../../sim/backtest/compare.js';
import { play } from '../../../sim/backtest/play.js';
import { planner, policies } from '../../../sim/backtest/policies/index.js';
import { hpa, predecessor, skyServe } from '../../../sim/backtest/policies/rivals.js';
import { shopper } from '../../../sim/backtest/policies/shopper.js';
import { reportPage } from '../../../sim/backtest/report/page.js';
import type { Policy, Trial, Workload } from '../../../sim/backtest/scenario.js';
import { standardScenarios } from '../../../sim/backtest/scenarios.js';
import { type Fate, marketModel } from '../../../sim/model/index.js';
import { aSnapshot, offerOn, offersOf, running, starting } from '../../support/planning.js';
import { settingsWith } from '../../support/rules.js';

const sound: Fate = {
  rate: 68,
  benchRate: 68,
  seconds: { loading: 600, registered: 1200, params_done: 1500, bench_done: 300 },
  failure: null,
  lifetimeSeconds: Infinity,
};

/** A rival beats a bid after 3 hours, for 2. */
const spells = () => () => ({ after: 3 * 3600, stays: 2 * 3600 });

/** Ten hours in which each machine costs $0.50/h and $1.44 to download, and takes an hour to start. */
function trialOf(fate: Partial<Fate>, changes: Partial<Trial> = {}): Trial {
  const offers = offersOf(20, { usd_per_gb_down: 0.01 });
  return {
    ticks: 120,
    settings: settingsWith({ target_proofs_hr: 34 }),
    targetAt: () => 34,
    workload: null,
    market: {
      search: (_hour, occupied) => offers.filter((each) => !occupied.has(each.machine_id)),
      fate: () => ({ ...sound, ...fate }),
      spells,
    },
    ...changes,
  };
}

const rentOnce: Policy = {
  name: 'once',
  role: 'rival',
  start: () => (_snapshot, tick) => ({ launch: tick === 0 ? [{ offer_id: 9001 }] : [], stop: [] }),
};

function withLevers(): Trial {
  const trial = trialOf({});
  const market = { ...trial.market, search: (hour) => (hour === 6 ? [] : [offerOn(9001, { disk_dph: 0.1 })]) };
  return { ...trial, market, settings: { ...trial.settings, max_bid_instances: 1, max_parked: 1 } };
}

function underDemand(tasksAt: (tick: number) => number): Partial<Trial> {
  const arrivals = Array.from({ length: 120 }, (_, tick) => tasksAt(tick));
  const workload: Workload = { history: [], arrivals, rates: arrivals.map((tasks) => tasks * 12) };
  return { workload, settings: settingsWith({ scaling: 'demand' }), targetAt: () => 1000 };
}

describe("a backtest's books", () => {
  it('charge the start, the download and idle capacity, and credit proofs only up to the target', () => {
    const { usd, delivered, service } = play(trialOf({}), rentOnce);
    const expected = { starting: 0.5, downloads: 1.44, proving: 2.25, idle: 2.25, draining: 0, stopped: 0 };
    for (const [kind, amount] of Object.entries(usd)) expect(amount).toBeCloseTo(expected[kind as keyof typeof usd]);
    expect(delivered).toBeCloseTo(9 * 34);
    expect(service).toBeCloseTo(0.9);
  });

  it('charge a bid its disk while it is outbid, and let it come back by itself', () => {
    const start = () => (_snapshot, tick) => ({
      launch: tick === 0 ? [{ offer_id: 9001, bid_dph: 0.3 }] : [],
      stop: [],
    });
    const { usd, instances } = play(withLevers(), { ...rentOnce, start });
    expect(
      instances[0].interruptions.map(({ at, resumed_at }) => [at, resumed_at].map((time) => time?.slice(11, 16))),
    ).toEqual([
      ['03:00', '05:00'],
      ['08:00', '10:00'],
    ]);
    expect(usd.stopped).toBeCloseTo(4 * 0.1);
    expect(usd.starting + usd.proving + usd.idle).toBeCloseTo(6 * 0.3);
  });

  it("refuse a parked machine's start while a tenant has its GPUs", () => {
    const one = [{ uuid: 'rental-1' }];
    const orders = { 0: { launch: [{ offer_id: 9001 }] }, 24: { park: one }, 72: { unpark: one }, 96: { unpark: one } };
    const { instances, refused } = play(withLevers(), {
      ...rentOnce,
      start: () => (_snapshot, tick) => ({ launch: [], stop: [], ...orders[tick] }),
    });
    expect(refused).toBe(0);
    expect(instances).toMatchObject([
      {
        state: 'running',
        unpark_refused_at: expect.stringContaining('T06:00'),
        interruptions: [{ resumed_at: expect.stringContaining('T08:00') }],
      },
    ]);
  });

  it.each([
    [{ failure: { kind: 'hangs', state: 'registered' } }, 'timeout', '01:40'],
    [{ failure: { kind: 'vanishes', state: 'loading' } }, 'disappeared', '00:10'],
    [{ benchRate: 29 }, 'bench_failed', '00:55'],
    [{ lifetimeSeconds: 7200 }, 'disappeared', '03:00'],
  ] as const)('end a machine with the fate %j as %s at %s', (fate, kill_cause, time) => {
    expect(play(trialOf(fate), rentOnce).instances).toMatchObject([
      { kill_cause, destroyed_at: expect.stringContaining(`T${time}`) },
    ]);
  });

  it('count the tasks that were done within an hour', () => {
    const { delivered, service } = play(
      trialOf(
        {},
        underDemand((tick) => (tick === 24 ? 136 : 0)),
      ),
      rentOnce,
    );
    expect(delivered).toBeCloseTo(136);
    expect(service).toBeCloseTo(0.5);
  });

  it('hold every policy to the guard', () => {
    expect(play(trialOf({}, { settings: settingsWith({ max_dph: 0.4 }) }), rentOnce)).toMatchObject({
      refused: 1,
      instances: [],
    });
  });
});

describe('the rivals', () => {
  const load = { windowTicks: 1, utilisation: 1, queueHours: 1000 };
  const machinesAtEnd = (policy: Policy, lateTarget: number): number =>
    play(trialOf({}, { targetAt: (tick) => (tick < 60 ? 340 : lateTarget) }), policy).instances.filter(
      ({ state }) => state === 'running',
    ).length;

  it('follow the target, but HPA only beyond its tolerance of a tenth', () => {
    const rivals = [predecessor(load, 4), hpa(load, 4), skyServe(load, 4)];
    expect(rivals.map((rival) => machinesAtEnd(rival, 360))).toEqual([6, 5, 6]);
    expect(rivals.map((rival) => machinesAtEnd(rival, 130))).toEqual([2, 2, 2]);
  });

  it('judge an untried offer by the machines that they have measured, whatever its GPU', () => {
    const instances = [running(offerOn(1), 1792), starting(offerOn(2, { gpu_name: 'Other' }))];
    const { rateOf } = shopper({ ...aSnapshot({}, { instances }), config: settingsWith({}) });
    expect(rateOf(instances[1])).toBeCloseTo(1792);
  });

  it('include SkyServe, which scales down after 20 minutes', () => {
    const { instances } = play(
      trialOf(
        {},
        underDemand((tick) => (tick < 60 ? 5 : 0)),
      ),
      skyServe({ ...load, queueHours: Infinity }, 4),
    );
    expect(instances).toMatchObject([{ killed_at: expect.stringContaining('T05:29') }]);
  });
});

describe('stock', () => {
  const pod = { ...offerOn(1), market: 'runpod', offer_id: 'runpod:1xL40:EU-RO-1', machine_id: null };

  it.each(policies)('is rented several times by $name, past a pod that hangs', (policy) => {
    const hangs = { ...sound, failure: { kind: 'hangs', state: 'loading' } } as const;
    const { instances, refused } = play(
      trialOf(
        {},
        {
          settings: settingsWith({ markets: ['runpod'] }),
          targetAt: () => 200,
          market: { spells, search: () => [pod], fate: (_offer, attempt) => (attempt === 0 ? hangs : sound) },
        },
      ),
      policy,
    );
    expect(instances.filter(({ state }) => state === 'running')).toHaveLength(3);
    expect(refused).toBe(0);
  });

  it('lands on another host each time, where an offer keeps its own', () => {
    const model = marketModel(1, { hosts: 0, dudShare: 0, mishapChance: 0 });
    const rates = (offer: typeof pod | ReturnType<typeof offerOn>) =>
      new Set([0, 1, 2].map((attempt) => model.fate(offer, attempt).rate));
    expect([rates(pod).size, rates(offerOn(1)).size]).toEqual([3, 1]);
  });
});

describe('the model', () => {
  it('gives the same market and luck for a seed, and others for another', () => {
    const sample = (seed: number): unknown => [
      marketModel(seed).listings(250, 30),
      marketModel(seed).fate(offerOn(7), 0),
    ];
    expect(sample(1)).toEqual(sample(1));
    expect(marketModel(1).trueRate(offerOn(7))).not.toBe(marketModel(2).trueRate(offerOn(7)));
  });
});

describe('over two days of every scenario', () => {
  const scenarios = standardScenarios({ market: 'vast', hasHistory: true }).map((scenario) => ({
    ...scenario,
    description: '<script>alert(1)</script>',
    trial: (seed: number) => ({ ...scenario.trial(seed), ticks: 48 * 12 }),
  }));
  const backtest = compare(scenarios, policies, [501]);

  it('the planner is cheaper than the best rival, dearer than the clairvoyant, and never refused', () => {
    expect(backtest.cost_to_best_rival).toBeLessThan(1);
    expect(backtest.cost_to_clairvoyant).toBeGreaterThan(1);
    const own = backtest.comparisons.flatMap(({ scores }) => scores.filter(({ policy }) => policy === planner.name));
    expect(own.map(({ refused_launches }) => refused_launches)).toEqual([0, 0, 0, 0, 0, 0]);
  });

  it('the report plots each, and keeps text as text', () => {
    const page = reportPage(backtest);
    expect(page.match(/<svg/g)).toHaveLength(12);
    expect(page).not.toMatch(/<script|NaN/);
  });
});
