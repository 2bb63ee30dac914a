import { ActionIcon, TextInput, UnstyledButton } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { Check, Pencil, X } from 'lucide-react';
import { type ReactElement, type SubmitEvent, useState } from 'react';
import type { SettingKey } from '../../domain/schemas/settings/index.js';
import { isReadOnly } from '../data/changes.js';
import { changeSettings } from './change.js';

interface InlineSettingProps {
  name: string;
  setting: SettingKey;
  value: number;
  /** The value with its unit. */
  text: string;
}

function Editor({ name, setting, value, onDone }: InlineSettingProps & { onDone: () => void }): ReactElement {
  const [draft, setDraft] = useState(String(value));
  const [base] = useState(value);
  const save = useMutation({
    mutationFn: () => changeSettings({ [setting]: draft }, { [setting]: base }, onDone),
  });

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!save.isPending) save.mutate();
  }

  return (
    <form className="inline-setting" onSubmit={submit} onKeyDown={(event) => event.key === 'Escape' && onDone()}>
      <TextInput
        aria-label={name}
        inputMode="decimal"
        autoFocus
        value={draft}
        error={save.isError}
        onFocus={(event) => event.currentTarget.select()}
        onChange={(event) => setDraft(event.currentTarget.value)}
      />
      <ActionIcon type="submit" variant="filled" color="indigo" aria-label="Save" loading={save.isPending}>
        <Check size={14} />
      </ActionIcon>
      <ActionIcon variant="default" aria-label="Cancel" onClick={onDone}>
        <X size={14} />
      </ActionIcon>
      {save.error && (
        <p className="toned prose" data-tone="red" role="alert">
          {save.error.message}
        </p>
      )}
    </form>
  );
}

/** A number that is edited where it is shown. */
export function InlineSetting(props: InlineSettingProps): ReactElement {
  const [mode, setMode] = useState<'untouched' | 'editing' | 'edited'>('untouched');
  if (isReadOnly()) {
    return (
      <p className="read-only-setting">
        {props.name} <strong>{props.text}</strong>
      </p>
    );
  }
  if (mode === 'editing') return <Editor {...props} onDone={() => setMode('edited')} />;
  return (
    <UnstyledButton className="editable" autoFocus={mode === 'edited'} onClick={() => setMode('editing')}>
      <span className="unseen">Edit </span>
      {props.name} <strong>{props.text}</strong>
      <Pencil size={12} />
    </UnstyledButton>
  );
}
