import { Button, Group, Modal, Stack, TextInput } from '@mantine/core';
import { useFocusReturn, useWindowEvent } from '@mantine/hooks';
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactElement,
  type ReactNode,
  type SubmitEvent,
  useState,
} from 'react';
import { announce } from '../data/action.js';
import { type Outcome, type Result, resultOfError } from '../data/outcome.js';
import { Store, useStore } from '../data/store.js';
import { Notice } from './notice.js';
import { ResultList } from './results.js';

/** What is typed, trimmed, by the field's name. A field left blank is missing. */
export type Answers = Partial<Record<string, string>>;

export interface Field {
  name: string;
  label: string;
  description?: string;
  initial?: string;
  required?: boolean;
  /** Why a value cannot be sent, or null. It is not asked about a blank. */
  check?: (typed: string, answers: Answers) => string | null;
}

/** A function follows what is typed, refused values included. */
type Following<T> = T | ((answers: Answers) => T);

export interface Question {
  title: Following<string>;
  /** What will happen. */
  consequence: Following<ReactNode>;
  verb: string;
  destructive?: boolean;
  fields?: Field[];
  /**
   * Resolves to what happened: one result is a toast, and several are listed in the dialog. Null says nothing, as
   * after asking a second question. If it throws, the dialog stays and shows why.
   */
  act: (answers: Answers) => Promise<Outcome | null>;
}

interface Dialog {
  id: number;
  question: Question;
  isActing?: boolean;
  failure?: Result;
  results?: Result[];
}

// The dialog belongs to the page, not to the row that opened it, which may be gone a second later.
const shown = new Store<Dialog | null>(null);
let lastId = 0;

export const confirm = (question: Question): void => shown.set({ id: ++lastId, question });

/** It stays open while its action runs, or a failure would have nowhere to show. */
function close(): void {
  if (shown.get()?.isActing) return;
  for (const result of shown.get()?.results ?? []) if (result.later) announce(result);
  shown.set(null);
}

async function carryOut(answers: Answers): Promise<void> {
  const dialog = shown.get();
  if (dialog === null || dialog.isActing || dialog.results) return;
  const { id, question } = dialog;
  const end = (next: Dialog | null): unknown => shown.get()?.id === id && shown.set(next);
  shown.set({ id, question, isActing: true });
  try {
    const results = [(await question.act(answers)) ?? []].flat();
    if (results.length > 1) return void end({ id, question, results: results as Result[] });
    results.forEach(announce);
    end(null);
  } catch (error) {
    end({ id, question, failure: resultOfError(error) });
  }
}

const follow = <T,>(part: Following<T>, answers: Answers): T => (part instanceof Function ? part(answers) : part);

// The rest of a double click, or of a key that is held down, was meant for what stood here before.
const ignoreSecondClick = (event: MouseEvent): unknown => event.detail > 1 && event.preventDefault();
const ignoreHeldEnter = (event: KeyboardEvent): unknown =>
  event.key === 'Enter' && event.repeat && event.preventDefault();

function OpenDialog({ question, isActing, failure, results }: Dialog): ReactElement {
  const { title, consequence, verb, destructive, fields = [] } = question;
  const [typed, setTyped] = useState<Answers>(Object.fromEntries(fields.map((each) => [each.name, each.initial])));
  const answers: Answers = Object.fromEntries(
    Object.entries(typed).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
  const problemWith = ({ name, check }: Pick<Field, 'name' | 'check'>): string | null =>
    (answers[name] && check?.(answers[name], answers)) || null;
  useWindowEvent('hashchange', close);

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const refused = fields.find((field) => problemWith(field) || (field.required && !answers[field.name]));
    if (refused === undefined) void carryOut(answers);
    else event.currentTarget.querySelector<HTMLElement>(`[name="${refused.name}"]`)?.focus();
  }

  const asking = (
    <>
      <div className="consequence">{follow(consequence, answers)}</div>
      {fields.map(({ initial, check, ...field }, index) => (
        <TextInput
          key={field.name}
          {...field}
          value={typed[field.name] ?? ''}
          onChange={(event) => setTyped({ ...typed, [field.name]: event.currentTarget.value })}
          error={problemWith({ name: field.name, check })}
          readOnly={isActing}
          autoComplete="off"
          data-autofocus={index === 0 || undefined}
        />
      ))}
      {failure && (
        <Notice tone={failure.kind === 'failed' ? 'red' : 'orange'} urgent>
          {failure.text}
        </Notice>
      )}
      <Group justify="flex-end" gap="xs">
        <Button onClick={close} disabled={isActing} data-autofocus>
          Cancel
        </Button>
        <Button
          type="submit"
          variant="filled"
          color={destructive ? 'red.9' : undefined}
          loading={isActing}
          onClick={ignoreSecondClick}
        >
          {verb}
        </Button>
      </Group>
    </>
  );
  return (
    <Modal
      opened
      onClose={close}
      title={results ? 'What happened' : follow(title, answers)}
      withCloseButton={false}
      closeOnClickOutside={false}
      size={520}
      centered
    >
      {results ? (
        <Stack gap="sm">
          <ResultList results={results} />
          <Button ml="auto" onClick={(event) => event.detail > 1 || close()} onKeyDown={ignoreHeldEnter} autoFocus>
            Close
          </Button>
        </Stack>
      ) : (
        <form onSubmit={submit} onKeyDown={ignoreHeldEnter}>
          <Stack gap="sm">{asking}</Stack>
        </form>
      )}
    </Modal>
  );
}

export function ConfirmDialog(): ReactNode {
  const dialog = useStore(shown);
  // A dialog that is taken away does not give the focus back by itself.
  useFocusReturn({ opened: dialog !== null });
  return dialog && <OpenDialog key={dialog.id} {...dialog} />;
}
