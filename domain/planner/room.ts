import { downloadUsd } from '../budget/daily-spend.js';
import { afterLaunch, type LimitUsage, pauseFor, refuseLaunch } from '../budget/guard.js';
import type { Offer } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import type { Room } from './cover.js';
import type { Candidate } from './prospects.js';

export interface Allowance extends Room {
  /** How many of the slots may be filled now. */
  launches: number;
  /** What renting the offer takes of `dph`. Under `max_usd_per_day` that includes its download. */
  dphOf(offer: Offer): number;
}

/** The guard's limits as one budget and one count, for the search. The guard itself has the last word: see `admitted`. */
export function allowanceOf(usage: LimitUsage, settings: Settings): Allowance {
  let [limitDph, perDownloadUsd] = [settings.max_dph, 0];
  for (const { hoursAhead, sunkUsd } of usage.windows) {
    const hours = Math.max(1e-6, hoursAhead + settings.drain_timeout / 3600);
    const dph = ((settings.max_usd_per_day ?? Infinity) - sunkUsd) / hours;
    if (dph < limitDph) [limitDph, perDownloadUsd] = [dph, 1 / hours];
  }
  const isClosed = settings.max_dph === 0 || pauseFor(usage, 'agent') !== null;
  const launches = isClosed ? 0 : settings.max_launches_per_hour - usage.launchesLastHour;
  return {
    dph: limitDph - usage.dph,
    slots: settings.max_instances - usage.instances,
    launches: usage.failurePause === null ? launches : Math.min(1, launches),
    dphOf: (offer) => offer.dph + perDownloadUsd * downloadUsd(offer, settings),
  };
}

/** Those of the launches that the guard lets through, in this order. */
export function admitted(launches: readonly Candidate[], usage: LimitUsage, settings: Settings): Candidate[] {
  let after = usage;
  return launches.filter(({ offer }) => {
    if (refuseLaunch(after, offer, settings, 'agent') !== null) return false;
    after = afterLaunch(after, offer, settings);
    return true;
  });
}

/** The tally once these rentals are confirmed gone. */
export function without(usage: LimitUsage, rented: readonly { offer: Offer }[]): LimitUsage {
  const dph = rented.reduce((left, { offer }) => left - offer.dph, usage.dph);
  return { ...usage, dph, instances: usage.instances - rented.length };
}
