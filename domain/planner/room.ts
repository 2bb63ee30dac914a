import { downloadUsd } from '../budget/daily-spend.js';
import { refuseLaunch } from '../budget/guard.js';
import { headroom } from '../budget/limits.js';
import { isProbing } from '../budget/pauses.js';
import { afterLaunch, type LimitUsage } from '../budget/usage.js';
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

/** The limits' headroom as one budget and one count, for the search. The guard itself has the last word: see `admitted`. */
export function allowanceOf(usage: LimitUsage, settings: Settings): Allowance {
  const room = headroom(usage, settings);
  const isClosed =
    settings.max_dph === 0 || usage.pauses.some((pause) => pause.market === undefined && !pause.mayProbe);
  return {
    dph: room.dph,
    slots: room.machines,
    launches: isClosed ? 0 : Math.min(room.launches, isProbing(usage.pauses) ? 1 : Number.POSITIVE_INFINITY),
    dphOf: (offer) => offer.dph + room.dphPerDownloadUsd * downloadUsd(offer, settings),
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

/** The usage once these rentals are confirmed gone. */
export function without(usage: LimitUsage, rented: readonly { offer: Offer }[]): LimitUsage {
  const dph = rented.reduce((left, { offer }) => left - offer.dph, usage.dph);
  return { ...usage, dph, instances: usage.instances - rented.length };
}
