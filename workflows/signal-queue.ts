import {
  ActivityFailure,
  condition,
  isCancellation,
  proxyActivities,
  rootCause,
  setDefaultSignalHandler,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { CommonActivities } from '../activities/common.js';
import type { QueuedSignal, SignalOutcome } from '../domain/agent/steps.js';
import { summarize } from './history.js';
import { currentSender } from './interceptors.js';
import { whyUnreadable } from './signal-input.js';

const mostInputBytes = 100_000;
/** They cross continue-as-new in one payload. */
const mostQueuedBytes = 400_000;

const sizeOf = (value: unknown): number => JSON.stringify(value)?.length ?? 0;

export type Settled = SignalOutcome | { refusal: string };

/** Runs the activity that applies a signal, under this summary. One that is refused shows in the history as failed. */
type Apply = (signal: QueuedSignal, summary: string) => Promise<SignalOutcome>;

/** Signals and updates from people, applied one by one in the order of their arrival, whatever else is under way. */
export class SignalQueue {
  private queuedBytes: number;
  private stopping = false;
  private readonly senders = new Map<QueuedSignal, (settled: Settled) => void>();

  constructor(
    private readonly apply: Apply,
    readonly queue: QueuedSignal[] = [],
  ) {
    this.queuedBytes = queue.reduce((sum, signal) => sum + sizeOf(signal), 0);
  }

  /** For an update, `answer` is told what it came to. */
  add(name: string, inputs: readonly unknown[], answer?: (settled: Settled) => void): void {
    const [input] = inputs;
    const problem = problemWith(inputs);
    this.push(name, { ...(problem === null ? { input } : { problem }), ...(answer && { isUpdate: true }) }, answer);
  }

  refuse(name: string, problem: string): void {
    this.push(name, { problem });
  }

  private push(name: string, content: Partial<QueuedSignal>, answer?: (settled: Settled) => void): void {
    const head = { key: uuid4(), name: name.slice(0, 100), identity: currentSender() };
    const problem = 'too many signals were waiting, so it and those right after it were dropped';
    const isDropped = this.queuedBytes > mostQueuedBytes;
    if (isDropped) answer?.({ refusal: 'Too many signals are waiting. Send it again later.' });
    if (isDropped && this.queue.at(-1)?.problem === problem) return;
    const queued = { ...head, ...(isDropped ? { problem } : content) };
    this.queue.push(queued);
    this.queuedBytes += sizeOf(queued);
    if (answer !== undefined && !isDropped) this.senders.set(queued, answer);
  }

  /** Ends after `stop`, once the signal in hand is applied. */
  async applyAll(): Promise<void> {
    for (;;) {
      await condition(() => this.stopping || this.queue.length > 0);
      const [signal] = this.queue;
      if (this.stopping || signal === undefined) return;
      const { name, identity, isUpdate } = signal;
      let settled: Settled;
      try {
        settled = await this.apply(
          signal,
          `Apply ${name}, ${isUpdate ? 'an update' : 'a signal'}${identity ? ` from ${identity}` : ''}`,
        );
      } catch (error) {
        if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
        settled = { refusal: rootCause(error) ?? error.message };
      }
      this.queuedBytes -= sizeOf(this.queue.shift());
      this.senders.get(signal)?.(settled);
      this.senders.delete(signal);
    }
  }

  stop(): void {
    this.stopping = true;
  }
}

function problemWith(inputs: readonly unknown[]): string | null {
  if (inputs.length > 1) return 'it takes one input';
  return (
    whyUnreadable(inputs[0]) ??
    (sizeOf(inputs[0]) > mostInputBytes ? `its input is over ${mostInputBytes} characters` : null)
  );
}

/** For a workflow that takes no signal from people. Run the queue's `applyAll` beside its steps. */
export function refuseSignals(): SignalQueue {
  const queue = new SignalQueue((signal, summary) =>
    proxyActivities<CommonActivities>({ summary: summarize(summary), startToCloseTimeout: '1m' }).refuseSignal(
      workflowInfo().workflowId,
      signal,
    ),
  );
  setDefaultSignalHandler((name) => queue.add(name, []));
  return queue;
}
