import { Cron } from 'croner';

export const scheduledKeys = ['target_proofs_hr', 'min_proofs_hr', 'scaling'] as const;

/** The settings that an entry gives. */
export interface ScheduledSettings {
  target_proofs_hr?: number;
  min_proofs_hr?: number;
  scaling?: 'target' | 'demand';
}

export interface ScheduleEntry {
  cron: string;
  /** An IANA time zone, such as `Europe/Berlin`. */
  zone: string;
  set: ScheduledSettings;
}

/**
 * A time of day comes once on the day that the clocks change: at the end of the hour that is skipped, and in the first
 * round of the hour that repeats. An interval, such as every hour, keeps its pace.
 */
export const cronOptions = { mode: '5-or-6-parts', fixedTimeRule: 'no-wildcard' } as const;

/** Only to ask for times. It has no job, so it starts no timer. */
export const cronOf = ({ cron, zone }: Pick<ScheduleEntry, 'cron' | 'zone'>): Cron =>
  new Cron(cron, { ...cronOptions, timezone: zone });

/** `target_proofs_hr=200, scaling=demand`. */
export const describeSet = (set: ScheduledSettings): string =>
  scheduledKeys.flatMap((key) => (set[key] === undefined ? [] : `${key}=${set[key]}`)).join(', ');

export const describeWhen = (entry: ScheduleEntry): string =>
  `${cronOf(entry).describe()?.replace(/\.$/, '')} (${entry.zone})`;

/** `At 22:00 (Europe/Berlin): target_proofs_hr=200`. */
export const describeEntry = (entry: ScheduleEntry): string => `${describeWhen(entry)}: ${describeSet(entry.set)}`;

export const describeSchedule = (entries: readonly ScheduleEntry[]): string =>
  entries.map(describeEntry).join('; ') || 'none';
