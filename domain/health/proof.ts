import type { Demand } from '../demand/demand.js';
import { formatDuration } from '../format.js';
import type { Settings } from '../schemas/settings/index.js';
import type { Examined } from './fleet-health.js';
import { type InstanceWithVitals, secondsFor } from './symptoms.js';

/** What is known of the work around a machine that has reached `running`. */
export interface WorkAround {
  /** Some machine's tasks are counted, so this one's should be. */
  isCounted: boolean;
  /** Tasks wait, or another machine has completed one since this one began. Null while the queue cannot be read. */
  hasWork: boolean | null;
}

export function workAround(
  { instance }: InstanceWithVitals,
  fleet: readonly InstanceWithVitals[],
  demand: Demand,
): WorkAround {
  const since = instance.running_at ?? instance.state_since;
  const isBusy =
    demand.pending > 0 || fleet.some(({ vitals }) => vitals.completed_at !== null && vitals.completed_at >= since);
  return { isCounted: fleet.some(({ vitals }) => vitals.counted_by !== null), hasWork: demand.stale ? null : isBusy };
}

/** `lacks` completes "It has not proved itself: …". */
export type Proof = { kind: 'proved' } | { kind: 'pending' | 'disproved'; lacks: string };

/** With this many completed tasks, a worker need only last as long as the runner takes to call it stable. */
const telling = { tasks: 3, seconds: 60 };
const tasksToWaitFor = 12;

/** Whether a running machine has shown that it works, so that another may go in its favour. */
export function judgeProof(examined: Examined, work: WorkAround, settings: Settings, nowMs: number): Proof {
  const { instance, vitals, symptoms } = examined;
  // Silence and the market's status may pass, and health ends the machine if they do not.
  const fault = symptoms.find(({ kind }) => kind !== 'silent' && kind !== 'down');
  if (fault !== undefined) return { kind: 'disproved', lacks: fault.text };
  if (symptoms[0] !== undefined) return { kind: 'pending', lacks: symptoms[0].text };
  // A machine that tells nothing of itself will not tell more after a wait.
  if (vitals.heartbeat_at === null && !work.isCounted) return { kind: 'proved' };

  const watch = Math.min(settings.probation, settings.heartbeat_timeout);
  const runningMs = Date.parse(instance.running_at ?? instance.state_since);
  const steadySinceMs = Math.max(runningMs, vitals.crashed_at === null ? 0 : Date.parse(vitals.crashed_at));
  const heardMs = vitals.heartbeat_at === null ? nowMs : Date.parse(vitals.heartbeat_at);
  const needed = vitals.proofs_completed >= telling.tasks ? Math.min(watch, telling.seconds) : watch;
  const patience = settings.heartbeat_timeout + Math.max(settings.probation, secondsFor(tasksToWaitFor, examined));
  const lacking = (lacks: string, mayGiveUp: boolean): Proof =>
    mayGiveUp && nowMs - runningMs > patience * 1000
      ? { kind: 'disproved', lacks: `after ${formatDuration((nowMs - runningMs) / 1000)}, ${lacks}` }
      : { kind: 'pending', lacks };

  const { proofs_completed: completed, proofs_failed: failed } = vitals;
  if (work.isCounted && completed <= failed && (failed > 0 || work.hasWork !== false)) {
    const unmatched = vitals.counted_by === null && vitals.match_problem !== null;
    const lacks = unmatched
      ? `its tasks cannot be counted: ${vitals.match_problem}`
      : `it has completed ${completed} and failed ${failed} of its tasks`;
    return lacking(lacks, work.hasWork !== null);
  }
  if (needed === 0 || heardMs - steadySinceMs >= needed * 1000) return { kind: 'proved' };
  return lacking(`its worker has not run for ${formatDuration(needed)} without exiting`, steadySinceMs > runningMs);
}
