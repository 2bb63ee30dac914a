// Times single plans and a week's backtest. It counts CPU time, so a busy machine changes the figures little.
import type { Instance } from '../domain/instance/instance.js';
import { plan } from '../domain/planner/index.js';
import type { Snapshot } from '../domain/planner/snapshot.js';
import { play } from '../sim/backtest/play.js';
import { planner } from '../sim/backtest/policies/index.js';
import { standardScenarios } from '../sim/backtest/scenarios.js';
import { marketModel } from '../sim/model/index.js';
import { aSnapshot, demandOf, past, running, starting } from '../test/support/planning.js';

const repeats = 200;
const model = marketModel(1, { hosts: 3000 });
const listed = model.listings(250).filter(({ offer }) => offer.cpu_ram_gb >= 240);
const oneOfEachHost = [...new Map(listed.map(({ offer }) => [offer.machine_id, offer])).values()];
const [offers, rented] = [oneOfEachHost.slice(0, 64), oneOfEachHost.slice(64)];

const history = rented.slice(0, 200).map((offer) => past(offer, model.trueRate(offer)));
const live = rented.slice(200, 1200).map((offer) => running(offer, model.trueRate(offer)));
const capacity = live.reduce((sum, { bench_rate }) => sum + (bench_rate ?? 0), 0);
const demand = demandOf(7 * 24, (hour) => 500 + 300 * Math.sin((hour * Math.PI) / 12));
const large = (share: number, instances: Instance[] = live): Snapshot =>
  aSnapshot({ target_proofs_hr: share * capacity, max_dph: 1e5, max_instances: 2000 }, { instances, offers });

const snapshots: Record<string, Snapshot> = {
  '64 offers, 200 past instances': aSnapshot({ target_proofs_hr: 2000 }, { instances: history, offers }),
  'the same with 256 offers': aSnapshot(
    { target_proofs_hr: 2000 },
    { instances: history, offers: [...offers, ...rented.slice(1200, 1392)] },
  ),
  '64 offers, on a tight budget': aSnapshot({ target_proofs_hr: 5000, max_dph: 8 }, { instances: history, offers }),
  '64 offers, under a week of demand': aSnapshot(
    { scaling: 'demand', target_proofs_hr: 2000 },
    { instances: history, offers, demand },
  ),
  '1,000 running, short': large(1.02),
  '1,000 running, on target': large(0.9999),
  '1,000 running, twice the target': large(0.5),
  '1,000 starting': large(
    1,
    live.map(({ offer }) => starting(offer)),
  ),
};

function cpuMs(work: () => unknown): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

console.table(
  Object.entries(snapshots).map(([name, snapshot]) => {
    for (let warmUp = 0; warmUp < 50; warmUp++) plan(snapshot);
    const totalMs = cpuMs(() => Array.from({ length: repeats }, () => plan(snapshot)));
    return { 'one plan': name, 'mean CPU ms': Number((totalMs / repeats).toFixed(1)) };
  }),
);
console.table(
  standardScenarios({ market: 'vast', hasHistory: true }).map(({ name, trial }) => ({
    "the planner's week": name,
    'CPU s': Number((cpuMs(() => play(trial(1001), planner)) / 1000).toFixed(1)),
  })),
);
