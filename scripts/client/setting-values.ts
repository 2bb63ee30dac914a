import type { SettingChange } from '../../domain/audit/entry.js';
import type { SettingDescription } from '../../domain/schemas/settings/index.js';
import { changeText, spellSetting } from '../../domain/views/setting-changes.js';
import { plainLines } from './output.js';
import { colours } from './table.js';

type Kind = SettingDescription['kind'] | undefined;

/** A value as `config set` takes it. */
export const spellValue = (value: unknown, kind: Kind): string => plainLines(spellSetting(value, kind));

function describeChange(change: SettingChange, kind: Kind): string {
  const text = changeText(change, kind);
  if ('from' in text) return plainLines(`${change.key}: ${text.from} → ${text.to}`);
  return [
    `${change.key}:`,
    ...text.removed.map((line) => colours.red(`  - ${plainLines(line)}`)),
    ...text.added.map((line) => colours.green(`  + ${plainLines(line)}`)),
  ].join('\n');
}

export function describeChanges(changes: readonly SettingChange[], schema: readonly SettingDescription[]): string {
  return changes.map((change) => describeChange(change, schema.find(({ key }) => key === change.key)?.kind)).join('\n');
}
