import { Button, Textarea } from '@mantine/core';
import { useSessionStorage } from '@mantine/hooks';
import type { KeyboardEvent, ReactNode, SyntheticEvent } from 'react';
import { useAction } from '../data/action.js';
import { storageKey } from '../data/base-path.js';
import { isReadOnly } from '../data/changes.js';

interface ComposerProps {
  label: string;
  placeholder: string;
  verb: string;
  shortcut?: '/';
  send: (text: string) => Promise<unknown>;
}

/** Enter sends. The text stays until the server has taken it, and outlives a look at another view. */
export function Composer({ label, placeholder, verb, shortcut, send }: ComposerProps): ReactNode {
  const [text, setText] = useSessionStorage({
    key: storageKey(label),
    defaultValue: '',
    getInitialValueInEffect: false,
  });
  const sending = useAction(`Could not ${verb.toLowerCase()} that`, async (sent: string) => {
    await send(sent.trim());
    setText((now) => (now.startsWith(sent) ? now.slice(sent.length) : now));
  });

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (text.trim() !== '' && !sending.isPending) sending.mutate(text);
  }

  function submitOnEnter(event: KeyboardEvent): void {
    if (event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  }

  if (isReadOnly()) return null;
  return (
    <form className="composer" onSubmit={submit}>
      <Textarea
        aria-label={label}
        aria-keyshortcuts={shortcut}
        placeholder={placeholder}
        autosize
        maxRows={6}
        value={text}
        onChange={(event) => setText(event.currentTarget.value)}
        onKeyDown={submitOnEnter}
      />
      <Button type="submit" variant={text.trim() ? 'filled' : 'default'} loading={sending.isPending}>
        {verb}
      </Button>
    </form>
  );
}
