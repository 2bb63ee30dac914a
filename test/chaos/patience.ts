import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import { minuteMs } from '../../domain/time.js';
import { isFinal } from './judges.js';
import { rentalsOn } from './markets.js';
import type { Stage } from './stage.js';

const patienceMs = 3 * minuteMs;

/** Asks until there is no complaint or patience runs out, and answers with the last complaints. */
export async function untilContent(complaints: () => Promise<string[]>): Promise<string[]> {
  for (const endMs = Date.now() + patienceMs; ; await sleep(500)) {
    const found = await complaints().catch((error: unknown) => [messageOf(error)]);
    if (found.length === 0 || found.some(isFinal) || Date.now() > endMs) return found;
  }
}

/** Tries until the answer is neither `false` nor an error. The seed fails if patience runs out first. */
export async function insist(what: string, attempt: () => unknown): Promise<void> {
  const [problem] = await untilContent(async () => ((await attempt()) === false ? ['it did not happen'] : []));
  if (problem !== undefined)
    throw new Error(`stalled: waited ${patienceMs / minuteMs} minutes for ${what}: ${problem}`);
}

export function awaitRental({ markets }: Stage): Promise<void> {
  const before = rentalsOn(...markets).length;
  return insist('a rental', () => rentalsOn(...markets).length > before);
}

export const awaitReady = ({ hosts }: Stage): Promise<void> =>
  insist('the processes to start', () => hosts.every(({ process }) => process.isReady));

/** Like `Promise.all`, but nothing is left running when one fails. */
export async function allToTheEnd<T extends readonly unknown[] | []>(
  tasks: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
