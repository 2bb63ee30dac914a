import { type Cron, CronDate } from 'croner';
import { dayMs, toIso } from '../time.js';
import { cronOf, type ScheduledSettings, type ScheduleEntry, scheduledKeys } from './entry.js';

interface DueEntry {
  entry: ScheduleEntry;
  atMs: number;
}

/** What the schedule will change at one time. */
export interface ScheduledChange {
  at: string;
  set: ScheduledSettings;
}

type Scheduled = Required<ScheduledSettings> & { schedule: readonly ScheduleEntry[] };

/** Bounds the work for entries that undo each other every minute. */
const mostTimesAhead = 48;

const nextMs = (cron: Cron, afterMs: number): number => cron.nextRun(new Date(afterMs))?.getTime() ?? Infinity;

/** The library looks strictly before a whole second. */
const lastMs = (cron: Cron, untilMs: number): number =>
  cron.previousRuns(1, new Date(Math.floor(untilMs / 1000) * 1000 + 1000))[0]?.getTime() ?? -Infinity;

/** How far the entry's time of day lies before the clock's at `atMs`: nothing, unless the clocks skipped it. */
function skippedMs({ entry, atMs }: DueEntry): number {
  const { year, month, day, hour, minute, second } = new CronDate(new Date(atMs), entry.zone);
  const clockMs = Date.UTC(year, month, day, hour, minute, second);
  return clockMs - lastMs(cronOf({ ...entry, zone: 'UTC' }), clockMs);
}

const byTime = (a: DueEntry, b: DueEntry): number => a.atMs - b.atMs || skippedMs(b) - skippedMs(a);

/**
 * The entries with a time after `sinceMs` and up to `nowMs`, in the order of those times, and then of the list. One that
 * came several times is due once, at its last, which leaves every setting as all of them would have.
 */
export function dueEntries(schedule: readonly ScheduleEntry[], sinceMs: number, nowMs: number): DueEntry[] {
  return schedule
    .map((entry) => ({ entry, atMs: lastMs(cronOf(entry), nowMs) }))
    .filter(({ atMs }) => atMs > sinceMs)
    .sort(byTime);
}

const differing = (set: ScheduledSettings, from: Scheduled): ScheduledSettings =>
  Object.fromEntries(
    scheduledKeys.filter((key) => set[key] !== undefined && set[key] !== from[key]).map((key) => [key, set[key]]),
  );

const isEmpty = (set: ScheduledSettings): boolean => Object.keys(set).length === 0;

const together = (entries: readonly DueEntry[]): ScheduledSettings =>
  Object.assign({}, ...entries.map(({ entry }) => entry.set));

/**
 * The changes of the coming day and the first one after it, if nobody interferes. An entry that would change nothing is
 * left out. What has come due since `appliedMs` stands first, as a change of now.
 */
export function comingChanges(settings: Scheduled, nowMs: number, appliedMs = nowMs): ScheduledChange[] {
  const changes: ScheduledChange[] = [];
  let [state, reachedMs] = [settings, Math.max(nowMs, appliedMs)];
  const apply = (atMs: number, given: ScheduledSettings): void => {
    const set = differing(given, state);
    if (!isEmpty(set)) changes.push({ at: toIso(atMs), set });
    state = { ...state, ...set };
  };
  if (appliedMs < nowMs) apply(nowMs, together(dueEntries(settings.schedule, appliedMs, nowMs)));

  const timers = settings.schedule.map((entry) => ({ entry, cron: cronOf(entry), atMs: -Infinity }));
  const windPast = (ms: number): void => {
    for (const timer of timers) if (timer.atMs <= ms) timer.atMs = nextMs(timer.cron, ms);
  };
  for (let times = 0; times < mostTimesAhead && reachedMs <= nowMs + dayMs; times++) {
    windPast(reachedMs);
    const changing = timers.filter(({ entry }) => !isEmpty(differing(entry.set, state)));
    reachedMs = Math.min(...changing.map(({ atMs }) => atMs));
    if (reachedMs === Infinity) break;
    windPast(reachedMs - 1);
    apply(reachedMs, together(timers.filter(({ atMs }) => atMs === reachedMs).sort(byTime)));
  }
  return changes;
}
