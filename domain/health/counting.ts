import type { Prover } from '../demand/workload.js';
import { isHeld } from '../instance/instance.js';
import type { Settings } from '../schemas/settings/index.js';
import { toIso } from '../time.js';
import { type InstanceWithVitals, judgedSeconds } from './symptoms.js';
import { heartbeatSeconds, type Vitals } from './vitals.js';
import { addAttempts, addWork, growth, type TaskCounts } from './work.js';

/** The time between two countings. */
export interface Interval {
  sinceMs: number;
  untilMs: number;
  /** No reading of the queue failed or was missed in it, so what both ends show held throughout. */
  isUnbroken: boolean;
}

/** What a machine did in an interval, and on whose word. */
export interface Tally extends TaskCounts {
  by: NonNullable<Vitals['counted_by']>;
  hasWorkWaiting: boolean;
}

export function queueTally({ counted_by, proofs_completed, proofs_failed }: Vitals, prover: Prover): Tally {
  // The queue's first count covers the tasks that the machine has already told of.
  const [completed, failed] = counted_by === 'machine' ? [proofs_completed, proofs_failed] : [0, 0];
  return {
    by: 'queue',
    completed: Math.max(0, prover.completed - completed),
    failed: Math.max(0, prover.failed - failed),
    hasWorkWaiting: prover.hasWorkWaiting,
  };
}

export const hasToldOfTasks = ({ own_counts }: Vitals): boolean =>
  own_counts !== null && own_counts.completed + own_counts.failed > 0;

/** A machine whose heartbeats do not arrive may be working all the same, so that time is not held against it. */
export function ownTally(vitals: Vitals, isQueueWaiting: boolean, settings: Settings, nowMs: number): Tally {
  const { own_counts: now, own_counts_booked: before, heartbeat_at } = vitals;
  const isHeard = nowMs - Date.parse(heartbeat_at ?? '') <= 3 * heartbeatSeconds(settings) * 1000;
  return {
    by: 'machine',
    completed: growth(now?.completed, before?.completed),
    failed: growth(now?.failed, before?.failed),
    hasWorkWaiting: isQueueWaiting && isHeard,
  };
}

/** The vitals with the interval's tasks in them. */
export function bookTally(
  watched: InstanceWithVitals,
  tally: Tally | null,
  interval: Interval,
  settings: Settings,
): Vitals {
  const { instance, vitals } = watched;
  const { sinceMs, untilMs, isUnbroken } = interval;
  if (tally === null) return { ...vitals, work_waiting_since: null };
  const isWaiting = tally.hasWorkWaiting && instance.state === 'running' && !isHeld(instance, untilMs);
  const sample = { seconds: (untilMs - sinceMs) / 1000, completed: tally.completed };
  const waitedThroughout = isWaiting && isUnbroken && vitals.work_waiting_since !== null && sample.seconds > 0;
  const isSameWord = vitals.counted_by === tally.by;
  const work = isSameWord ? vitals.work : [];
  const completedBefore = isSameWord ? vitals.completed_at : null;
  return {
    ...vitals,
    counted_by: tally.by,
    own_counts_booked: vitals.own_counts,
    proofs_completed: vitals.proofs_completed + tally.completed,
    proofs_failed: vitals.proofs_failed + tally.failed,
    completed_at: tally.completed > 0 ? toIso(sinceMs) : completedBefore,
    attempts: addAttempts(vitals.attempts, tally, toIso(untilMs)),
    work_waiting_since: isWaiting ? (vitals.work_waiting_since ?? toIso(untilMs)) : null,
    work: waitedThroughout && isSameWord ? addWork(work, sample, judgedSeconds(watched, settings)) : work,
  };
}
