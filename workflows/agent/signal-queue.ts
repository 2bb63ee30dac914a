import { condition, uuid4 } from '@temporalio/workflow';
import type { QueuedSignal } from '../../domain/agent/steps.js';
import { whyUnreadable } from '../signal-input.js';
import { bookkeeping } from './activities.js';

const mostInputBytes = 100_000;
/** They cross continue-as-new in one payload. */
const mostQueuedBytes = 400_000;

const sizeOf = (value: unknown): number => JSON.stringify(value)?.length ?? 0;

/** Signals from people, applied one by one in the order of their arrival, whatever the runs are doing. */
export class SignalQueue {
  private queuedBytes: number;
  private stopping = false;

  constructor(readonly queue: QueuedSignal[]) {
    this.queuedBytes = queue.reduce((sum, signal) => sum + sizeOf(signal), 0);
  }

  add(name: string, inputs: readonly unknown[]): void {
    const unreadable = whyUnreadable(inputs[0]);
    if (inputs.length > 1) this.refuse(name, 'it takes one input');
    else if (unreadable !== null) this.refuse(name, unreadable);
    else if (sizeOf(inputs[0]) > mostInputBytes) this.refuse(name, `its input is over ${mostInputBytes} characters`);
    else this.push({ key: uuid4(), name: name.slice(0, 100), input: inputs[0] });
  }

  refuse(name: string, problem: string): void {
    this.push({ key: uuid4(), name: name.slice(0, 100), problem });
  }

  private push(signal: QueuedSignal): void {
    const isFull = this.queuedBytes > mostQueuedBytes;
    const problem = 'too many signals were waiting, so it and those right after it were dropped';
    if (isFull && this.queue.at(-1)?.problem === problem) return;
    const queued = isFull ? { key: signal.key, name: signal.name, problem } : signal;
    this.queue.push(queued);
    this.queuedBytes += sizeOf(queued);
  }

  /** Ends after `stop`, once the signal in hand is applied. */
  async applyAll(): Promise<void> {
    for (;;) {
      await condition(() => this.stopping || this.queue.length > 0);
      const [signal] = this.queue;
      if (this.stopping || signal === undefined) return;
      await bookkeeping(`Apply the signal ${signal.name}`).applyAgentSignal(signal);
      this.queuedBytes -= sizeOf(this.queue.shift());
    }
  }

  stop(): void {
    this.stopping = true;
  }
}
