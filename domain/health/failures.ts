import type { Pause } from '../budget/pauses.js';
import type { Instance, KillCause } from '../instance/instance.js';
import { isPoweredOff, poweredMs, wasInterrupted } from '../instance/interruptions.js';
import { isStarting } from '../instance/lifecycle.js';
import { type HostId, hostId, isStock, msLeft } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { dayMs, hourMs, toIso } from '../time.js';

const faults: readonly (KillCause | null)[] = ['timeout', 'bench_failed', 'disappeared', 'unhealthy', 'rent_failed'];
const longestProbeDelayMs = 12 * hourMs;
const longestShunMs = 30 * dayMs;

export const isFault = (cause: KillCause | null): boolean => faults.includes(cause);

const timeOf = (at: string | null | undefined): number => (at == null ? 0 : Date.parse(at));

/**
 * A machine was rented, and it ended by a fault rather than by a decision or with its contract. What befalls a stopped
 * machine is no fault, and neither is a timeout after an interruption, which makes a step begin again.
 */
export function hasFailed(instance: Instance): boolean {
  const { market_id, kill_cause, killed_at, offer } = instance;
  if (market_id === null || !isFault(kill_cause) || msLeft(offer, timeOf(killed_at)) <= 0) return false;
  return !isPoweredOff(instance) && !(kill_cause === 'timeout' && wasInterrupted(instance));
}

const ageMs = (instance: Instance, nowMs: number): number =>
  poweredMs(instance, timeOf(instance.running_at), instance.killed_at === null ? nowMs : timeOf(instance.killed_at));

/** A machine that ends in a fault of the whole fleet counts at any age, because the grace outlasts its probation. */
export function failedEarly(instance: Instance, probationMs: number): boolean {
  if (!hasFailed(instance)) return false;
  if (instance.kill_cause === 'unhealthy' && instance.blameless) return true;
  return instance.running_at === null || ageMs(instance, 0) < probationMs;
}

const byKill = (a: Instance, b: Instance): number => timeOf(a.killed_at) - timeOf(b.killed_at);

/** Hosts go silent, go down and vanish by themselves. That is a pattern only when it comes at about the same age. */
const symptomsOfTheWork: readonly unknown[] = ['crashing', 'failing', 'slow', 'gpu_lost'];

/**
 * How long a machine must run before it counts as sound. That is `probation`, unless machines are being bought again
 * and again only to fail alike at a greater age: then a machine must outlive that age.
 */
function probationOf(instances: readonly Instance[], settings: Settings, nowMs: number, forgivenMs: number): number {
  const usualMs = settings.probation * 1000;
  const ran = instances.filter(({ running_at }) => running_at !== null);
  const failures = ran.filter((each) => hasFailed(each) && timeOf(each.killed_at) > forgivenMs).sort(byKill);
  const wayOf = (instance: Instance | undefined): unknown => instance?.symptom?.kind ?? instance?.kill_cause;
  const way = wayOf(failures.at(-1));
  const alike = failures.filter((each) => wayOf(each) === way).slice(-Math.max(2, settings.max_failed_launches));
  const boughtAgain = alike.filter((each) => timeOf(each.launched_at) >= timeOf(alike[0]?.killed_at));
  if (alike.length < settings.max_failed_launches || boughtAgain.length === 0) return usualMs;

  const ages = alike.map((each) => ageMs(each, nowMs));
  if (!symptomsOfTheWork.includes(way) && Math.max(...ages) > 2 * Math.min(...ages)) return usualMs;
  const fatalAgeMs = Math.max(...boughtAgain.map((each) => ageMs(each, nowMs)));
  const firstMs = Math.min(...alike.map((each) => timeOf(each.running_at)));
  const survivors = ran.filter((each) => timeOf(each.running_at) >= firstMs && ageMs(each, nowMs) > fatalAgeMs);
  return survivors.filter((each) => !alike.includes(each)).length >= alike.length
    ? usualMs
    : Math.max(usualMs, 1.25 * fatalAgeMs);
}

/** The rentals that have failed since one last succeeded, oldest first. */
export function failureStreak(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  forgivenAt?: string,
): Instance[] {
  const probationMs = probationOf(instances, settings, nowMs, timeOf(forgivenAt));
  const failuresAfter = (ms: number): Instance[] =>
    instances.filter((instance) => failedEarly(instance, probationMs) && timeOf(instance.killed_at) > ms).sort(byKill);
  let provenMs = timeOf(forgivenAt);
  let arrivedMs = provenMs;
  for (const instance of instances) {
    if (instance.running_at === null || failedEarly(instance, probationMs)) continue;
    const runningMs = Date.parse(instance.running_at);
    arrivedMs = Math.max(arrivedMs, runningMs);
    const isSound = ageMs(instance, nowMs) >= probationMs && (instance.state === 'killed' || instance.symptom == null);
    if (isSound) provenMs = Math.max(provenMs, runningMs);
  }
  // Reaching `running` disproves a fault that strikes earlier. A fault that strikes later takes the whole probation.
  const sinceProven = failuresAfter(provenMs);
  const lateFailures = sinceProven.filter((instance) => instance.running_at !== null).length;
  return lateFailures * 2 > sinceProven.length ? sinceProven : failuresAfter(arrivedMs);
}

/** The pause that `max_failed_launches` calls for, if any. Each failed probe doubles the wait for the next. */
export function failurePause(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  forgivenAt?: string,
): Pause | null {
  const streak = failureStreak(instances, settings, nowMs, forgivenAt);
  const tripping = streak[settings.max_failed_launches - 1];
  const last = streak.at(-1);
  if (tripping === undefined || last === undefined) return null;
  const trippedMs = timeOf(tripping.killed_at);
  const probes = streak.filter((instance) => timeOf(instance.launched_at) > trippedMs).length;
  const probeAtMs = timeOf(last.killed_at) + Math.min(settings.probe_delay * 1000 * 2 ** probes, longestProbeDelayMs);
  const trying = instances.some(
    (instance) =>
      instance.held_until == null &&
      (isStarting(instance.state) || (instance.state === 'running' && timeOf(instance.running_at) > trippedMs)),
  );
  return {
    kind: 'failed_launches',
    reason: `${streak.length} rentals in a row failed, the last with: ${last.kill_reason}`,
    since: toIso(trippedMs),
    until: probeAtMs > nowMs ? toIso(probeAtMs) : null,
    mayProbe: probeAtMs <= nowMs && !trying,
  };
}

export const onMarket = (instances: readonly Instance[], market: string | undefined): readonly Instance[] =>
  market === undefined ? instances : instances.filter((each) => each.market === market);

/**
 * Failures on one market pause that market alone, since an image can work on one and not on another. Once a second
 * market has failed twice in the same streak, they pause all.
 */
export function failurePauses(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  forgivenAt?: string,
): Pause[] {
  const markets = new Set<string>(settings.markets);
  for (const { market } of instances) markets.add(market);
  const ofAll = failurePause(instances, settings, nowMs, forgivenAt);
  if (ofAll !== null) {
    const streak = failureStreak(instances, settings, nowMs, forgivenAt);
    const worst = Math.max(...[...markets].map((market) => onMarket(streak, market).length));
    const elsewhere = worst < settings.max_failed_launches ? 1 : Math.min(2, settings.max_failed_launches);
    if (markets.size === 1 || streak.length - worst >= elsewhere) return [ofAll];
  }
  return [...(markets.size === 1 ? [] : markets)].flatMap((market) => {
    const pause = failurePause(onMarket(instances, market), settings, nowMs, forgivenAt);
    return pause === null ? [] : { ...pause, market };
  });
}

/**
 * Where the market picks the host, the next machine is probably on another. So a type in a place counts only the
 * failures since one of its machines last did well, and not the first of them.
 */
function heldAgainstHosts(instances: readonly Instance[]): Instance[] {
  const failures = instances.filter((each) => hasFailed(each) && !each.blameless).sort(byKill);
  const arrivedMs = new Map<HostId, number>();
  for (const each of instances.filter((one) => isStock(one.offer) && !hasFailed(one))) {
    arrivedMs.set(hostId(each.offer), Math.max(arrivedMs.get(hostId(each.offer)) ?? 0, timeOf(each.running_at)));
  }
  const excused = new Set<HostId>();
  return failures.filter(({ offer, killed_at }) => {
    if (!isStock(offer)) return true;
    if (timeOf(killed_at) < (arrivedMs.get(hostId(offer)) ?? 0)) return false;
    const isRepeat = excused.has(hostId(offer));
    excused.add(hostId(offer));
    return isRepeat;
  });
}

/** Hosts to avoid, with the time in milliseconds until which. The time doubles with each failure of the host. */
export function shunnedHosts(instances: readonly Instance[], settings: Settings, nowMs: number): Map<HostId, number> {
  const records = new Map<HostId, { failures: number; lastMs: number }>();
  for (const instance of heldAgainstHosts(instances)) {
    const { failures, lastMs } = records.get(hostId(instance.offer)) ?? { failures: 0, lastMs: 0 };
    records.set(hostId(instance.offer), {
      failures: failures + 1,
      lastMs: Math.max(lastMs, timeOf(instance.killed_at)),
    });
  }
  const shunned = new Map<HostId, number>();
  for (const [host, { failures, lastMs }] of records) {
    const untilMs = lastMs + Math.min(settings.shun_time * 1000 * 2 ** (failures - 1), longestShunMs);
    if (untilMs > nowMs) shunned.set(host, untilMs);
  }
  return shunned;
}
