import { Anchor, NativeSelect, Textarea, TextInput } from '@mantine/core';
import { type ChangeEvent, type ReactElement, useId } from 'react';
import type { SettingDescription } from '../../domain/schemas/settings/index.js';
import { Tag } from '../parts/tag.js';
import { problemWith, textOf } from './drafts.js';
import { useFilterProblem } from './filter-problem.js';

interface SettingFieldProps {
  setting: SettingDescription;
  value: unknown;
  draft: string | undefined;
  /** Undefined once the text is again what is in force. */
  onDraft: (draft: string | undefined) => void;
}

export function SettingField({ setting, value, draft, onDraft }: SettingFieldProps): ReactElement {
  const { key, kind, help, choices } = setting;
  const id = useId();
  const [inForce, standard] = [textOf(setting, value), textOf(setting, setting.default)];
  const edit = (text: string): void => onDraft(text === inForce ? undefined : text);
  const isLong = kind === 'script' || kind === 'object' || kind === 'text';
  const filterProblem = useFilterProblem(key === 'offer_filter' ? draft : undefined);
  const input = {
    id,
    value: draft ?? inForce,
    error: draft === undefined ? null : (problemWith(key, draft) ?? filterProblem),
    onChange: (event: ChangeEvent<{ value: string }>) => edit(event.target.value),
    'aria-details': `${id}-help`,
  };
  const typed = { ...input, placeholder: standard === '' ? 'none' : '', spellCheck: false, autoCapitalize: 'off' };

  return (
    <div className="setting">
      <div>
        <label htmlFor={id}>
          <code>{key}</code>
        </label>{' '}
        {draft !== undefined && <Tag tone="blue">unsaved</Tag>}
        <p className="muted" id={`${id}-help`}>
          {help}
        </p>
      </div>
      <div>
        {choices && <NativeSelect {...input} data={choices} />}
        {isLong && <Textarea {...typed} className="code-input" autosize maxRows={12} />}
        {!choices && !isLong && <TextInput {...typed} />}
        {input.value !== standard && (
          <Anchor component="button" type="button" fz={12} onClick={() => edit(standard)}>
            Reset to {isLong && standard !== '' ? 'the default' : standard || 'none'}
          </Anchor>
        )}
      </div>
    </div>
  );
}
