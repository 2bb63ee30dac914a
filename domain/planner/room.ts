import { downloadUsd } from '../budget/daily-spend.js';
import { refuseLaunch, refuseUnpark } from '../budget/guard.js';
import { headroom } from '../budget/limits.js';
import { isProbing } from '../budget/pauses.js';
import { afterLaunch, afterUnpark, type LimitUsage } from '../budget/usage.js';
import { type Instance, isBid, reservedDph } from '../instance/instance.js';
import type { Offer } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { type Cover, cheapestCover, type Option, type Room } from './cover.js';
import type { Candidate } from './prospects.js';
import type { FleetMember } from './situation.js';

export interface Allowance extends Room {
  /** How many of the slots may be filled now. */
  launches: number;
  bids: number;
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
    bids: room.bids,
    launches: isClosed ? 0 : Math.min(room.launches, isProbing(usage.pauses) ? 1 : Number.POSITIVE_INFINITY),
    dphOf: (offer) => offer.dph + room.dphPerDownloadUsd * downloadUsd(offer, settings),
  };
}

/** Among what a plan adds, a member of the fleet is a parked machine. */
export const isMember = (machine: Candidate): machine is FleetMember => 'instance' in machine;

export const afterAdding = (usage: LimitUsage, added: Candidate, settings: Settings): LimitUsage =>
  isMember(added) ? afterUnpark(usage, added.instance) : afterLaunch(usage, added.offer, settings);

export function mayAdd(usage: LimitUsage, added: Candidate, settings: Settings): boolean {
  const refusal = isMember(added)
    ? refuseUnpark(usage, added.instance, settings, 'agent')
    : refuseLaunch(usage, added.offer, settings, 'agent');
  return refusal === null;
}

/** Those of the launches and unparks that the guard lets through, in this order. */
export function admitted(additions: readonly Candidate[], usage: LimitUsage, settings: Settings): Candidate[] {
  let after = usage;
  return additions.filter((added) => {
    if (!mayAdd(after, added, settings)) return false;
    after = afterAdding(after, added, settings);
    return true;
  });
}

/** The usage once these rentals are confirmed gone. */
export function without(usage: LimitUsage, rented: readonly (Instance | FleetMember)[]): LimitUsage {
  const instances = rented.map((each) => ('instance' in each ? each.instance : each));
  return {
    ...usage,
    dph: instances.reduce((left, each) => left - reservedDph(each), usage.dph),
    instances: usage.instances - instances.length,
    bids: usage.bids - instances.filter(isBid).length,
  };
}

/** A cover knows only a budget and slots. If it takes too many bids, it is sought again with the best of them alone. */
export function coverWithin(
  options: readonly Option<Candidate>[],
  need: number,
  room: Room & { bids: number },
): Cover<Candidate> {
  const cover = cheapestCover(options, need, room);
  const isOpen = (item: Candidate): boolean => item.offer.is_bid === true && !isMember(item);
  const taken = cover.items.filter(isOpen);
  if (taken.length <= Math.max(0, room.bids)) return cover;
  const allowed = new Set(taken.slice(0, Math.max(0, room.bids)));
  return cheapestCover(
    options.filter(({ item }) => !isOpen(item) || allowed.has(item)),
    need,
    room,
  );
}
