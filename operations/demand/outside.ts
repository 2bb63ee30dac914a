import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { recentInstances } from '../../adapters/postgres/instances.js';
import { withVitals } from '../../adapters/postgres/vitals.js';
import type { Demand } from '../../domain/demand/demand.js';
import { followOutside, isAtWork, type OutsideWorker, outsideCapacity } from '../../domain/demand/outside.js';
import type { Prover } from '../../domain/demand/workload.js';
import { oneLine } from '../../domain/format.js';
import type { Interval } from '../../domain/health/counting.js';
import { expectedRate } from '../../domain/health/symptoms.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { hourMs, toIso } from '../../domain/time.js';
import type { DemandView } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { showEstimate } from './arrivals.js';
import { currentDemand } from './current.js';

const workersFact = fact<OutsideWorker[]>('outside_workers');

/** A stretch shorter than this many readings may hold counts that came late. */
const leastReadings = 5;

/** The capacity of the provers that are not the fleet's. Call it with the fleet locked, after its machines are matched. */
export async function measureOutside(
  db: Db,
  provers: readonly Prover[],
  demand: Demand,
  { sinceMs, untilMs, isUnbroken }: Interval,
  settings: Settings,
): Promise<number> {
  // A queue goes on listing a machine for a while after it has ended, and may list it before it is running.
  const fleet = await withVitals(db, await recentInstances(db, toIso(untilMs - hourMs), 0));
  const ours = new Set(fleet.flatMap(({ instance, vitals }) => [instance.label, instance.uuid, vitals.prover_address]));
  const isOutside = ({ address, name }: Pick<Prover, 'address' | 'name'>): boolean =>
    !ours.has(address) && (name === null || !ours.has(name));
  const workers = followOutside(
    ((await workersFact.read(db)) ?? []).filter(isOutside),
    provers.filter(isOutside),
    isUnbroken ? (untilMs - sinceMs) / 1000 : null,
    leastReadings * settings.demand_interval,
  );
  await workersFact.write(db, workers);
  const unmatched = fleet.filter(
    ({ instance, vitals }) => instance.killed_at === null && vitals.match_problem !== null,
  );
  const capacity = outsideCapacity(workers, demand, {
    unmatchedRate: unmatched.reduce((sum, each) => sum + (expectedRate(each) ?? 0), 0),
    hasRunLastHour: fleet.some(({ instance }) => instance.running_at !== null),
  });
  return Math.round(capacity * 10) / 10;
}

/** The last reading, with the outside workers that count. */
export async function showDemand(ctx: Needs<'workload'>): Promise<DemandView> {
  const demand = await currentDemand(ctx);
  if (demand.source === null) return demand;
  const outside_workers = ((await workersFact.read(ctx.db)) ?? []).filter(isAtWork).map((worker) => ({
    name: oneLine(ctx.redact(worker.name ?? worker.address), 100),
    proofs_hr: Math.round(worker.proofs_hr * 10) / 10,
  }));
  return { ...demand, ...(await showEstimate(ctx.db, demand)), outside_workers };
}
