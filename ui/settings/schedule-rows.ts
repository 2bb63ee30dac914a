import { type ScheduleEntry, scheduledKeys } from '../../domain/schedule/entry.js';
import { readTypedCount } from '../../domain/views/typed.js';

/** An entry of the schedule, as its fields are typed. */
export type ScheduleRow = Record<'cron' | 'zone' | (typeof scheduledKeys)[number], string>;

export const rowOf = ({ cron, zone, set }: ScheduleEntry): ScheduleRow => ({
  cron,
  zone,
  target_proofs_hr: String(set.target_proofs_hr ?? ''),
  min_proofs_hr: String(set.min_proofs_hr ?? ''),
  scaling: set.scaling ?? '',
});

/** For the setting's schema to check. A field left blank is not set. */
export function entryOf(row: ScheduleRow): unknown {
  const given = scheduledKeys.filter((key) => row[key].trim() !== '');
  const set = Object.fromEntries(given.map((key) => [key, readTypedCount(row[key]) ?? row[key]]));
  return { cron: row.cron, zone: row.zone, set };
}
