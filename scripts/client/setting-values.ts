import { spellDuration } from '../../domain/quantities.js';
import { describeEntry, type ScheduleEntry } from '../../domain/schedule/entry.js';
import type { SettingDescription } from '../../domain/schemas/settings/index.js';
import type { ConfigPreview } from '../../domain/views/replies.js';
import { plainLines } from './output.js';
import { colours } from './table.js';

type Kind = SettingDescription['kind'];

/** A value as `config set` takes it. */
export function spellValue(value: unknown, kind: Kind | undefined): string {
  if (kind === 'duration' && typeof value === 'number') return spellDuration(value);
  return plainLines(typeof value === 'string' ? value : JSON.stringify(value));
}

function linesOf(value: unknown, kind: Kind | undefined): string[] {
  if (value === null) return [];
  if (typeof value !== 'object') return spellValue(value, kind).split('\n');
  return Object.entries(value).map(([name, each]) => plainLines(`${name}: ${JSON.stringify(each)}`));
}

/** Variables that stay are left out. Of a script, only the unchanged lines at both ends are, since order matters. */
function changedLines(before: string[], after: string[], kind: Kind | undefined): [string[], string[]] {
  if (kind === 'object') {
    return [before.filter((line) => !after.includes(line)), after.filter((line) => !before.includes(line))];
  }
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head += 1;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  return [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
}

function describeChange({ key, from, to }: ConfigPreview['changes'][number], kind: Kind | undefined): string {
  const [old, next] = [spellValue(from, kind), spellValue(to, kind)];
  if (kind !== 'object' && kind !== 'script' && old.length + next.length <= 80) return `${key}: ${old} → ${next}`;
  const [removed, added] = changedLines(linesOf(from, kind), linesOf(to, kind), kind);
  return [
    `${key}:`,
    ...removed.map((line) => colours.red(`  - ${line}`)),
    ...added.map((line) => colours.green(`  + ${line}`)),
  ].join('\n');
}

const entryLines = (schedule: unknown): string | null =>
  (schedule as ScheduleEntry[]).map(describeEntry).join('\n') || null;

export function describeChanges(changes: ConfigPreview['changes'], schema: readonly SettingDescription[]): string {
  const describe = ({ key, from, to }: ConfigPreview['changes'][number]): string =>
    key === 'schedule'
      ? describeChange({ key, from: entryLines(from), to: entryLines(to) }, 'script')
      : describeChange({ key, from, to }, schema.find((each) => each.key === key)?.kind);
  return changes.map(describe).join('\n');
}
