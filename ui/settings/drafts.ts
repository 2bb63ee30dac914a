import { messageOf } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';
import { readDuration } from '../../domain/quantities.js';
import { parseSettingsPatch, type SettingDescription, type SettingKey } from '../../domain/schemas/settings/index.js';

/** What the operator has typed over the settings in force. */
export type Drafts = Partial<Record<SettingKey, string>>;

/** A value as one would type it. Reading it back gives the same value. */
export function textOf({ kind }: Pick<SettingDescription, 'kind'>, value: unknown): string {
  if (value === null || value === undefined) return '';
  if (kind === 'text' && Array.isArray(value)) return value.join(', ');
  if (typeof value === 'object') return JSON.stringify(value, null, 2);
  if (kind !== 'duration' || typeof value !== 'number') return String(value);
  const rounded = formatDuration(value);
  return readDuration(rounded) === value ? rounded : `${value}s`;
}

/** What the server would say against a draft, from the same schema. */
export function problemWith(key: SettingKey, draft: string): string | null {
  try {
    parseSettingsPatch({ [key]: draft });
    return null;
  } catch (error) {
    return messageOf(error);
  }
}
