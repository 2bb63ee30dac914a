import { setTimeout as sleep } from 'node:timers/promises';

const patienceMs = 15_000;

/** Stops what was started, in reverse. One part that fails or hangs does not keep the others running. */
export class Closers {
  private readonly closers: (() => unknown)[] = [];
  private closing: Promise<void> | null = null;

  add(close: () => unknown): void {
    this.closers.push(close);
  }

  closeAll(): Promise<void> {
    this.closing ??= this.closeEach();
    return this.closing;
  }

  /** Runs a start-up, and undoes it if it fails halfway. */
  async starting<T>(start: () => Promise<T>): Promise<T> {
    try {
      return await start();
    } catch (error) {
      await this.closeAll();
      throw error;
    }
  }

  private async closeEach(): Promise<void> {
    for (const close of this.closers.toReversed()) {
      const closed = Promise.resolve()
        .then(close)
        .catch(() => {});
      await Promise.race([closed, sleep(patienceMs, undefined, { ref: false })]);
    }
  }
}
