import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';

export interface Running {
  /** Resolves, with the reason, when the server ends for whatever cause. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

/** Starts a server, and starts it again whenever it ends unasked. Only the first start can throw. */
export async function supervise(
  name: string,
  start: () => Promise<Running>,
  report: (message: string) => void,
): Promise<{ stop(): Promise<void> }> {
  const stopping = new AbortController();
  const { signal } = stopping;
  let running = await start();

  async function restart(): Promise<void> {
    for (let delayMs = 250; await sleep(delayMs, true, { signal }).catch(() => false); ) {
      try {
        running = await start();
        if (signal.aborted) await running.stop();
        else report(`${name} is back.`);
        return;
      } catch (error) {
        report(`${name} did not start: ${messageOf(error)}`);
        delayMs = Math.min(delayMs * 2, 30_000);
      }
    }
  }

  async function watch(): Promise<void> {
    for (let reason = await running.ended; !signal.aborted; reason = await running.ended) {
      report(`${name} stopped (${reason}). Starting it again…`);
      await restart();
    }
  }

  const watching = watch();
  return {
    async stop() {
      stopping.abort();
      await running.stop();
      await watching;
    },
  };
}
