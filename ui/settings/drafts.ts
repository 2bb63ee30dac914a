import { DroverError, messageOf } from '../../domain/errors.js';
import { spellDuration } from '../../domain/quantities.js';
import type { ScheduleEntry } from '../../domain/schedule/entry.js';
import { kindOfSetting, parseSettingsPatch, type SettingKey } from '../../domain/schemas/settings/index.js';
import { readTypedCount, readTypedDuration, readTypedUsd } from '../../domain/views/typed.js';
import { entryOf, rowOf, type ScheduleRow } from './schedule-rows.js';

/** What the operator has typed over the settings in force. */
export type Drafts = Partial<Record<SettingKey, string>>;
/** The value that each had when the operator began to type. */
export type Bases = Partial<Record<SettingKey, unknown>>;

/** A value as one would type it. Reading it back gives the same value. */
export function textOf(key: SettingKey, value: unknown): string {
  const kind = kindOfSetting(key);
  if (value === null || value === undefined) return '';
  if (key === 'schedule') return JSON.stringify((value as ScheduleEntry[]).map(rowOf));
  if (kind === 'text' && Array.isArray(value)) return value.join(', ');
  if (typeof value === 'object') return JSON.stringify(value, null, 2);
  return kind === 'duration' && typeof value === 'number' ? spellDuration(value) : String(value);
}

/** Text that cannot be read stays as it is, for the schema to refuse. */
function readTyped(key: SettingKey, draft: string): unknown {
  const kind = kindOfSetting(key);
  if (key === 'schedule') return (JSON.parse(draft) as ScheduleRow[]).map(entryOf);
  if (kind === 'duration') return readTypedDuration(draft) ?? draft;
  if (kind !== 'number' && kind !== 'integer') return draft;
  return (/dph|usd|revenue/.test(key) ? readTypedUsd(draft) : readTypedCount(draft)) ?? draft;
}

/** The value that a draft stands for. It throws what the server would say against it, from the same schema. */
export function readDraft(key: SettingKey, draft: string): unknown {
  let typed: unknown;
  try {
    typed = readTyped(key, draft);
  } catch (error) {
    throw new DroverError('invalid', `${key}: ${messageOf(error)}`);
  }
  return parseSettingsPatch({ [key]: typed })[key];
}

export function problemWith(key: SettingKey, draft: string): string | null {
  try {
    readDraft(key, draft);
    return null;
  } catch (error) {
    return messageOf(error);
  }
}
