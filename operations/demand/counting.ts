import type { Db } from '../../adapters/postgres/database.js';
import { type InstanceRow, recentInstances } from '../../adapters/postgres/instances.js';
import { addProofs, saveObservedRates, saveQueueVitals, withVitals } from '../../adapters/postgres/vitals.js';
import type { FleetCount } from '../../domain/demand/arrivals.js';
import { isPassingThrough } from '../../domain/demand/demand.js';
import { type Match, matchProvers } from '../../domain/demand/matching.js';
import type { WorkloadReading } from '../../domain/demand/workload.js';
import { oneLine } from '../../domain/format.js';
import {
  believedTasks,
  bookTally,
  hasToldOfTasks,
  type Interval,
  ownTally,
  queueTally,
  speakForAll,
  type Tally,
  tasksDue,
} from '../../domain/health/counting.js';
import { covers, type Examined, examineFleet } from '../../domain/health/fleet-health.js';
import { expectedRate, judgedSeconds } from '../../domain/health/symptoms.js';
import type { Vitals } from '../../domain/health/vitals.js';
import { rateOver, type TaskCounts } from '../../domain/health/work.js';
import { openInterruption } from '../../domain/instance/interruptions.js';
import { type Plausible, plausibility } from '../../domain/planner/plausible.js';
import { measurementsOf } from '../../domain/planner/rates.js';
import { sumOf } from '../../domain/planner/statistics.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { countsByDay, type DayCounts } from '../../domain/spend/counts.js';
import { toIso } from '../../domain/time.js';
import { isTrial } from '../../domain/trial/trial.js';
import { openFleetFault } from '../health/fleet-fault.js';
import { proversFact } from './provers.js';

interface Queue {
  /** Null when there is no source, or it did not answer. */
  reading: WorkloadReading | null;
  /** A queue need not list its machines, and then none is missing from it. Curio always does. */
  mustList: boolean;
}

interface Tallied {
  instance: InstanceRow;
  vitals: Vitals;
  tally: Tally | null;
}

export interface Counting extends FleetCount {
  /** What the machines did together. Null when too few of them are counted. */
  done: TaskCounts | null;
  /** The queue's tasks are picked up as they come, so none counts as waiting. */
  isFlowing: boolean;
}

/** How many ended rentals a benchmark is compared with. */
const pastRentals = 100;

/** Books what each machine did in the interval, on the queue's word or else its own. Call it with the fleet locked. */
export async function countWork(db: Db, queue: Queue, interval: Interval, settings: Settings): Promise<Counting> {
  const { reading } = queue;
  const [since, seconds] = [toIso(interval.sinceMs), (interval.untilMs - interval.sinceMs) / 1000];
  const rows = (await recentInstances(db, since, pastRentals)).filter((row) => !isTrial(row));
  const [plausible, plausibleCount] = [plausibility(measurementsOf(rows)), plausibilityOfCounts(rows)];
  // A stopped machine keeps its match, but another may have its address in the meantime.
  const idleSince = (row: InstanceRow): string | null => openInterruption(row)?.at ?? row.killed_at;
  const active = rows.filter((row) => row.running_at !== null && (idleSince(row) ?? since) >= since);
  const watched = (await withVitals(db, active)).map(({ instance, vitals }) => ({
    instance,
    vitals: { ...vitals, trusted_rate: trustedRate(instance, plausible) },
  }));
  const tallied = await tallyAll(db, watched, queue, settings, interval.untilMs);

  const completed = sumOf(tallied, (each) => believedTasks(each, each.tally, plausibleCount, interval));
  const byAnybody = Math.max(
    completed,
    sumOf(reading?.provers ?? [], (each) => each.completed),
  );
  const perHour = interval.isUnbroken && seconds > 0 ? (byAnybody * 3600) / seconds : 0;
  const isFlowing = reading !== null && isPassingThrough(reading.figures, perHour, seconds);
  const waiting = isFlowing ? 0 : (reading?.figures.pending ?? 0);
  const fleet = { completed, waiting, seconds, expectedRate: sumOf(tallied, (each) => expectedRate(each) ?? 0) };
  const counted = tallied.map(({ tally, ...each }) => {
    const vitals = bookTally(
      each,
      tally && isFlowing ? { ...tally, hasWorkWaiting: false } : tally,
      interval,
      settings,
    );
    return { ...each, tally, vitals: { ...vitals, tasks_due: vitals.tasks_due + tasksDue(each, fleet) } };
  });
  if (counted.length > 0) {
    await save(db, counted, interval);
    await publishRates(db, counted, rows, settings, interval.untilMs);
  }
  const tallies = tallied.flatMap(({ tally }) => tally ?? []);
  // A few machines that are not counted cannot make the fleet look short by themselves.
  const done =
    tallies.length > 0.8 * tallied.length ? { completed, failed: sumOf(tallies, (each) => each.failed) } : null;
  const countedRate = sumOf(tallied, (each) => (each.tally === null ? 0 : (expectedRate(each) ?? 0)));
  return { machines: tallied.length, counted: tallies.length, countedRate, completed, done, isFlowing };
}

/** A machine's own counts are no more proof than its benchmark. A peer without a benchmark has measured nothing yet. */
const plausibilityOfCounts = (rows: readonly InstanceRow[]): Plausible =>
  plausibility(measurementsOf(rows.filter((row) => row.observed_rate !== null || row.spec.bench_command !== null)));

async function save(db: Db, counted: readonly Tallied[], { sinceMs, untilMs }: Interval): Promise<void> {
  // While the queue does not answer, the interval reaches back to its last reading, but machines go on counting.
  const daysOf = ({ by, completed }: Tally): DayCounts =>
    countsByDay(completed, { fromMs: by === 'queue' ? sinceMs : untilMs, toMs: untilMs });
  await saveQueueVitals(
    db,
    counted.map(({ instance, vitals }) => ({ ...vitals, uuid: instance.uuid })),
  );
  await addProofs(
    db,
    counted.flatMap(({ instance: { uuid }, tally }) =>
      tally ? { uuid, proofs: tally.completed, days: daysOf(tally) } : [],
    ),
  );
}

/** Null for a benchmark that is believed. Work that has been observed bears out as much of it as it shows. */
function trustedRate({ offer, bench_rate, observed_rate }: InstanceRow, plausible: Plausible): number | null {
  if (bench_rate === null) return null;
  const rate = Math.max(plausible(offer, bench_rate), observed_rate ?? 0);
  return rate < bench_rate ? rate : null;
}

async function tallyAll(
  db: Db,
  watched: readonly Omit<Tallied, 'tally'>[],
  { reading, mustList }: Queue,
  settings: Settings,
  nowMs: number,
): Promise<Tallied[]> {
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
  const workers = new Map<string, { telling: number; all: number }>();
  for (const { instance, vitals } of watched) {
    const { telling = 0, all = 0 } = workers.get(workerOf(instance)) ?? {};
    workers.set(workerOf(instance), { telling: telling + Number(hasToldOfTasks(vitals)), all: all + 1 });
  }
  const isExpectedToTell = (instance: InstanceRow): boolean => {
    const { telling = 0, all = 0 } = workers.get(workerOf(instance)) ?? {};
    return speakForAll(telling, all);
  };

  return watched.map(({ instance, vitals: before }) => {
    const match = matches.get(instance.uuid);
    const vitals = { ...before, ...matchChange(match) };
    const prover = byAddress.get(match?.address);
    if (prover !== undefined) return { instance, vitals, tally: queueTally(vitals, prover) };
    const tells =
      vitals.counted_by === 'machine' ||
      hasToldOfTasks(vitals) ||
      (vitals.own_counts !== null && isExpectedToTell(instance));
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
  counted: readonly Tallied[],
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
  const plausible = plausibilityOfCounts(
    rows.map((row) => ({ ...row, observed_rate: shown.get(row.uuid) ?? row.observed_rate })),
  );
  const rates = examined.map(({ instance: { uuid, offer }, vitals }) => {
    const told = shown.get(uuid) ?? null;
    const rate = told !== null && vitals.counted_by === 'machine' ? plausible(offer, told) : told;
    return { uuid, rate: rate && Math.round(rate * 10) / 10 };
  });
  await saveObservedRates(db, rates);
}
