import type { Db } from '../../adapters/postgres/database.js';
import { type InstanceRow, recentInstances } from '../../adapters/postgres/instances.js';
import { addProofs, saveObservedRates, saveQueueVitals, withVitals } from '../../adapters/postgres/vitals.js';
import { type Match, matchProvers } from '../../domain/demand/matching.js';
import type { WorkloadReading } from '../../domain/demand/workload.js';
import { oneLine } from '../../domain/format.js';
import {
  bookTally,
  hasToldOfTasks,
  type Interval,
  ownTally,
  queueTally,
  type Tally,
} from '../../domain/health/counting.js';
import { covers, type Examined, examineFleet } from '../../domain/health/fleet-health.js';
import { judgedSeconds } from '../../domain/health/symptoms.js';
import type { Vitals } from '../../domain/health/vitals.js';
import { rateOver } from '../../domain/health/work.js';
import { type Plausible, plausibility } from '../../domain/planner/plausible.js';
import { measurementsOf } from '../../domain/planner/rates.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { isTrial } from '../../domain/trial/trial.js';
import { openFleetFault } from '../health/fleet-fault.js';
import { proversFact } from './provers.js';

export type { Interval };

interface Queue {
  /** Null when there is no source, or it did not answer. */
  reading: WorkloadReading | null;
  /** A queue need not list its machines, and then none is missing from it. Curio always does. */
  mustList: boolean;
}

export interface Counted {
  instance: InstanceRow;
  vitals: Vitals;
  tally: Tally | null;
}

/** How many ended rentals a benchmark is compared with. */
const pastRentals = 100;

/** Books what each machine did in the interval, on the queue's word or else its own. Call it with the fleet locked. */
export async function countWork(db: Db, queue: Queue, interval: Interval, settings: Settings): Promise<Counted[]> {
  const since = toIso(interval.sinceMs);
  const rows = (await recentInstances(db, since, pastRentals)).filter((row) => !isTrial(row));
  const plausible = plausibility(measurementsOf(rows));
  const active = rows.filter((row) => row.running_at !== null && (row.killed_at === null || row.killed_at >= since));
  const tallied = await tallyAll(db, await withVitals(db, active), queue, settings, interval.untilMs);
  const counted = tallied.map(({ instance, vitals, tally }) => {
    const trusted = { instance, vitals: { ...vitals, trusted_rate: trustedRate(instance, plausible) } };
    return { instance, tally, vitals: bookTally(trusted, tally, interval, settings) };
  });
  if (counted.length === 0) return counted;
  await saveQueueVitals(
    db,
    counted.map(({ instance, vitals }) => ({ ...vitals, uuid: instance.uuid })),
  );
  await addProofs(
    db,
    counted.flatMap(({ instance: { uuid }, tally }) => (tally ? { uuid, proofs: tally.completed } : [])),
  );
  await publishRates(db, counted, rows, settings, interval.untilMs);
  return counted;
}

/** Null for a benchmark that is believed. Work that has been observed bears out as much of it as it shows. */
function trustedRate({ offer, bench_rate, observed_rate }: InstanceRow, plausible: Plausible): number | null {
  if (bench_rate === null) return null;
  const rate = Math.max(plausible(offer, bench_rate), observed_rate ?? 0);
  return rate < bench_rate ? rate : null;
}

async function tallyAll(
  db: Db,
  watched: readonly Omit<Counted, 'tally'>[],
  { reading, mustList }: Queue,
  settings: Settings,
  nowMs: number,
): Promise<Counted[]> {
  const provers = reading?.provers ?? [];
  if (reading !== null)
    await proversFact.write(
      db,
      provers.map(({ address, name }) => ({ address, name })),
    );
  const matchable = watched.map(({ instance, vitals }) => ({
    ...instance,
    chosen: vitals.prover_choice,
    remembered: vitals.prover_address,
  }));
  const isListing = reading !== null && (mustList || provers.length > 0);
  const matches = matchProvers(isListing ? matchable : [], provers);
  const byAddress = new Map<string | null | undefined, (typeof provers)[number]>(
    provers.map((each) => [each.address, each]),
  );
  // A worker that has told of no task is stuck if others that run the same do tell of theirs.
  const workerOf = ({ spec }: InstanceRow): string => JSON.stringify([spec.image, spec.run_command]);
  const telling = new Set(
    watched.filter(({ vitals }) => hasToldOfTasks(vitals)).map(({ instance }) => workerOf(instance)),
  );

  return watched.map(({ instance, vitals: before }) => {
    const match = matches.get(instance.uuid);
    const vitals = { ...before, ...matchChange(match) };
    const prover = byAddress.get(match?.address);
    if (prover !== undefined) return { instance, vitals, tally: queueTally(vitals, prover) };
    const tells = vitals.own_counts !== null && (vitals.counted_by === 'machine' || telling.has(workerOf(instance)));
    const isQueueWaiting = (reading?.figures.pending ?? 0) > 0;
    const tally = tells && vitals.counted_by !== 'queue' ? ownTally(vitals, isQueueWaiting, settings, nowMs) : null;
    return { instance, vitals, tally };
  });
}

/** An address that is in doubt stays remembered, or the doubt would be gone by the next reading. */
function matchChange(match: Match | undefined): Partial<Vitals> {
  if (match === undefined) return {};
  return match.address === null
    ? { match_problem: oneLine(match.problem) }
    : { match_problem: null, prover_address: match.address };
}

/** While the whole fleet is failing its rates are withheld, or the planner would rent more to make up for them. */
async function publishRates(
  db: Db,
  counted: readonly Counted[],
  rows: readonly InstanceRow[],
  settings: Settings,
  nowMs: number,
): Promise<void> {
  const { examined, fault } = examineFleet(counted, settings, nowMs);
  const faults = [fault, await openFleetFault(db)];
  const isWithheld = ({ instance }: Examined): boolean => faults.some((each) => covers(each, instance.market));
  const shown = new Map(
    examined.map((each) => [
      each.instance.uuid,
      isWithheld(each) ? null : rateOver(each.vitals.work, judgedSeconds(each, settings)),
    ]),
  );
  // A machine's own counts are no more proof than its benchmark. One without a benchmark has measured nothing yet.
  const peers = rows
    .map((row) => ({ ...row, observed_rate: shown.get(row.uuid) ?? row.observed_rate }))
    .filter((row) => row.observed_rate !== null || row.spec.bench_command !== null);
  const plausible = plausibility(measurementsOf(peers));
  const rates = examined.map(({ instance: { uuid, offer }, vitals }) => {
    const told = shown.get(uuid) ?? null;
    const rate = told !== null && vitals.counted_by === 'machine' ? plausible(offer, told) : told;
    return { uuid, rate: rate && Math.round(rate * 10) / 10 };
  });
  await saveObservedRates(db, rates);
}
