import { failurePauses } from '../health/failures.js';
import {
  type Instance,
  isBid,
  isBilling,
  reservedDph,
  takesParkingPlace,
  wasNeverRented,
} from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import { priceOf, type Terms } from '../market/offer.js';
import type { Snapshot, Unadopted } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';
import { hourMs } from '../time.js';
import { downloadUsd, recentDownloadUsd, type SpendWindow, spendWindows } from './daily-spend.js';
import { appliesTo, type Pause } from './pauses.js';

/** What the fleet has used of its limits, and the reasons not to launch. */
export interface LimitUsage {
  dph: number;
  instances: number;
  bids: number;
  parked: number;
  launchesLastHour: number;
  shortStopsLastHour: number;
  /** May be empty without `max_usd_per_day`. */
  windows: readonly SpendWindow[];
  /** The downloads that `windows` do not hold yet. */
  addedDownloadUsd: number;
  pauses: readonly Pause[];
  includesReserve?: boolean;
}

export type FleetRecords = Pick<
  Snapshot,
  'now' | 'instances' | 'spent_24h_usd' | 'pauses' | 'failures_forgiven_at' | 'unadopted' | 'reserved'
>;

/** Every reason not to launch: the stored pauses that still hold, and those that follow from failed launches. */
function allPauses({ now, instances, pauses = [], failures_forgiven_at }: FleetRecords, settings: Settings): Pause[] {
  const nowMs = Date.parse(now);
  const stored = pauses.filter(
    ({ kind, until }) => kind !== 'failed_launches' && (until === null || Date.parse(until) > nowMs),
  );
  return [...stored, ...failurePauses(instances, settings, nowMs, failures_forgiven_at)];
}

/** What a launch is judged against: every machine that may still bill, and all that was spent. */
export function limitUsage(records: FleetRecords, settings: Settings): LimitUsage {
  const { instances, spent_24h_usd, unadopted } = records;
  const nowMs = Date.parse(records.now);
  const inLastHour = (at: string | null | undefined): boolean => at != null && nowMs - Date.parse(at) < hourMs;
  return {
    dph: instances.reduce((sum, instance) => sum + reservedDph(instance), unadopted?.dph ?? 0),
    instances: instances.filter(isBilling).length + (unadopted?.instances ?? 0),
    bids: instances.filter((each) => isBid(each) && isBilling(each)).length,
    parked: instances.filter(takesParkingPlace).length,
    launchesLastHour: instances.filter((each) => !wasNeverRented(each) && inLastHour(each.launched_at)).length,
    shortStopsLastHour: instances.filter((each) => inLastHour(each.short_stop_at)).length,
    windows: settings.max_usd_per_day === null ? [] : spendWindows(instances, settings, nowMs, spent_24h_usd),
    addedDownloadUsd: 0,
    pauses: allPauses(records, settings),
  };
}

/** What the agent's own launches are judged against: they leave the room that is kept for a rollout. */
export function agentUsage(records: FleetRecords, settings: Settings): LimitUsage {
  const usage = limitUsage(records, settings);
  const { dph = 0, instances = 0 } = records.reserved ?? {};
  return {
    ...usage,
    dph: usage.dph + dph,
    instances: usage.instances + instances,
    includesReserve: dph + instances > 0,
  };
}

/** The usage once `offer` is rented too. */
export function afterLaunch(usage: LimitUsage, offer: Terms, settings: Settings): LimitUsage {
  return {
    ...usage,
    dph: usage.dph + offer.dph,
    instances: usage.instances + 1,
    bids: usage.bids + (offer.is_bid ? 1 : 0),
    launchesLastHour: usage.launchesLastHour + 1,
    addedDownloadUsd: usage.addedDownloadUsd + downloadUsd(offer, settings),
    pauses: usage.pauses.map((pause) =>
      pause.mayProbe && appliesTo(pause, offer.market) ? { ...pause, mayProbe: false } : pause,
    ),
  };
}

/** The usage once a parked machine is started again. It has its place and its download already. */
export const afterUnpark = (usage: LimitUsage, instance: Instance): LimitUsage => ({
  ...usage,
  dph: usage.dph + priceOf(instance) - reservedDph(instance),
});

/** The usage with one machine more for the coming day, or with `sign` -1, one fewer. */
export function afterKeeping(
  usage: LimitUsage,
  instance: Instance,
  settings: Settings,
  nowMs: number,
  sign: 1 | -1 = 1,
): LimitUsage {
  return {
    ...usage,
    dph: usage.dph + sign * reservedDph(instance),
    instances: usage.instances + sign,
    bids: usage.bids + (isBid(instance) ? sign : 0),
    parked: usage.parked + (takesParkingPlace(instance) ? sign : 0),
    addedDownloadUsd: usage.addedDownloadUsd + sign * recentDownloadUsd(instance, settings, nowMs),
  };
}

/** What keeping these machines for the coming day takes. Money already spent is left out: shedding cannot undo it. */
export function keepingUsage(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  unadopted?: Unadopted,
): LimitUsage {
  const counts = {
    dph: 0,
    instances: 0,
    bids: 0,
    parked: 0,
    launchesLastHour: 0,
    shortStopsLastHour: 0,
    addedDownloadUsd: 0,
  };
  const none: LimitUsage = { ...counts, ...unadopted, windows: [{ hoursAhead: 24, sunkUsd: 0 }], pauses: [] };
  return instances.reduce((usage, each) => afterKeeping(usage, each, settings, nowMs), none);
}

export const staying = (instances: readonly Instance[]): Instance[] =>
  instances.filter(({ state }) => !isLeaving(state));

/** What shedding is judged against. Machines that are leaving count as gone. */
export const stayingUsage = (
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  unadopted?: Unadopted,
): LimitUsage => keepingUsage(staying(instances), settings, nowMs, unadopted);
