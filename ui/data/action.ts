import { notifications } from '@mantine/notifications';
import { type UseMutationResult, useMutation } from '@tanstack/react-query';
import { createElement, useRef } from 'react';
import { Message } from '../parts/message.js';
import { asResult, type Result, resultOfError } from './outcome.js';

const colors = { done: 'green', unchanged: 'gray', unconfirmed: 'orange', failed: 'red' } as const;

let toastsShown = 0;

/** Shows a toast. A failure, or what is not confirmed, stays until it is closed or its outcome is known. */
export function announce(outcome: string | Result): void {
  const { kind, text, subject, later } = asResult(outcome);
  const stays = kind === 'failed' || kind === 'unconfirmed';
  const id = notifications.show({
    // Only three show at a time, and those that stay must not hide a later one.
    priority: ++toastsShown,
    title: subject,
    message: createElement(Message, { text }),
    color: colors[kind],
    role: kind === 'failed' ? 'alert' : 'status',
    autoClose: stays ? false : undefined,
    closeButtonProps: { 'aria-label': 'Close' },
  });
  void later?.then((result) => {
    notifications.hide(id);
    announce({ subject, ...result });
  });
}

/** Something that one click does, and a double click does once. `failure` heads the server's reason for a refusal. */
export function useAction<Input = void, Output = unknown>(
  failure: string,
  act: (input: Input) => Promise<Output>,
): UseMutationResult<Output, Error, Input> {
  // `isPending` follows only with the next render, which a second click can beat.
  const underWay = useRef(new Set<Input>()).current;
  const action = useMutation({
    mutationFn: (input: Input) => act(input).finally(() => underWay.delete(input)),
    onError(error) {
      const result = resultOfError(error);
      announce({ ...result, subject: result.kind === 'failed' ? failure : 'Not confirmed' });
    },
  });
  const mutate: typeof action.mutate = (...call) => {
    const input = call[0] as Input;
    if (underWay.has(input)) return;
    underWay.add(input);
    action.mutate(...call);
  };
  return { ...action, mutate };
}
