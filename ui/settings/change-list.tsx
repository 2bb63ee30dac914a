import type { ReactElement } from 'react';
import type { SettingChange } from '../../domain/audit/entry.js';
import { kindOfSetting } from '../../domain/schemas/settings/index.js';
import { changeText } from '../../domain/views/setting-changes.js';

export const keysOf = (changes: readonly SettingChange[]): string => changes.map(({ key }) => key).join(', ');

const orNone = (value: unknown, text: string): string => (value === null ? 'none' : text);

function Change({ change }: { change: SettingChange }): ReactElement {
  const text = changeText(change, kindOfSetting(change.key));
  if ('from' in text) {
    return (
      <li className="prose">
        <code>{change.key}</code> {orNone(change.from, text.from)} → <strong>{orNone(change.to, text.to)}</strong>
      </li>
    );
  }
  const marked = (sign: string, lines: string[]): string => lines.map((line) => `${sign} ${line}`).join('\n');
  return (
    <li>
      <code>{change.key}</code>
      <pre className="removed">{marked('−', text.removed)}</pre>
      <pre className="added">{marked('+', text.added)}</pre>
    </li>
  );
}

export function ChangeList({ changes }: { changes: readonly SettingChange[] }): ReactElement {
  return (
    <ul className="changes">
      {changes.map((change) => (
        <Change key={change.key} change={change} />
      ))}
    </ul>
  );
}
