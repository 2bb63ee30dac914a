import { forecastOf } from '../planner/forecast.js';
import { arrivalBucketSeconds, type Demand, noDemand } from './demand.js';
import { addToTotal, type RunningTotal, totalAt } from './running-total.js';
import type { QueueFlow } from './workload.js';

// What arrived in a while is what the queue has grown by, plus what was completed.

export interface ArrivalRecord {
  /** Pending and running at the last reading. */
  tasks: number;
  arrived: RunningTotal;
  completed: RunningTotal;
  /** The last reading's completed tasks were those of the source's own counter. */
  has_counter: boolean;
  /** What the fleet has counted since the last reading, while the source did not answer. */
  fleet_completed: number;
  /** How long machines have run since anybody counted completed tasks. Null until somebody does. */
  uncounted_seconds: number | null;
}

/** What the fleet's machines did since they were last counted. */
export interface FleetCount {
  machines: number;
  /** Those whose tasks are counted, and what they can do in an hour. */
  counted: number;
  countedRate: number;
  completed: number;
}

export interface QueueReading extends QueueFlow {
  figures: Pick<Demand, 'pending' | 'running' | 'completed_last_hour' | 'outside_proofs_hr'>;
}

const hour = 3600;
const arrivedGrain = { stepSeconds: arrivalBucketSeconds, keptSeconds: 7 * 24 * hour };
const completedGrain = { stepSeconds: 60, keptSeconds: hour };
/** Over less time, one batch would look like a lasting load. */
const leastSeconds = hour;
/** A new machine counts nothing until its first task is done. */
const mostUncountedSeconds = hour;

/** Without a daily pattern the forecast would spread one batch over hours, and keep a machine for an empty queue. */
const quietBuckets = 6;

const lastSeconds = ({ arrived }: ArrivalRecord): number => arrived.at(-1)?.[0] ?? 0;

/** By the source's own word, where it has one. */
function completedBySource(record: ArrivalRecord, reading: QueueReading, now: number): number | null {
  const { completed_last_hour: lastHour } = reading.figures;
  if (reading.byCounter !== null || lastHour === undefined) return reading.byCounter ?? reading.byMachines;
  const before = lastSeconds(record);
  if (now - before >= hour) return (lastHour * (now - before)) / hour;
  // The figure has gained the new tasks, and lost those that have turned an hour old.
  return Math.max(0, lastHour - (totalAt(record.completed, before) - totalAt(record.completed, now - hour)));
}

/** Outside workers that nobody counts are taken to be as busy as the fleet, or fully while work waits. */
function completedByWorkers(
  completed: number,
  { countedRate }: FleetCount,
  reading: QueueReading,
  hours: number,
): number {
  const { pending, outside_proofs_hr: outside = 0 } = reading.figures;
  if (countedRate > 0) return completed * (1 + outside / countedRate);
  return completed + (pending > 0 ? outside * hours : 0);
}

export function followArrivals(
  record: ArrivalRecord | null,
  reading: QueueReading,
  fleet: FleetCount,
  nowMs: number,
): ArrivalRecord {
  const now = nowMs / 1000;
  const { pending, running, completed_last_hour: lastHour = 0 } = reading.figures;
  const tasks = pending + running;
  if (record === null) {
    const completed: RunningTotal = [
      [now - hour, 0],
      [now, lastHour],
    ];
    return { tasks, arrived: [[now, 0]], completed, has_counter: false, fleet_completed: 0, uncounted_seconds: null };
  }
  const seconds = Math.max(0, now - lastSeconds(record));
  const bySource = completedBySource(record, reading, now);
  const completed =
    bySource ?? completedByWorkers(record.fleet_completed + fleet.completed, fleet, reading, seconds / hour);
  const uncounted = record.uncounted_seconds;
  return {
    tasks,
    arrived: addToTotal(record.arrived, now, reading.isSameQueue ? tasks - record.tasks + completed : 0, arrivedGrain),
    completed: addToTotal(record.completed, now, completed, completedGrain),
    has_counter: reading.byCounter !== null,
    fleet_completed: 0,
    uncounted_seconds:
      bySource !== null || fleet.counted > 0
        ? 0
        : uncounted === null
          ? null
          : uncounted + (fleet.machines > 0 ? seconds : 0),
  };
}

/** The figures that the source lacks, as of its last reading. */
export function estimatedFigures(record: ArrivalRecord): Pick<Demand, 'arrivals' | 'completed_last_hour'> {
  const [now, age] = [lastSeconds(record), Math.min(ageOf(record), arrivedGrain.keptSeconds)];
  const length = age > 0 ? Math.max(1, Math.floor(age / arrivalBucketSeconds)) : 0;
  const bucketsAgo = (count: number): number => totalAt(record.arrived, now - count * arrivalBucketSeconds);
  // A task can leave the queue a moment before it is counted, so a bucket's deficit comes off the next. It goes no
  // further, because a queue that is emptied by hand has a deficit that nothing makes up.
  let deficit = 0;
  const arrivals = Array.from({ length }, (_, index) => {
    const gained = bucketsAgo(length - index - 1) - bucketsAgo(length - index);
    const tasks = Math.max(0, gained - deficit);
    deficit = Math.max(0, -gained);
    return Math.round(tasks * 100) / 100;
  });
  const lastHour = Math.round(totalAt(record.completed, now) - totalAt(record.completed, now - hour));
  return { arrivals, ...(record.has_counter && { completed_last_hour: lastHour }) };
}

const ageOf = (record: ArrivalRecord): number => lastSeconds(record) - (record.arrived[0]?.[0] ?? 0);

export type Doubt = 'uncounted' | 'too_short' | 'quiet';

/** Why the forecast must do without the estimate, or null. */
export function doubtAbout(record: ArrivalRecord): Doubt | null {
  if ((record.uncounted_seconds ?? Number.POSITIVE_INFINITY) > mostUncountedSeconds) return 'uncounted';
  if (ageOf(record) < leastSeconds) return 'too_short';
  const { arrivals } = estimatedFigures(record);
  const isQuiet = record.tasks === 0 && arrivals.slice(-quietBuckets).every((tasks) => tasks === 0);
  return isQuiet && !forecastOf({ ...noDemand, arrivals }).hasPattern ? 'quiet' : null;
}
