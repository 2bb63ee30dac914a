import { downloadUsd } from '../daily-spend.js';
import { afterLaunch, pauseFor, refuseLaunch, type Tally } from '../guard.js';
import type { Offer } from '../offer.js';
import type { Settings } from '../schemas/settings/index.js';
import type { Room } from './cover.js';
import type { Prospect } from './prospects.js';

export interface Allowance extends Room {
  /** How many of the slots may be filled now. */
  launches: number;
  /** What renting the offer takes of `dph`. Under `max_usd_per_day` that includes its download. */
  dphOf(offer: Offer): number;
}

/** The guard's limits as one budget and one count, for the search. The guard itself has the last word: see `admitted`. */
export function allowanceOf(tally: Tally, settings: Settings): Allowance {
  let [limitDph, perDownloadUsd] = [settings.max_dph, 0];
  for (const { hoursAhead, sunkUsd } of tally.windows) {
    const hours = Math.max(1e-6, hoursAhead + settings.drain_timeout / 3600);
    const dph = ((settings.max_usd_per_day ?? Infinity) - sunkUsd) / hours;
    if (dph < limitDph) [limitDph, perDownloadUsd] = [dph, 1 / hours];
  }
  const isClosed = settings.max_dph === 0 || pauseFor(tally, 'agent') !== null;
  const launches = isClosed ? 0 : settings.max_launches_per_hour - tally.launchesLastHour;
  return {
    dph: limitDph - tally.dph,
    slots: settings.max_instances - tally.instances,
    launches: tally.failurePause === null ? launches : Math.min(1, launches),
    dphOf: (offer) => offer.dph + perDownloadUsd * downloadUsd(offer, settings),
  };
}

/** Those of the launches that the guard lets through, in this order. */
export function admitted(launches: readonly Prospect[], tally: Tally, settings: Settings): Prospect[] {
  let after = tally;
  return launches.filter(({ offer }) => {
    if (refuseLaunch(after, offer, settings, 'agent') !== null) return false;
    after = afterLaunch(after, offer, settings);
    return true;
  });
}

/** The tally once these rentals are confirmed gone. */
export function without(tally: Tally, rented: readonly { offer: Offer }[]): Tally {
  const dph = rented.reduce((left, { offer }) => left - offer.dph, tally.dph);
  return { ...tally, dph, instances: tally.instances - rented.length };
}
