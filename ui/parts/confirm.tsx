import { Button, Group, Modal, Stack, TextInput } from '@mantine/core';
import { useIsMutating, useMutation } from '@tanstack/react-query';
import type { ReactElement, ReactNode, SubmitEvent } from 'react';
import { announce } from '../data/action.js';
import { Store, useStore } from '../data/store.js';
import { Failure } from './notice.js';

interface Field {
  name: string;
  label: string;
  description?: string;
  initial?: string;
  required?: boolean;
}

/** What was typed, by the field's name. A field left blank is missing. */
export type Answers = Partial<Record<string, string>>;

interface Question {
  title: string;
  /** What will happen. */
  consequence: ReactNode;
  verb: string;
  destructive?: boolean;
  fields?: Field[];
  /** Resolves to a sentence that says what happened. If it throws, the dialog stays and shows why. */
  act: (answers: Answers) => Promise<string>;
}

// The dialog belongs to the page, not to the row that opened it, which may be gone a second later.
const asked = new Store<Question | null>(null);

export const confirm: (question: Question) => void = asked.set;

function close(question: Question | null): void {
  if (asked.get() === question) asked.set(null);
}

function QuestionForm({ question }: { question: Question }): ReactElement {
  const { consequence, verb, destructive, fields = [], act } = question;
  const action = useMutation({
    mutationKey: ['confirmed'],
    mutationFn: (answers: Answers) => act(answers),
    onSuccess(outcome) {
      announce(outcome);
      close(question);
    },
  });

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const typed = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
    if (!action.isPending) action.mutate(Object.fromEntries(typed.filter(([, value]) => value !== '')));
  }

  return (
    <form onSubmit={submit}>
      <Stack gap="sm">
        <div className="consequence">{consequence}</div>
        {fields.map(({ initial, ...field }, index) => (
          <TextInput key={field.name} {...field} defaultValue={initial} data-autofocus={index === 0 || undefined} />
        ))}
        <Failure error={action.error} />
        <Group justify="flex-end" gap="xs">
          <Button onClick={() => close(question)} disabled={action.isPending} data-autofocus>
            Cancel
          </Button>
          <Button type="submit" variant="filled" color={destructive ? 'red.9' : undefined} loading={action.isPending}>
            {verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

export function ConfirmDialog(): ReactElement {
  const question = useStore(asked);
  // It stays open while its action runs, or a failure would have nowhere to show.
  const isActing = useIsMutating({ mutationKey: ['confirmed'] }) > 0;
  return (
    <Modal
      opened={question !== null}
      onClose={() => isActing || close(question)}
      title={question?.title}
      withCloseButton={false}
      size={520}
      centered
    >
      {question && <QuestionForm question={question} />}
    </Modal>
  );
}
