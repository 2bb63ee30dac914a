import { formatDph, formatUsd, plural } from '../format.js';
import { type FailurePause, failurePause } from '../health/failures.js';
import { isBilling, wasNeverRented } from '../instance/instance.js';
import type { Offer } from '../market/offer.js';
import type { Snapshot } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';
import { hourMs } from '../time.js';
import { downloadUsd, peakDailyUsd, type SpendWindow, spendWindows } from './daily-spend.js';
import { freezesFleet, type Pause } from './pause.js';

/** What the fleet has used of its limits. */
export interface LimitUsage {
  dph: number;
  instances: number;
  launchesLastHour: number;
  shortStopsLastHour: number;
  /** Empty without `max_usd_per_day`. */
  windows: readonly SpendWindow[];
  /** Downloads of the launches added by `afterLaunch`. */
  addedDownloadUsd: number;
  pauses: readonly Pause[];
  failurePause: FailurePause | null;
}

export type FleetRecords = Pick<Snapshot, 'now' | 'instances' | 'spent_24h_usd' | 'pauses' | 'failures_forgiven_at'>;

/** Who wants a launch: the agent, the operator, or the operator for a machine that is held for debugging. */
export type Launcher = 'agent' | 'operator' | 'debugger';

export interface Refusal {
  limit: 'pause' | 'max_dph' | 'max_usd_per_day' | 'max_instances' | 'max_launches_per_hour' | 'max_stops_per_hour';
  /** What is wrong, to follow "Cannot launch offer 1: ". */
  reason: string;
  /** What the operator can do about it. */
  remedy: string;
}

/** Sums of prices carry rounding errors far below a cent. */
export const exceeds = (usd: number, limitUsd: number): boolean => usd > limitUsd + 1e-9;

export function limitUsage(records: FleetRecords, settings: Settings): LimitUsage {
  const nowMs = Date.parse(records.now);
  const inLastHour = (at: string | null | undefined): boolean => at != null && nowMs - Date.parse(at) < hourMs;
  const billing = records.instances.filter(isBilling);
  return {
    dph: billing.reduce((sum, instance) => sum + instance.offer.dph, 0),
    instances: billing.length,
    launchesLastHour: records.instances.filter((each) => !wasNeverRented(each) && inLastHour(each.launched_at)).length,
    shortStopsLastHour: records.instances.filter((each) => inLastHour(each.short_stop_at)).length,
    windows:
      settings.max_usd_per_day === null ? [] : spendWindows(records.instances, settings, nowMs, records.spent_24h_usd),
    addedDownloadUsd: 0,
    pauses: (records.pauses ?? []).filter((pause) => pause.until === null || Date.parse(pause.until) > nowMs),
    failurePause: failurePause(records.instances, settings, nowMs, records.failures_forgiven_at),
  };
}

/** The tally once `offer` is rented too, for checking several launches in a row. */
export function afterLaunch(usage: LimitUsage, offer: Offer, settings: Settings): LimitUsage {
  return {
    ...usage,
    dph: usage.dph + offer.dph,
    instances: usage.instances + 1,
    launchesLastHour: usage.launchesLastHour + 1,
    addedDownloadUsd: usage.addedDownloadUsd + downloadUsd(offer, settings),
    failurePause: usage.failurePause && { ...usage.failurePause, mayProbe: false },
  };
}

function overLimit(limit: Refusal['limit'], reason: string, enough: number): Refusal {
  return { limit, reason, remedy: `Raise it with: drover config set ${limit}=${Math.ceil(enough)}` };
}

function paused(pause: Pause): Refusal {
  const until = pause.until === null ? '' : ` until ${pause.until}`;
  return { limit: 'pause', reason: `drover is paused${until} (${pause.reason})`, remedy: 'End it with: drover resume' };
}

/** The pause that holds back this launcher. Backing off from a refusing market only restrains the agent. */
export function pauseFor(usage: LimitUsage, launcher: Launcher): Pause | null {
  const pause = usage.pauses.find((each) => freezesFleet(each) || launcher === 'agent');
  if (pause !== undefined) return pause;
  return usage.failurePause?.mayProbe === false && launcher !== 'debugger' ? usage.failurePause : null;
}

/** The one rule for spending money. Null means that the launch may go. */
export function refuseLaunch(usage: LimitUsage, offer: Offer, settings: Settings, launcher: Launcher): Refusal | null {
  const pause = pauseFor(usage, launcher);
  if (pause !== null) return paused(pause);

  const dph = usage.dph + offer.dph;
  const price = formatDph(offer.dph);
  if (settings.max_dph === 0 || exceeds(dph, settings.max_dph)) {
    const reason = `${price} would bring the fleet to ${formatDph(dph)}, over max_dph ${formatUsd(settings.max_dph)}`;
    return overLimit('max_dph', reason, dph);
  }
  if (usage.instances >= settings.max_instances) {
    const reason = `the fleet has ${plural(usage.instances, 'machine')}, and max_instances is ${settings.max_instances}`;
    return overLimit('max_instances', reason, usage.instances + 1);
  }
  if (usage.launchesLastHour >= settings.max_launches_per_hour) {
    const rented = plural(usage.launchesLastHour, 'rental');
    const reason = `the last hour saw ${rented}, and max_launches_per_hour is ${settings.max_launches_per_hour}`;
    return overLimit('max_launches_per_hour', reason, usage.launchesLastHour + 1);
  }
  if (settings.max_usd_per_day === null) return null;
  const peakUsd = peakDailyUsd(usage.windows, dph, usage.addedDownloadUsd + downloadUsd(offer, settings), settings);
  if (!exceeds(peakUsd, settings.max_usd_per_day)) return null;
  const limit = formatUsd(settings.max_usd_per_day);
  const reason = `${price} would bring the spend of 24 hours to ${formatUsd(peakUsd)}, over max_usd_per_day ${limit}`;
  return overLimit('max_usd_per_day', reason, peakUsd);
}

/**
 * The rule for the agent's stops. A stop is short when it leaves less than the goal: in running capacity when the
 * machine is running, in projected capacity otherwise.
 */
export function refuseStop(usage: LimitUsage, isShort: boolean, settings: Settings): Refusal | null {
  const pause = usage.pauses.find(freezesFleet);
  if (pause !== undefined) return paused(pause);
  if (!isShort || usage.shortStopsLastHour < settings.max_stops_per_hour) return null;
  const reason = `it would leave less than the goal, and max_stops_per_hour (${settings.max_stops_per_hour}) is used up`;
  return overLimit('max_stops_per_hour', reason, usage.shortStopsLastHour + 1);
}

/** The benchmark that a machine at this price must reach. */
export function passMark(dph: number, settings: Settings): number {
  return Math.max(settings.min_rate, settings.max_usd_per_proof === null ? 0 : dph / settings.max_usd_per_proof);
}
