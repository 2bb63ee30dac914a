import { defaultPayloadConverter, type Headers } from '@temporalio/common';
import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { screenSignal } from './signal-input.js';

// The SDK knows who sent a signal or an update, but tells no handler. So that travels in a header, which is overwritten
// whatever the sender has put there.

const senderHeader = 'drover-sender';
let sender: string | undefined;

/** The Temporal identity that sent the message in hand. Ask before the handler's first `await`. */
export const currentSender = (): string | undefined => sender;

const naming = (identity: string | null | undefined): { headers: Headers } => ({
  headers: { [senderHeader]: defaultPayloadConverter.toPayload((identity ?? '').slice(0, 100)) },
});

function noteSender<Input extends { headers: Headers }, Result>(input: Input, next: (input: Input) => Result): Result {
  const payload = input.headers[senderHeader];
  sender = payload && defaultPayloadConverter.fromPayload<string>(payload);
  return next(input);
}

/** Applies to every workflow. `activate` is the one hook that runs before a message's input is decoded. */
export const interceptors: WorkflowInterceptorsFactory = () => ({
  inbound: [{ handleSignal: noteSender, handleUpdate: noteSender }],
  internals: [
    {
      activate(input, next) {
        for (const { signalWorkflow: signal, doUpdate: update } of input.activation.jobs ?? []) {
          if (signal) Object.assign(signal, screenSignal(signal), naming(signal.identity));
          if (update) Object.assign(update, { input: screenSignal(update).input }, naming(update.meta?.identity));
        }
        next(input);
      },
    },
  ],
});
