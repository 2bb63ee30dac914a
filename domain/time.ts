export const minuteMs = 60_000;
export const hourMs = 60 * minuteMs;
export const dayMs = 24 * hourMs;

export const toIso = (ms: number): string => new Date(ms).toISOString();

/** Where operations get the time, so that a test can move it. */
export interface Clock {
  nowMs(): number;
  /** RFC 3339 in UTC. */
  now(): string;
}

export const createClock = (nowMs: () => number): Clock => ({ nowMs, now: () => toIso(nowMs()) });
