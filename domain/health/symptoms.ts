import { formatDuration, formatRate } from '../format.js';
import { type Instance, isHeld } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import { findFleetFault, type Group } from './fleet-fault.js';
import { heartbeatSeconds, type Vitals } from './vitals.js';
import { rateOver } from './work.js';

export interface InstanceWithVitals {
  instance: Instance;
  vitals: Vitals;
  /** Set while the market shows its machine as stopped or offline. */
  down?: Downtime | undefined;
}

export interface Downtime {
  /** The market's words, such as `Vast shows it as "offline"`. */
  text: string;
  /** The first listing that showed it. */
  since: string;
  /** From that listing to the latest. */
  seconds: number;
  /** For how long drover has been able to hear heartbeats without a break. */
  listeningSeconds: number;
}

export interface Symptom {
  kind: 'down' | 'silent' | 'gpu_lost' | 'crashing' | 'slow';
  /** It has lasted long enough to kill for. */
  fatal: boolean;
  text: string;
}

/** Below this many expected proofs, a low count is chance. */
const fewestExpectedProofs = 4;
const missedHeartbeats = 3;

/**
 * What is wrong with a machine, the worst first. A symptom shows well before it is fatal: machines that fail together
 * cross a limit at different times, and the first to cross must not look like the only one.
 */
export function findSymptoms(watched: InstanceWithVitals, settings: Settings, nowMs: number): Symptom[] {
  return [
    downtime(watched, settings, nowMs),
    silence(watched, settings, nowMs),
    gpuLoss(watched, settings, nowMs),
    crashing(watched, settings, nowMs),
    slowness(watched, settings),
  ]
    .filter((symptom) => symptom !== null)
    .sort((a, b) => Number(b.fatal) - Number(a.fatal));
}

/** A machine whose heartbeats keep coming is alive, whatever the market shows. */
function isHeardFrom({ vitals, down }: InstanceWithVitals, settings: Settings, nowMs: number): boolean {
  if (vitals.heartbeat_at === null) return false;
  const seconds = (nowMs - Date.parse(vitals.heartbeat_at)) / 1000;
  return Math.min(seconds, down?.listeningSeconds ?? seconds) <= missedHeartbeats * heartbeatSeconds(settings);
}

/** The market shows it as down, and yet it has sent a heartbeat since, and goes on doing so. */
export function contradictsMarket(watched: InstanceWithVitals, settings: Settings, nowMs: number): boolean {
  const { vitals, down } = watched;
  if (down === undefined || vitals.heartbeat_at === null || vitals.heartbeat_at <= down.since) return false;
  return isHeardFrom({ ...watched, down: undefined }, settings, nowMs);
}

/** A boot that stops never resumes. A machine that has registered may come back, so it gets `offline_grace`. */
function downtime(watched: InstanceWithVitals, settings: Settings, nowMs: number): Symptom | null {
  const { instance, down } = watched;
  if (down === undefined || isHeardFrom(watched, settings, nowMs)) return null;
  return {
    kind: 'down',
    fatal: instance.state === 'loading' || down.seconds >= settings.offline_grace,
    text: down.text,
  };
}

function silence({ vitals }: InstanceWithVitals, { heartbeat_timeout }: Settings, nowMs: number): Symptom | null {
  if (vitals.heartbeat_at === null) return null;
  const seconds = (nowMs - Date.parse(vitals.heartbeat_at)) / 1000;
  if (seconds <= heartbeat_timeout / 2) return null;
  return { kind: 'silent', fatal: seconds > heartbeat_timeout, text: `no heartbeat for ${formatDuration(seconds)}` };
}

/** A worker that already holds its GPU can outlive `nvidia-smi`, so a machine whose proofs keep coming is kept. */
function gpuLoss({ instance, vitals }: InstanceWithVitals, settings: Settings, nowMs: number): Symptom | null {
  if (vitals.gpu_loss === null || settings.hardware_check === 'warn') return null;
  const seconds = Math.max(0, nowMs - Date.parse(vitals.gpu_loss.since)) / 1000;
  const lately = rateOver(vitals.work, judgedSeconds(instance.bench_rate, settings) / 4) ?? 0;
  const isWorking = lately > (instance.bench_rate ?? 0) * settings.slow_share;
  const text = `for ${formatDuration(seconds)}, ${vitals.gpu_loss.text}`;
  return { kind: 'gpu_lost', fatal: seconds > settings.heartbeat_timeout && !isWorking, text };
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
  /** Set when most of the fleet is failing at once. */
  fault: Group<Examined> | null;
}

export function examineFleet(
  watchedInstances: readonly InstanceWithVitals[],
  settings: Settings,
  nowMs: number,
  isBelieved = (_symptom: Symptom): boolean => true,
): FleetHealth {
  const examined = watchedInstances
    .filter(({ instance }) => !isLeaving(instance.state) && !isHeld(instance, nowMs))
    .map((watched) => ({ ...watched, symptoms: findSymptoms(watched, settings, nowMs).filter(isBelieved) }));
  // Machines that cannot show a symptom, such as those still starting, must not outvote the ones that do.
  const groups = [
    examined.filter(({ vitals }) => vitals.heartbeat_at !== null),
    examined.filter(({ instance, vitals }) => instance.state === 'running' && vitals.heartbeat_at !== null),
    examined.filter(
      ({ instance, vitals }) => rateOver(vitals.work, judgedSeconds(instance.bench_rate, settings) / 4) !== null,
    ),
  ];
  const isDown = ({ symptoms }: Examined): boolean => symptoms.some(({ kind }) => kind === 'down');
  const fault = findFleetFault(
    ...groups.map((group) => ({ failing: group.filter(({ symptoms }) => symptoms.length > 0), size: group.length })),
    { failing: examined.filter(isDown), size: examined.filter(({ instance }) => instance.market_id !== null).length },
  );
  return { examined, fault };
}
