import { Anchor, Button, NativeSelect, Textarea, TextInput } from '@mantine/core';
import { type ChangeEvent, type ReactElement, useId } from 'react';
import { sameValue } from '../../domain/instance/spec.js';
import type { SettingDescription, Settings } from '../../domain/schemas/settings/index.js';
import { isReadOnly } from '../data/changes.js';
import { Notice } from '../parts/notice.js';
import { Tag } from '../parts/tag.js';
import { ChangeList } from './change-list.js';
import { problemWith, textOf } from './drafts.js';
import { useFilterProblem } from './filter-problem.js';
import { ScheduleEditor } from './schedule-editor.js';

/** In place of the setting's help, which is about its JSON. */
const scheduleHelp =
  'Changes of the goal at set times. Cron is a minute, an hour, a day, a month and a weekday. A new entry first applies at its next time.';

interface InputProps {
  id: string;
  setting: SettingDescription;
  text: string;
  isDraft: boolean;
  onChange: (text: string) => void;
}

function Input({ id, setting, text, isDraft, onChange }: InputProps): ReactElement {
  const { key, kind, choices } = setting;
  const standard = textOf(key, setting.default);
  const isLong = kind === 'script' || kind === 'object' || kind === 'text';
  const filterProblem = useFilterProblem(key === 'offer_filter' && isDraft ? text : undefined);
  if (isReadOnly()) {
    return (
      <output id={id} className="prose code-text">
        {text || <span className="muted">none</span>}
      </output>
    );
  }
  const input = {
    id,
    value: text,
    error: isDraft ? (problemWith(key, text) ?? filterProblem) : null,
    onChange: (event: ChangeEvent<{ value: string }>) => onChange(event.target.value),
    'aria-details': `${id}-help`,
  };
  const typed = { ...input, placeholder: standard === '' ? 'none' : '', spellCheck: false, autoCapitalize: 'off' };
  return (
    <div>
      {choices && <NativeSelect {...input} data={choices} />}
      {isLong && <Textarea {...typed} className="code-input" autosize maxRows={12} />}
      {!choices && !isLong && <TextInput {...typed} />}
      {text !== standard && (
        <Anchor component="button" type="button" fz={12} onClick={() => onChange(standard)}>
          Reset to {isLong && standard !== '' ? 'the default' : standard || 'none'}
        </Anchor>
      )}
    </div>
  );
}

interface SettingFieldProps {
  setting: SettingDescription;
  settings: Settings;
  draft: string | undefined;
  /** Its value when the draft began. */
  base: unknown;
  /** Undefined once the text is again what is in force. */
  onDraft: (draft: string | undefined) => void;
}

export function SettingField({ setting, settings, draft, base, onDraft }: SettingFieldProps): ReactElement {
  const { key, help } = setting;
  const id = useId();
  const inForce = textOf(key, settings[key]);
  const isDraft = draft !== undefined;
  const input = {
    text: draft ?? inForce,
    isDraft,
    onChange: (text: string) => onDraft(text === inForce ? undefined : text),
  };
  return (
    <div className="setting">
      <div>
        <label htmlFor={id}>
          <code>{key}</code>
        </label>{' '}
        {isDraft && <Tag tone="blue">unsaved</Tag>}
        <p className="muted" id={`${id}-help`}>
          {key === 'schedule' ? scheduleHelp : help}
        </p>
      </div>
      {key === 'schedule' ? (
        <ScheduleEditor settings={settings} {...input} />
      ) : (
        <Input id={id} setting={setting} {...input} />
      )}
      {isDraft && !sameValue(base, settings[key]) && (
        <Notice
          tone="orange"
          title="Changed elsewhere since you began."
          controls={<Button onClick={() => onDraft(undefined)}>Drop my edit</Button>}
        >
          <ChangeList changes={[{ key, from: base ?? null, to: settings[key] }]} />
        </Notice>
      )}
    </div>
  );
}
