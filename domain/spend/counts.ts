import { dayMs } from '../time.js';
import { dayOf, overlapMs, type Period, startOfDayMs } from './period.js';

/** Whole tasks by UTC day. A day that was not counted is left out. */
export type DayCounts = Record<string, number>;

/** Shares the tasks that were completed at some time in `period` among its days. */
export function countsByDay(tasks: number, { fromMs, toMs }: Period): DayCounts {
  const counts: DayCounts = {};
  let booked = 0;
  for (let ms = startOfDayMs(Math.min(fromMs, toMs)); ms <= toMs; ms += dayMs) {
    const done = ms + dayMs > toMs ? tasks : Math.round((tasks * (ms + dayMs - fromMs)) / (toMs - fromMs));
    counts[dayOf(ms)] = done - booked;
    booked = done;
  }
  return counts;
}

/**
 * A ledger entry's tasks on each day of its `life`. Those counted just before or after it go to its nearest day. Those
 * without a day are spread evenly over the time before days were recorded.
 */
export function countsWithin(life: Period, total: number | null, dated: DayCounts = {}): Map<string, number> {
  const counts = new Map<string, number>();
  if (total === null) return counts;
  const add = (ms: number, tasks: number): void => {
    const day = dayOf(Math.max(life.fromMs, Math.min(ms, life.toMs - 1)));
    counts.set(day, (counts.get(day) ?? 0) + tasks);
  };
  let [undated, firstMs] = [total, life.toMs];
  for (const [day, tasks] of Object.entries(dated)) {
    add(Date.parse(day), tasks);
    undated -= tasks;
    firstMs = Math.min(firstMs, Date.parse(day));
  }
  // A machine may have spent the day before its first count on starting.
  if (firstMs - life.fromMs < dayMs) add(life.fromMs, 0);
  if (undated === 0 && counts.size > 0) return counts;

  const before = { fromMs: life.fromMs, toMs: Math.max(life.fromMs + 1, Math.min(life.toMs, firstMs + dayMs)) };
  for (let ms = startOfDayMs(before.fromMs); ms < before.toMs; ms += dayMs)
    add(ms, (undated * overlapMs(before, { fromMs: ms, toMs: ms + dayMs })) / (before.toMs - before.fromMs));
  return counts;
}
