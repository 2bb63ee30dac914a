import { condition, uuid4 } from '@temporalio/workflow';
import type { QueuedSignal } from '../../domain/agent/steps.js';
import { bookkeeping } from './activities.js';

const mostInputBytes = 100_000;
/** They cross continue-as-new in one payload. */
const mostQueuedBytes = 400_000;

function sizeOf(value: unknown): number {
  try {
    return JSON.stringify(value)?.length ?? 0;
  } catch {
    // Nested too deeply to be written out again.
    return Number.POSITIVE_INFINITY;
  }
}

/** Signals from people, applied one by one in the order of their arrival, whatever the runs are doing. */
export class SignalQueue {
  private queuedBytes: number;
  private stopping = false;

  constructor(readonly queue: QueuedSignal[]) {
    this.queuedBytes = queue.reduce((sum, order) => sum + sizeOf(order), 0);
  }

  add(name: string, inputs: readonly unknown[]): void {
    if (inputs.length > 1) this.refuse(name, `it takes one input, not ${inputs.length}`);
    else if (ArrayBuffer.isView(inputs[0])) this.refuse(name, 'its input must be JSON, not bytes');
    else if (sizeOf(inputs[0]) > mostInputBytes) this.refuse(name, `its input is over ${mostInputBytes} characters`);
    else this.push({ key: uuid4(), name: name.slice(0, 100), input: inputs[0] });
  }

  refuse(name: string, problem: string): void {
    this.push({ key: uuid4(), name: name.slice(0, 100), problem });
  }

  private push(order: QueuedSignal): void {
    const isFull = this.queuedBytes > mostQueuedBytes;
    const problem = 'too many signals were waiting, so it and those right after it were dropped';
    if (isFull && this.queue.at(-1)?.problem === problem) return;
    const queued = isFull ? { key: order.key, name: order.name, problem } : order;
    this.queue.push(queued);
    this.queuedBytes += sizeOf(queued);
  }

  /** Ends after `stop`, once the order in hand is applied. */
  async applyAll(): Promise<void> {
    for (;;) {
      await condition(() => this.stopping || this.queue.length > 0);
      const [order] = this.queue;
      if (this.stopping || order === undefined) return;
      await bookkeeping(`Apply the signal ${order.name}`).applyAgentSignal(order);
      this.queuedBytes -= sizeOf(this.queue.shift());
    }
  }

  stop(): void {
    this.stopping = true;
  }
}
