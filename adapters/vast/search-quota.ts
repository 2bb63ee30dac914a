import { dayMs, minuteMs } from '../../domain/time.js';

/** Vast lets an account's searches return this many rows a day, counted from midnight UTC. */
export const dailyRows = 20_000;
/** Kept for price checks before launches and for the operator's own searches. */
const reservedRows = 2000;
const rowsPerSearch = 64;

export const nextMidnightMs = (nowMs: number): number => (Math.floor(nowMs / dayMs) + 1) * dayMs;

/** How long a search must serve for the rows that are left to last until the quota resets. */
export function searchLifetimeMs(remainingRows: number, msToReset: number): number {
  const searchesLeft = Math.max(1, (remainingRows - reservedRows) / rowsPerSearch);
  return Math.max(minuteMs, Math.min(msToReset / searchesLeft, 60 * minuteMs));
}
