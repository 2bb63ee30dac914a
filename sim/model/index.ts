import type { Offer } from '../../domain/market/offer.js';
import { drawFate, drawSpells, type Fate, type Spells, trueRate } from './fate.js';
import { drawHost, type Host, type Listing, listingsOf } from './hosts.js';
import { type MarketLaws, vastLaws } from './laws.js';
import { Random } from './random.js';

export { type Fate, type Spells, type StartingState, startingStates } from './fate.js';
export type { Host, Listing } from './hosts.js';
export { type MarketLaws, vastLaws } from './laws.js';
export { Random } from './random.js';

/** A market that follows from its seed alone. It keeps no state: who rents what is the caller's business. */
export interface MarketModel {
  hosts: readonly Host[];
  /** What can be rented, `hours` after the market opened, priced with `diskGb` of disk. */
  listings(diskGb: number, hours?: number): Listing[];
  /** Works for any offer, such as one from a saved search. */
  trueRate(offer: Offer): number;
  /** Works for any offer. `attempt` counts the earlier rentals of its host. */
  fate(offer: Offer, attempt: number, paramsGb?: number): Fate;
  spells(offer: Offer, attempt: number): Spells;
}

const priceDrift = 0.05;

export function marketModel(seed: number, changes: Partial<MarketLaws> = {}): MarketModel {
  const laws = { ...vastLaws, ...changes };
  const hosts = Array.from({ length: laws.hosts }, (_, index) => drawHost(seed, index, laws));
  const phases = hosts.map((host) => new Random(seed, 'phase', host.machineId).between());
  return {
    hosts,
    listings: (diskGb, hours = 0) =>
      hosts.flatMap((host, index) => {
        const turn = Math.floor(hours / laws.turnoverHours + (phases[index] ?? 0));
        const random = new Random(seed, 'turn', host.machineId, turn);
        return random.chance(laws.takenShare) ? [] : listingsOf(host, diskGb, random.around(1, priceDrift));
      }),
    trueRate: (offer) => trueRate(seed, offer, laws),
    fate: (offer, attempt, paramsGb = 144) => drawFate(seed, offer, attempt, paramsGb, laws),
    spells: (offer, attempt) => drawSpells(seed, offer, attempt, laws),
  };
}
