import { diskDphOf, type Instance, wasNeverRented } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import { type Offer, priceOf } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { dayMs, hourMs } from '../time.js';

/** The 24 hours that end `hoursAhead` from now, and what has been spent or committed inside them already. */
export interface SpendWindow {
  hoursAhead: number;
  sunkUsd: number;
}

export const downloadUsd = (offer: Offer, settings: Settings): number => offer.usd_per_gb_down * settings.params_gb;

export function instanceDownloadUsd(instance: Instance, settings: Settings): number {
  return wasNeverRented(instance) ? 0 : (instance.download_usd ?? downloadUsd(instance.offer, settings));
}

/** A machine's download counts toward the limit on its first day. */
export const recentDownloadUsd = (instance: Instance, settings: Settings, nowMs: number): number =>
  nowMs - Date.parse(instance.launched_at) < dayMs ? instanceDownloadUsd(instance, settings) : 0;

/**
 * The windows in which spend can peak if the fleet stays as it is. Past spend is piecewise linear, so these are the
 * windows that begin at a launch, a stop, a start, a destruction or a download. What `spent24hUsd` has beyond the instances' own costs
 * is of unknown age, and counts as spent just now.
 */
export function spendWindows(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  spent24hUsd = 0,
): SpendWindow[] {
  const changes = [{ agoMs: dayMs, dph: 0, usd: 0 }];
  let comingUsd = 0;
  const agoMs = (at: string | null): number => (at === null ? 0 : Math.max(0, nowMs - Date.parse(at)));
  for (const instance of instances) {
    if (wasNeverRented(instance) || agoMs(instance.destroyed_at) >= dayMs) continue;
    const dph = priceOf(instance);
    changes.push({ agoMs: agoMs(instance.destroyed_at), dph, usd: 0 });
    changes.push({ agoMs: agoMs(instance.launched_at), dph: -dph, usd: 0 });
    const gpuDph = dph - diskDphOf(instance);
    for (const { at, resumed_at } of instance.interruptions ?? []) {
      changes.push({ agoMs: agoMs(resumed_at ?? instance.destroyed_at), dph: -gpuDph, usd: 0 });
      changes.push({ agoMs: agoMs(at), dph: gpuDph, usd: 0 });
    }
    const usd = instanceDownloadUsd(instance, settings);
    if (!isLeaving(instance.state) && instance.running_at === null) comingUsd += usd;
    else changes.push({ agoMs: agoMs(instance.running_at ?? instance.killed_at), dph: 0, usd });
  }

  // The coming day bears the downloads that shedding counts, so that no launch is admitted only to be shed.
  const staying = instances.filter(({ state }) => !isLeaving(state));
  const keptUsd = staying.reduce((sum, each) => sum + recentDownloadUsd(each, settings, nowMs), 0);
  const windows = [{ hoursAhead: 24, sunkUsd: keptUsd }];
  let [sunkUsd, dph, reachedMs] = [comingUsd, 0, 0];
  for (const change of changes.filter((each) => each.agoMs <= dayMs).sort((a, b) => a.agoMs - b.agoMs)) {
    sunkUsd += (dph * (change.agoMs - reachedMs)) / hourMs + change.usd;
    dph += change.dph;
    reachedMs = change.agoMs;
    windows.push({ hoursAhead: (dayMs - reachedMs) / hourMs, sunkUsd });
  }
  const unexplainedUsd = Math.max(0, spent24hUsd - sunkUsd);
  return windows.map((window) => ({ ...window, sunkUsd: window.sunkUsd + unexplainedUsd }));
}

/** The hours that a fleet bills in a window if it runs on, and must drain at the end. */
export const billedHours = ({ hoursAhead }: SpendWindow, settings: Settings): number =>
  hoursAhead + settings.drain_timeout / 3600;

/** The most that any 24 hours will hold if a fleet of `dph` runs on and pays `extraUsd` now. */
export function peakDailyUsd(
  windows: readonly SpendWindow[],
  dph: number,
  extraUsd: number,
  settings: Settings,
): number {
  let peak = 0;
  for (const window of windows) peak = Math.max(peak, window.sunkUsd + dph * billedHours(window, settings));
  return peak + extraUsd;
}
