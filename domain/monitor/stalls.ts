import { formatDuration } from '../format.js';
import { minuteMs } from '../time.js';

export type WorkflowKind = 'agent' | 'monitor' | 'instance' | 'rollout';

/** A workflow task that no worker has completed yet. */
export interface DueTask {
  /** The times that it has failed or timed out. */
  failures: number;
  dueSinceMs: number | null;
  /** When a worker took its present attempt. Null while that waits for one. */
  takenSinceMs: number | null;
}

export interface WorkflowSigns {
  task: DueTask | null;
  /** Since when a change of its row has gone unread. */
  unreadSinceMs: number | null;
  /** Its machine should be gone, and bills for as long as this is put off. */
  isUrgent: boolean;
}

/** Longer than a busy worker takes to get round to a workflow. */
const stalledAfterMs = 2 * minuteMs;

/** A worker that has just started replays every workflow at once, and some tasks may time out for that alone. */
const startUpMs = 45_000;

/** For a minute after a connection has gone silent, Temporal hands tasks to its polls, and each is lost for 30 s. */
const urgentTaskMs = 15_000;

/** Why a workflow counts as stalled, or null. Time in which no worker was up, before `workerSinceMs`, does not count. */
export function whyStalled(signs: WorkflowSigns, workerSinceMs: number, nowMs: number): string | null {
  const { task, unreadSinceMs, isUrgent } = signs;
  const isOld = (sinceMs: number): boolean => nowMs - Math.max(sinceMs, workerSinceMs) > stalledAfterMs;
  const limit = formatDuration(stalledAfterMs / 1000);
  // One failure can come from a worker that died in the middle of the task.
  const hasFailedTwice = (task?.failures ?? 0) >= 2 && nowMs - workerSinceMs > startUpMs;
  if (hasFailedTwice || (isUrgent && task?.failures)) return 'its workflow task keeps failing or timing out';
  if (isUrgent && task?.takenSinceMs != null && nowMs - task.takenSinceMs > urgentTaskMs)
    return 'a worker has taken its workflow task and does not answer';
  if (task?.dueSinceMs != null && isOld(task.dueSinceMs)) return `no worker has finished its workflow task in ${limit}`;
  return unreadSinceMs !== null && isOld(unreadSinceMs) ? `it has not read a change in ${limit}` : null;
}
