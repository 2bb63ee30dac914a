import type { Demand } from '../demand/demand.js';
import { formatDuration, formatRate } from '../format.js';
import type { Settings } from '../schemas/settings/index.js';
import { rateIn } from '../unit.js';
import { addWork, rateOver, type TaskCounts, type WorkSample } from './work.js';

/** The fleet is short below this share of its goal. */
const leastShare = 0.8;
/** One reading of an empty queue does not show that the fleet has caught up. */
const readingsToCatchUp = 3;

/** What the whole fleet has completed since work last began to wait. */
export interface WorkDone {
  samples: WorkSample[];
  idle_readings: number;
}

export const noWorkDone: WorkDone = { samples: [], idle_readings: 0 };

/** `own` is null when the machines' tasks are not counted. The queue's total, less the outside share, then stands in. */
export function addWorkDone(
  before: WorkDone,
  own: TaskCounts | null,
  demand: Demand,
  seconds: number,
  { shortfall_patience }: Settings,
): WorkDone {
  // Tasks that fail leave the queue empty, but are still to be done.
  if (demand.pending === 0 && (own === null || own.failed <= own.completed)) {
    const idle_readings = Math.min(readingsToCatchUp, before.idle_readings + 1);
    return { samples: idle_readings < readingsToCatchUp ? before.samples : [], idle_readings };
  }
  const { completed_last_hour: total, outside_proofs_hr: outside = 0 } = demand;
  const completed = own?.completed ?? (total === undefined ? null : (Math.max(0, total - outside) * seconds) / 3600);
  if (completed === null) return noWorkDone;
  return { samples: addWork(before.samples, { seconds, completed }, shortfall_patience), idle_readings: 0 };
}

export type Measure = 'capacity' | 'work';

export interface Shortfall {
  goal: number;
  running: number;
  /** For how long running capacity has been short. Null while it is not. */
  shortSeconds: number | null;
  work: WorkDone;
  /** What the open alert has been about. It stays until the shortfall is over by both measures. */
  open: Measure | null;
}

export const isShortOf = (goal: number, rate: number): boolean => rate < leastShare * goal;

/** What has been short for `shortfall_patience`, or null. */
export function findShortfall(
  { goal, running, shortSeconds, work, open }: Shortfall,
  { shortfall_patience: patience, unit }: Settings,
): { measure: Measure; text: string } | null {
  const ofGoal = `under 80% of the goal of ${formatRate(goal)}`;
  const capacity = `capacity is ${rateIn(unit, running)}`;
  if (shortSeconds !== null && (open !== null || shortSeconds >= patience)) {
    const lasting = shortSeconds >= patience ? `and has been ${ofGoal} for ${formatDuration(shortSeconds)}` : ofGoal;
    return { measure: 'capacity', text: `Running ${capacity}, ${lasting}` };
  }
  const [overall, lately] = [rateOver(work.samples, patience), rateOver(work.samples, patience / 4)];
  if (lately === null) {
    // New machines bring the capacity back, but may do no more than the last.
    const isUnsettled = open === 'work' && goal > 0 && work.idle_readings < readingsToCatchUp;
    const text = `The fleet's work fell ${ofGoal}. Its running ${capacity}, and this alert lasts until work bears that out`;
    return isUnsettled ? { measure: 'work', text } : null;
  }
  const rate = open === null ? overall : lately;
  if (rate === null || !isShortOf(goal, Math.max(rate, lately))) return null;
  const done = `${rateIn(unit, overall ?? rate)} over ${formatDuration(overall === null ? patience / 4 : patience)}`;
  const text = `The fleet has completed ${done} with work waiting or failing, ${ofGoal}, although its running ${capacity}`;
  return { measure: 'work', text };
}
