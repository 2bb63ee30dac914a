import type { Peak } from './peak.js';

export const arrivalBucketSeconds = 300;

export interface Demand {
  /** Null when no source is configured. */
  source: string | null;
  /** The source did not answer: the figures are the last that it gave. */
  stale: boolean;
  pending: number;
  running: number;
  /** Tasks that arrived in each 5 minutes of up to the last 7 days, oldest first, ending now. */
  arrivals: number[];
  /** Tasks known to be on their way, for each 5 minutes from now. */
  upcoming?: number[];
  /** A capped backlog is full: there is more work than `pending` says, by an unknown amount. */
  saturated?: boolean;
  completed_last_hour?: number;
  failed_last_hour?: number;
  /** The capacity of workers that take from the same queue, and are not the fleet's. */
  outside_proofs_hr?: number;
  /** The most that demand has called for lately. A fall below it has not lasted yet. */
  recent_peak?: Peak;
  /** What the figures cannot show, for the operator and the LLM. */
  warnings?: string[];
  /** When the source last answered. */
  read_at?: string;
  /** Why the figures are stale. */
  error?: string;
}

export const noDemand: Demand = {
  source: null,
  stale: false,
  pending: 0,
  running: 0,
  arrivals: [],
  outside_proofs_hr: 0,
};

/**
 * A fast queue is never empty. Its tasks are only passing through while it completes as many within a moment: the 2 seconds
 * that a worker may take to pick one up, or less where readings are so frequent that this is no moment.
 */
export function isPassingThrough(
  demand: Omit<Demand, 'source' | 'stale'>,
  countedPerHour: number,
  intervalSeconds: number,
): boolean {
  const perHour = Math.max(countedPerHour, demand.completed_last_hour ?? 0);
  return !demand.saturated && demand.pending < (perHour * Math.min(2, intervalSeconds / 30)) / 3600;
}
