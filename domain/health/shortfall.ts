import type { Demand } from '../demand/demand.js';
import { formatDuration, formatRate } from '../format.js';
import type { Settings } from '../schemas/settings/index.js';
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
    const idle_readings = before.idle_readings + 1;
    return idle_readings >= readingsToCatchUp ? noWorkDone : { ...before, idle_readings };
  }
  const { completed_last_hour: total, outside_proofs_hr: outside = 0 } = demand;
  const completed = own?.completed ?? (total === undefined ? null : (Math.max(0, total - outside) * seconds) / 3600);
  if (completed === null) return noWorkDone;
  return { samples: addWork(before.samples, { seconds, completed }, shortfall_patience), idle_readings: 0 };
}

export interface Shortfall {
  goal: number;
  running: number;
  /** For how long running capacity has been short. Null while it is not. */
  shortSeconds: number | null;
  work: WorkDone;
  /** An open alert stays until the shortfall is over, whichever measure raised it. */
  isOpen: boolean;
}

export const isShortOf = (goal: number, rate: number): boolean => rate < leastShare * goal;

/** What has been short for `shortfall_patience`, or null. */
export function describeShortfall(shortfall: Shortfall, { shortfall_patience: patience }: Settings): string | null {
  const { goal, running, shortSeconds, work, isOpen } = shortfall;
  const ofGoal = `under 80% of the goal of ${formatRate(goal)}`;
  if (shortSeconds !== null && (isOpen || shortSeconds >= patience)) {
    return `Running capacity is ${formatRate(running)} proofs/h, and has been ${ofGoal} for ${formatDuration(shortSeconds)}`;
  }
  const [overall, lately] = [rateOver(work.samples, patience), rateOver(work.samples, patience / 4)];
  const rate = isOpen ? lately : overall;
  if (rate === null || lately === null || !isShortOf(goal, Math.max(rate, lately))) return null;
  const seconds = formatDuration(isOpen && overall === null ? patience / 4 : patience);
  return `The fleet has completed ${formatRate(overall ?? rate)} proofs/h over ${seconds} with work waiting, ${ofGoal}, although its running capacity is ${formatRate(running)}`;
}
