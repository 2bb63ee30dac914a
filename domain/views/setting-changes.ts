import type { SettingChange } from '../audit/entry.js';
import { type Difference, setDifference, spanDifference } from '../difference.js';
import { spellDuration } from '../quantities.js';
import { describeEntry, type ScheduleEntry } from '../schedule/entry.js';
import type { SettingDescription } from '../schemas/settings/index.js';

type Kind = SettingDescription['kind'] | undefined;

/** Both values when they are short, and otherwise the lines that differ. */
export type ChangeText = { from: string; to: string } | Difference;

/** A value as `config set` takes it. */
export function spellSetting(value: unknown, kind: Kind): string {
  if (kind === 'duration' && typeof value === 'number') return spellDuration(value);
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function linesOf(key: string, value: unknown, kind: Kind): string[] {
  if (value === null) return [];
  if (typeof value !== 'object') return spellSetting(value, kind).split('\n');
  if (key === 'schedule') return (value as ScheduleEntry[]).map(describeEntry);
  return Object.entries(value).map(([name, each]) => `${name}: ${JSON.stringify(each)}`);
}

/** Variables that stay are left out. Where order matters, only the unchanged lines at both ends are. */
export function changeText({ key, from, to }: SettingChange, kind: Kind): ChangeText {
  const short = { from: spellSetting(from, kind), to: spellSetting(to, kind) };
  if (kind !== 'object' && kind !== 'script' && short.from.length + short.to.length <= 80) return short;
  const [before, after] = [linesOf(key, from, kind), linesOf(key, to, kind)];
  return (kind === 'object' && key !== 'schedule' ? setDifference : spanDifference)(before, after);
}
