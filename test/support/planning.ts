import type { Demand } from '../../domain/demand/demand.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { Offer } from '../../domain/market/offer.js';
import type { Plan, Snapshot } from '../../domain/planner/snapshot.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { anInstance, anOffer, hoursAgo } from './rules.js';

export function aSnapshot(config: Partial<Settings>, rest: Partial<Snapshot> = {}): Snapshot {
  return { now: hoursAgo(0), config: { max_dph: 100, ...config }, instances: [], offers: [], ...rest };
}

/** An offer on a host of its own, which has the same number. */
export const offerOn = (host: number, changes: Partial<Offer> = {}): Offer =>
  anOffer({ offer_id: host, machine_id: host, ...changes });

/** Alike offers, on the hosts from 9001 up. */
export const offersOf = (count: number, changes: Partial<Offer> = {}): Offer[] =>
  Array.from({ length: count }, (_, index) => offerOn(9001 + index, changes));

export const running = (offer: Offer, bench_rate: number, changes: Partial<Instance> = {}): Instance =>
  anInstance({ offer, bench_rate, ...changes });

export function starting(offer: Offer, changes: Partial<Instance> = {}): Instance {
  const times = { launched_at: hoursAgo(0.02), state_since: hoursAgo(0.02), running_at: null };
  return anInstance({ offer, state: 'loading', bench_rate: null, ...times, ...changes });
}

/** It ran at this rate, and was stopped a day ago. */
export function past(offer: Offer, bench_rate: number, changes: Partial<Instance> = {}): Instance {
  const times = { state_since: hoursAgo(24), killed_at: hoursAgo(24), destroyed_at: hoursAgo(24) };
  return anInstance({ offer, bench_rate, state: 'killed', kill_cause: 'stopped', ...times, ...changes });
}

/** Arrivals of the last `hours`, at the tasks an hour that `rateAt` gives for each hour from now (so, negative). */
export function demandOf(hours: number, rateAt: (hour: number) => number, changes: Partial<Demand> = {}): Demand {
  const arrivals = Array.from({ length: hours * 12 }, (_, bucket) => rateAt((bucket + 0.5) / 12 - hours) / 12);
  return { source: 'test', stale: false, pending: 0, running: 0, arrivals, ...changes };
}

export const launched = ({ launch }: Plan): number[] => launch.map(({ offer_id }) => offer_id).sort((a, b) => a - b);
export const stopped = ({ stop }: Plan): string[] => stop.map(({ uuid }) => uuid).sort();
