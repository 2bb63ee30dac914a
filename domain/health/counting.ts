import type { Prover } from '../demand/workload.js';
import { isHeld } from '../instance/instance.js';
import type { Plausible } from '../planner/plausible.js';
import type { Settings } from '../schemas/settings/index.js';
import { hourMs, toIso } from '../time.js';
import { expectedRate, type InstanceWithVitals, judgedSeconds } from './symptoms.js';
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

/** Whether machines that count their tasks show that all of them should. One host must not speak against many. */
export const speakForAll = (counting: number, all: number): boolean => counting >= 2 || (counting > 0 && all <= 2);

/** The tally's completed tasks. A machine whose own count since its start is implausible gets what is plausible. */
export function believedTasks(
  { instance, vitals }: InstanceWithVitals,
  tally: Tally | null,
  plausible: Plausible,
  { sinceMs, untilMs }: Interval,
): number {
  if (tally?.by !== 'machine' || tally.completed === 0) return tally?.completed ?? 0;
  const hours = Math.max(1, (untilMs - Date.parse(instance.running_at ?? instance.state_since)) / hourMs);
  const told = (vitals.proofs_completed + tally.completed) / hours;
  const rate = plausible(instance.offer, told);
  return rate < told ? Math.min(tally.completed, (rate * (untilMs - sinceMs)) / hourMs) : tally.completed;
}

/** What the fleet did in an interval, and the tasks that were waiting at its end. */
export interface FleetWork {
  completed: number;
  expectedRate: number;
  waiting: number;
  seconds: number;
}

export function tasksDue(watched: InstanceWithVitals, fleet: FleetWork): number {
  const rate = expectedRate(watched) ?? 0;
  const share = rate > 0 ? (fleet.completed * rate) / fleet.expectedRate : fleet.completed + fleet.waiting;
  return Math.max(share, Math.min(fleet.waiting, (rate * fleet.seconds) / 3600));
}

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
  // After a break in the readings the tasks may be recent, and the machine gets the benefit of that doubt.
  const earliestMs = untilMs - (settings.demand_interval + settings.monitor_interval) * 1000;
  const completedAt = toIso(isUnbroken ? sinceMs : Math.max(sinceMs, earliestMs));
  return {
    ...vitals,
    counted_by: tally.by,
    own_counts_booked: vitals.own_counts,
    proofs_completed: vitals.proofs_completed + tally.completed,
    proofs_failed: vitals.proofs_failed + tally.failed,
    completed_at: tally.completed > 0 ? completedAt : completedBefore,
    attempts: addAttempts(vitals.attempts, tally, toIso(untilMs)),
    work_waiting_since: isWaiting ? (vitals.work_waiting_since ?? toIso(untilMs)) : null,
    work: waitedThroughout && isSameWord ? addWork(work, sample, judgedSeconds(watched, settings)) : work,
  };
}
