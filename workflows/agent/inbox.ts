import type { NextRun } from '../../domain/agent/steps.js';
import type { InboxItem } from '../agent-messages.js';

export interface Arrival extends InboxItem {
  arrivedMs: number;
}

const capacity = 100;
const keptCharacters = 300;

export const isInboxBatch = (input: unknown): input is InboxItem[] =>
  Array.isArray(input) && input.every((item) => Number.isInteger(item?.id) && typeof item.text === 'string');

/** The notifications that may be pending. The rows are the truth, so the newest few are enough to be woken by. */
export class Inbox {
  constructor(private arrivals: Arrival[]) {}

  peek(): Arrival[] {
    return this.arrivals;
  }

  /** When the oldest arrived, or null when it is empty. */
  sinceMs(): number | null {
    return this.arrivals.length === 0 ? null : Math.min(...this.arrivals.map(({ arrivedMs }) => arrivedMs));
  }

  add(batch: readonly InboxItem[]): void {
    const sinceMs = this.sinceMs() ?? Date.now();
    const known = new Set(this.arrivals.map(({ id }) => id));
    const fresh = batch
      .filter(({ id }) => !known.has(id))
      .map(({ id, text }) => ({ id, text: text.slice(0, keptCharacters), arrivedMs: Date.now() }));
    const all = [...this.arrivals, ...fresh];
    // Whatever is pushed out hands on its age, or a flood would put its own run off for ever.
    const overflowed = all.length > capacity;
    this.arrivals = all
      .slice(-capacity)
      .map((arrival, index) => (overflowed && index === 0 ? { ...arrival, arrivedMs: sinceMs } : arrival));
  }

  /** Replaces what it held before `read` began with what the rows say. What arrives meanwhile stays. */
  async reconcile<T extends NextRun>(read: () => Promise<T>): Promise<T> {
    const before = new Set(this.arrivals.map(({ id }) => id));
    const nextRun = await read();
    const pending = new Set(nextRun.pending.map(({ id }) => id));
    this.arrivals = this.arrivals.filter(({ id }) => !before.has(id) || pending.has(id));
    this.add(nextRun.pending);
    return nextRun;
  }
}
