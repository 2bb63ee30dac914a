import type { Pause } from '../budget/pauses.js';
import type { Instance, KillCause } from '../instance/instance.js';
import { isStarting } from '../instance/lifecycle.js';
import { type HostId, hostId } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { dayMs, hourMs, toIso } from '../time.js';

const faults: readonly (KillCause | null)[] = ['timeout', 'bench_failed', 'disappeared', 'unhealthy', 'rent_failed'];
const longestProbeDelayMs = 12 * hourMs;
const longestShunMs = 30 * dayMs;

const timeOf = (at: string | null | undefined): number => (at == null ? 0 : Date.parse(at));

/** A machine was rented, and it ended by a fault rather than by a decision. */
export const hasFailed = (instance: Instance): boolean =>
  instance.market_id !== null && faults.includes(instance.kill_cause);

/** A machine that ends in a fault of the whole fleet counts at any age, because the grace outlasts its probation. */
export function failedEarly(instance: Instance, settings: Settings): boolean {
  if (!hasFailed(instance)) return false;
  if (instance.kill_cause === 'unhealthy' && instance.blameless) return true;
  return (
    instance.running_at === null || timeOf(instance.killed_at) - timeOf(instance.running_at) < settings.probation * 1000
  );
}

/** The rentals that died young since one last succeeded, oldest first. */
export function failureStreak(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  forgivenAt?: string,
): Instance[] {
  const failuresAfter = (ms: number): Instance[] =>
    instances
      .filter((instance) => failedEarly(instance, settings) && timeOf(instance.killed_at) > ms)
      .sort((a, b) => timeOf(a.killed_at) - timeOf(b.killed_at));
  let provenMs = timeOf(forgivenAt);
  let arrivedMs = provenMs;
  for (const instance of instances) {
    if (instance.running_at === null || failedEarly(instance, settings)) continue;
    const runningMs = Date.parse(instance.running_at);
    arrivedMs = Math.max(arrivedMs, runningMs);
    if (nowMs - runningMs >= settings.probation * 1000) provenMs = Math.max(provenMs, runningMs);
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

/** Hosts to avoid, with the time in milliseconds until which. The time doubles with each failure of the host. */
export function shunnedHosts(instances: readonly Instance[], settings: Settings, nowMs: number): Map<HostId, number> {
  const records = new Map<HostId, { failures: number; lastMs: number }>();
  for (const instance of instances) {
    if (!hasFailed(instance) || instance.blameless) continue;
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
