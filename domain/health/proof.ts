import type { Demand } from '../demand/demand.js';
import { formatDuration } from '../format.js';
import { atWorkSince } from '../instance/instance.js';
import type { Settings } from '../schemas/settings/index.js';
import { speakForAll } from './counting.js';
import type { Examined } from './fleet-health.js';
import { type InstanceWithVitals, secondsFor } from './symptoms.js';

/** What is known of the work around the machines that have reached `running`. */
export interface WorkAround {
  /** Whether this machine's tasks should be counted: they are, or those of enough others, or of the one that it replaces. */
  isCounted(watched: InstanceWithVitals): boolean;
  /** Null while the queue cannot be read. */
  isWaiting: boolean | null;
  /** When any machine last completed a task. */
  completedMs: number;
}

export function workAround(fleet: readonly InstanceWithVitals[], demand: Demand): WorkAround {
  const running = fleet.filter(({ instance }) => instance.state === 'running');
  const countedBy = (who: string): number => running.filter(({ vitals }) => vitals.counted_by === who).length;
  const isUsual = countedBy('queue') > 0 || speakForAll(countedBy('machine'), running.length);
  const counted = new Set(running.flatMap(({ instance, vitals }) => (vitals.counted_by === null ? [] : instance.uuid)));
  return {
    isCounted: ({ instance }) => isUsual || counted.has(instance.uuid) || counted.has(instance.replaces ?? ''),
    isWaiting: demand.stale ? null : demand.pending > 0,
    completedMs: Math.max(
      0,
      ...running.flatMap(({ vitals }) => (vitals.completed_at ? Date.parse(vitals.completed_at) : [])),
    ),
  };
}

/** `lacks` completes "It has not proved itself: …". */
export type Proof = { kind: 'proved' } | { kind: 'pending' | 'disproved'; lacks: string };

/** With this many completed tasks, a worker need only last as long as the runner takes to call it stable. */
const telling = { tasks: 3, seconds: 60 };
const tasksToWaitFor = 12;
/** Where work is scarce, a sound machine may well get none of fewer tasks than this. */
const tasksToMiss = 4;

export const hasMissedTasks = ({ vitals }: InstanceWithVitals): boolean =>
  vitals.proofs_completed === 0 && vitals.tasks_due >= tasksToMiss;

function describeTasks({ vitals }: InstanceWithVitals): string {
  const { counted_by, match_problem, proofs_completed: completed, proofs_failed: failed } = vitals;
  if (counted_by !== null) return `it has completed ${completed} and failed ${failed} of its tasks`;
  return match_problem === null
    ? 'its worker has told of no task in $DROVER_TASKS, although other workers do'
    : `its tasks cannot be counted: ${match_problem}`;
}

/** Whether a running machine has shown that it works, so that another may go in its favour. */
export function judgeProof(examined: Examined, work: WorkAround, settings: Settings, nowMs: number): Proof {
  const { instance, vitals, symptoms } = examined;
  // Silence and the market's status may pass, and health ends the machine if they do not.
  const fault = symptoms.find(({ kind }) => kind !== 'silent' && kind !== 'down');
  if (fault !== undefined) return { kind: 'disproved', lacks: fault.text };
  if (symptoms[0] !== undefined) return { kind: 'pending', lacks: symptoms[0].text };
  // A machine that tells nothing of itself will not tell more after a wait.
  const isCounted = work.isCounted(examined);
  if (vitals.heartbeat_at === null && !isCounted) return { kind: 'proved' };

  const watch = Math.min(settings.probation, settings.heartbeat_timeout);
  const runningMs = Date.parse(atWorkSince(instance));
  const steadySinceMs = Math.max(runningMs, vitals.crashed_at === null ? 0 : Date.parse(vitals.crashed_at));
  const heardMs = vitals.heartbeat_at === null ? nowMs : Date.parse(vitals.heartbeat_at);
  const needed = vitals.proofs_completed >= telling.tasks ? Math.min(watch, telling.seconds) : watch;
  const patience = settings.heartbeat_timeout + Math.max(settings.probation, secondsFor(tasksToWaitFor, examined));
  const lacking = (lacks: string, mayGiveUp: boolean): Proof =>
    mayGiveUp && nowMs - runningMs > patience * 1000
      ? { kind: 'disproved', lacks: `after ${formatDuration((nowMs - runningMs) / 1000)}, ${lacks}` }
      : { kind: 'pending', lacks };

  const hadItsChance = vitals.proofs_failed > 0 || hasMissedTasks(examined);
  const mayGetWork = work.isWaiting !== false || work.completedMs >= nowMs - patience * 1000;
  if (isCounted && vitals.proofs_completed <= vitals.proofs_failed && (hadItsChance || mayGetWork)) {
    return lacking(describeTasks(examined), hadItsChance && work.isWaiting !== null);
  }
  if (needed === 0 || heardMs - steadySinceMs >= needed * 1000) return { kind: 'proved' };
  return lacking(`its worker has not run for ${formatDuration(needed)} without exiting`, steadySinceMs > runningMs);
}
