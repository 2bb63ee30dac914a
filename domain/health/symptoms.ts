import { formatDuration, formatRate } from '../format.js';
import type { Instance, Suspicion } from '../instance/instance.js';
import { isInterrupted } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import { rateIn } from '../unit.js';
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

export interface Symptom extends Suspicion {
  /** It has lasted long enough to kill for. */
  hasLasted: boolean;
  /** The queue has counted proofs of the machine since it began, and still does. */
  isOverruled: boolean;
  fatal: boolean;
}

interface Sign extends Suspicion, Pick<Symptom, 'hasLasted'> {
  /** When it began. Set for the kinds that completed proofs overrule. */
  since?: string;
  /** The machine has had no chance to do better. */
  isInDoubt?: boolean;
}

/** Below this many expected proofs, a low count is chance. */
const fewestExpectedProofs = 4;
export const missedHeartbeats = 3;
/** To be killed for failing, a machine must have failed this many of its latest attempts, and this share of them. */
const fatalFailures = { count: 10, share: 0.8 };

/** The rate that a machine is held to: its benchmark, as far as that is plausible. */
export const expectedRate = ({ instance, vitals }: InstanceWithVitals): number | null =>
  vitals.trusted_rate ?? instance.bench_rate;

/** The time in which a machine that has work completes this many proofs. */
export const secondsFor = (proofs: number, watched: InstanceWithVitals): number =>
  (proofs * 3600) / (expectedRate(watched) || Number.POSITIVE_INFINITY);

const secondsSince = (at: string, nowMs: number): number => Math.max(0, nowMs - Date.parse(at)) / 1000;

/**
 * What is wrong with a machine, the worst first. A symptom shows well before it is fatal: machines that fail together
 * cross a limit at different times, and the first to cross must not look like the only one.
 */
export function findSymptoms(watched: InstanceWithVitals, settings: Settings, nowMs: number): Symptom[] {
  const { state, parking } = watched.instance;
  // It is meant to be down and silent, and its timer bounds that.
  if (isInterrupted(state) || parking) return [];
  return [
    downtime(watched, settings, nowMs),
    silence(watched, settings, nowMs),
    gpuLoss(watched, settings, nowMs),
    crashing(watched, settings, nowMs),
    failing(watched, settings, nowMs),
    slowness(watched, settings),
  ]
    .filter((sign) => sign !== null)
    .map(({ since, isInDoubt, ...sign }) => {
      const isOverruled = since !== undefined && hasWorkedSince(since, watched, settings, nowMs);
      return { ...sign, isOverruled, fatal: sign.hasLasted && !isOverruled && !isInDoubt };
    })
    .sort((a, b) => Number(b.fatal) - Number(a.fatal) || Number(b.hasLasted) - Number(a.hasLasted));
}

function hasWorkedSince(since: string, watched: InstanceWithVitals, settings: Settings, nowMs: number): boolean {
  const { counted_by, completed_at } = watched.vitals;
  if (counted_by !== 'queue' || completed_at === null || completed_at < since) return false;
  const patience = Math.max(settings.heartbeat_timeout, secondsFor(fewestExpectedProofs, watched));
  return secondsSince(completed_at, nowMs) <= patience + Math.max(settings.demand_interval, settings.monitor_interval);
}

/** A machine whose heartbeats keep coming is alive, whatever the market shows. */
function isHeardFrom(
  { vitals, down }: Omit<InstanceWithVitals, 'instance'>,
  settings: Settings,
  nowMs: number,
): boolean {
  if (vitals.heartbeat_at === null) return false;
  const seconds = (nowMs - Date.parse(vitals.heartbeat_at)) / 1000;
  return Math.min(seconds, down?.listeningSeconds ?? seconds) <= missedHeartbeats * heartbeatSeconds(settings);
}

/** The market shows it as down, and yet it has sent a heartbeat since, and goes on doing so. */
export const contradictsMarket = ({ vitals, down }: InstanceWithVitals, settings: Settings, nowMs: number): boolean =>
  down !== undefined && isHeardSince(vitals, down.since, settings, nowMs);

export const isHeardSince = (vitals: Vitals, since: string, settings: Settings, nowMs: number): boolean =>
  vitals.heartbeat_at !== null && vitals.heartbeat_at > since && isHeardFrom({ vitals }, settings, nowMs);

/** A boot that stops never resumes. A machine that has registered may come back, so it gets `offline_grace`. */
function downtime(watched: InstanceWithVitals, settings: Settings, nowMs: number): Sign | null {
  const { instance, down } = watched;
  if (down === undefined || isHeardFrom(watched, settings, nowMs)) return null;
  const hasLasted = instance.state === 'loading' || down.seconds >= settings.offline_grace;
  return { kind: 'down', hasLasted, since: down.since, text: down.text };
}

function silence({ vitals }: InstanceWithVitals, { heartbeat_timeout }: Settings, nowMs: number): Sign | null {
  const since = vitals.heartbeat_at;
  if (since === null) return null;
  const seconds = secondsSince(since, nowMs);
  if (seconds <= heartbeat_timeout / 2) return null;
  const text = `no heartbeat for ${formatDuration(seconds)}`;
  return { kind: 'silent', hasLasted: seconds > heartbeat_timeout, since, text };
}

function gpuLoss({ vitals }: InstanceWithVitals, settings: Settings, nowMs: number): Sign | null {
  if (vitals.gpu_loss === null || settings.hardware_check === 'warn') return null;
  const { since } = vitals.gpu_loss;
  const seconds = secondsSince(since, nowMs);
  const text = `for ${formatDuration(seconds)}, ${vitals.gpu_loss.text}`;
  return { kind: 'gpu_lost', hasLasted: seconds > settings.heartbeat_timeout, since, text };
}

function crashing({ vitals }: InstanceWithVitals, { heartbeat_timeout }: Settings, nowMs: number): Sign | null {
  const since = vitals.crashing_since;
  if (since === null) return null;
  const seconds = secondsSince(since, nowMs);
  const text = `run_command has kept exiting for ${formatDuration(seconds)}`;
  return { kind: 'crashing', hasLasted: seconds > heartbeat_timeout, since, text };
}

/** It needs no waiting work, since a machine that fails every task at once keeps the queue empty. */
function failing({ vitals }: InstanceWithVitals, { heartbeat_timeout }: Settings, nowMs: number): Sign | null {
  if (vitals.attempts?.failing_since == null) return null;
  const { completed, failed, failing_since, last_failed_at } = vitals.attempts;
  const seconds = secondsSince(failing_since, nowMs);
  const share = failed / (failed + completed);
  // A machine that used to work may have met one batch of bad tasks, and no task since.
  const wasOneBurst = secondsSince(failing_since, Date.parse(last_failed_at ?? failing_since)) < heartbeat_timeout / 2;
  return {
    kind: 'failing',
    hasLasted: seconds > heartbeat_timeout && failed >= fatalFailures.count && share >= fatalFailures.share,
    isInDoubt: wasOneBurst && vitals.proofs_completed > 0,
    text: `${Math.round(share * 100)}% of its latest tasks failed (${vitals.proofs_completed} completed and ${vitals.proofs_failed} failed in all)`,
  };
}

/** The time with work waiting that a rate is judged over: `slow_window`, or longer for a machine with few proofs. */
export const judgedSeconds = (watched: InstanceWithVitals, settings: Settings): number =>
  Math.max(settings.slow_window, secondsFor(4 * fewestExpectedProofs, watched));

function slowness(watched: InstanceWithVitals, settings: Settings): Sign | null {
  const { instance, vitals } = watched;
  const expected = expectedRate(watched);
  if (instance.state !== 'running' || expected === null) return null;
  const least = expected * settings.slow_share;
  const seconds = judgedSeconds(watched, settings);
  const lately = rateOver(vitals.work, seconds / 4);
  if (lately === null || lately >= least) return null;
  const overall = rateOver(vitals.work, seconds);
  const hasLasted = overall !== null && overall < least;
  const yardstick = vitals.trusted_rate === null ? 'a benchmark of' : 'a plausible rate of';
  const pace = `${rateIn(settings.unit, hasLasted ? overall : lately)} against ${yardstick} ${formatRate(expected)}`;
  const text = `${pace}, over ${formatDuration(hasLasted ? seconds : seconds / 4)} with work waiting`;
  return { kind: 'slow', hasLasted, text };
}
