import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import type { Offer } from '../../domain/market/offer.js';
import type { Snapshot } from '../../domain/planner/snapshot.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Fate, Spells } from '../model/index.js';

/** Virtual time moves in ticks of 5 minutes, the default `agent_interval`. */
export const tickMs = arrivalBucketSeconds * 1000;
export const ticksPerHour = 3_600_000 / tickMs;
export const weekTicks = 7 * 24 * ticksPerHour;

export interface BacktestMarket {
  /** What a search returns at this hour, leaving out the hosts that the fleet occupies. */
  search(hour: number, occupied: ReadonlySet<Offer['machine_id']>): Offer[];
  fate(offer: Offer, attempt: number): Fate;
  spells(offer: Offer, attempt: number): Spells;
}

export interface Workload {
  /** Tasks that arrived in each tick before the first. */
  history: readonly number[];
  arrivals: readonly number[];
  /** The true rate behind each tick's arrivals, in tasks an hour. */
  rates: readonly number[];
}

/** One scenario under one seed. */
export interface Trial {
  ticks: number;
  settings: Settings;
  /** `target_proofs_hr` at each tick. */
  targetAt(tick: number): number;
  /** Null when the target itself is the work to be done. */
  workload: Workload | null;
  market: BacktestMarket;
}

export interface Scenario {
  name: string;
  market: string;
  description: string;
  trial(seed: number): Trial;
}

export interface Orders {
  launch: readonly (Pick<Offer, 'offer_id'> & { bid_dph?: number })[];
  stop: readonly { uuid: string }[];
  park?: Orders['stop'];
  unpark?: Orders['stop'];
}

/** Is asked once a tick, and may remember earlier ones. */
export type Decide = (snapshot: Snapshot & { config: Settings }, tick: number) => Orders;

export interface Policy {
  name: string;
  role: 'planner' | 'rival' | 'clairvoyant';
  /** Only the clairvoyant may look at the trial. */
  start(trial: Trial): Decide;
}
