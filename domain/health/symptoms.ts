import { formatDuration, formatRate } from '../format.js';
import { type Instance, isHeld } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import { isMostOfFleet } from './failures.js';
import type { Vitals } from './vitals.js';
import { rateOver } from './work.js';

export interface InstanceWithVitals {
  instance: Instance;
  vitals: Vitals;
}

export interface Symptom {
  kind: 'silent' | 'crashing' | 'slow';
  /** It has lasted long enough to kill for. */
  fatal: boolean;
  text: string;
}

/** Below this many expected proofs, a low count is chance. */
const fewestExpectedProofs = 4;

/**
 * What is wrong with a machine, the worst first. A symptom shows well before it is fatal: machines that fail together
 * cross a limit at different times, and the first to cross must not look like the only one.
 */
export function findSymptoms(watched: InstanceWithVitals, settings: Settings, nowMs: number): Symptom[] {
  return [silence(watched, settings, nowMs), crashing(watched, settings, nowMs), slowness(watched, settings)]
    .filter((symptom) => symptom !== null)
    .sort((a, b) => Number(b.fatal) - Number(a.fatal));
}

function silence({ vitals }: InstanceWithVitals, { heartbeat_timeout }: Settings, nowMs: number): Symptom | null {
  if (vitals.heartbeat_at === null) return null;
  const seconds = (nowMs - Date.parse(vitals.heartbeat_at)) / 1000;
  if (seconds <= heartbeat_timeout / 2) return null;
  return { kind: 'silent', fatal: seconds > heartbeat_timeout, text: `no heartbeat for ${formatDuration(seconds)}` };
}

function crashing({ vitals }: InstanceWithVitals, { heartbeat_timeout }: Settings, nowMs: number): Symptom | null {
  if (vitals.crashing_since === null) return null;
  const seconds = Math.max(0, nowMs - Date.parse(vitals.crashing_since)) / 1000;
  const text = `run_command has kept exiting for ${formatDuration(seconds)}`;
  return { kind: 'crashing', fatal: seconds > heartbeat_timeout, text };
}

/** The time with work waiting that a rate is judged over: `slow_window`, or longer for a machine with few proofs. */
export const judgedSeconds = (benchRate: number | null, settings: Settings): number =>
  Math.max(settings.slow_window, benchRate ? (4 * fewestExpectedProofs * 3600) / benchRate : 0);

function slowness({ instance: { bench_rate, state }, vitals }: InstanceWithVitals, settings: Settings): Symptom | null {
  if (state !== 'running' || bench_rate === null) return null;
  const least = bench_rate * settings.slow_share;
  const seconds = judgedSeconds(bench_rate, settings);
  const lately = rateOver(vitals.work, seconds / 4);
  if (lately === null || lately >= least) return null;
  const overall = rateOver(vitals.work, seconds);
  const fatal = overall !== null && overall < least;
  const pace = `${formatRate(fatal ? overall : lately)} proofs/h against a benchmark of ${formatRate(bench_rate)}`;
  return {
    kind: 'slow',
    fatal,
    text: `${pace}, over ${formatDuration(fatal ? seconds : seconds / 4)} with work waiting`,
  };
}

export interface Examined extends InstanceWithVitals {
  symptoms: Symptom[];
}

export interface FleetHealth {
  /** Every machine that health may end. */
  examined: Examined[];
  /** Set when most of the fleet is ill at once, which points at drover's side and not at the hosts. */
  epidemic: { ill: Examined[]; of: number } | null;
}

export function examineFleet(
  watchedInstances: readonly InstanceWithVitals[],
  settings: Settings,
  nowMs: number,
): FleetHealth {
  const examined = watchedInstances
    .filter(({ instance }) => !isLeaving(instance.state) && !isHeld(instance, nowMs))
    .map((watched) => ({ ...watched, symptoms: findSymptoms(watched, settings, nowMs) }));
  // Machines that cannot show a symptom, such as those still starting, must not outvote the ones that do.
  const groups = [
    examined.filter(({ vitals }) => vitals.heartbeat_at !== null),
    examined.filter(({ instance, vitals }) => instance.state === 'running' && vitals.heartbeat_at !== null),
    examined.filter(
      ({ instance, vitals }) => rateOver(vitals.work, judgedSeconds(instance.bench_rate, settings) / 4) !== null,
    ),
  ];
  const epidemic = groups
    .map((group) => ({ ill: group.filter(({ symptoms }) => symptoms.length > 0), of: group.length }))
    .find(({ ill, of }) => isMostOfFleet(ill.length, of));
  return { examined, epidemic: epidemic ?? null };
}
