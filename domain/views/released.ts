import type { Instance } from '../instance/instance.js';
import { type HostId, hostName, type Offer } from '../market/offer.js';
import type { HostRate, Snapshot } from '../planner/snapshot.js';

// The API, the snapshot and the exported types were released with Vast's numbers as their ids. This file translates
// between those and the identities that the rest of drover uses.

/** The market that a bare number, or a shape that names no market, refers to. */
export const releasedMarket = 'vast';

export interface ReleasedOffer extends Omit<Offer, 'market' | 'offer_id' | 'machine_id'> {
  market?: string;
  offer_id: number;
  machine_id: number;
}

export interface ReleasedInstance extends Omit<Instance, 'market' | 'market_id' | 'offer'> {
  market?: string;
  market_id?: string | null;
  vast_id: number | null;
  offer: ReleasedOffer;
}

export type ReleasedHostRate = Omit<HostRate, 'host'> & { machine_id: number };

export interface ReleasedSnapshot extends Omit<Snapshot, 'instances' | 'offers' | 'host_rates'> {
  instances: ReleasedInstance[];
  offers: ReleasedOffer[];
  host_rates?: ReleasedHostRate[];
}

export const releasedHostId = (machineId: number): HostId => `${releasedMarket}:${machineId}`;
export const releasedMachineId = (host: HostId): number => Number(hostName(host));

export const releasedVastId = ({ market, market_id }: Pick<Instance, 'market' | 'market_id'>): number | null =>
  market === releasedMarket && market_id !== null ? Number(market_id) : null;

/** The released types hold for a fleet that rents on the released market alone, whose ids are all numbers. */
export const toReleasedOffer = (offer: Offer): ReleasedOffer => offer as ReleasedOffer;

export const toReleasedInstance = (instance: Instance): ReleasedInstance => ({
  ...instance,
  vast_id: releasedVastId(instance),
  offer: toReleasedOffer(instance.offer),
});

export const toReleasedHostRate = ({ host, ...rate }: HostRate): ReleasedHostRate => ({
  machine_id: releasedMachineId(host),
  ...rate,
});

export const toReleasedSnapshot = ({ instances, offers, host_rates, ...rest }: Snapshot): ReleasedSnapshot => ({
  ...rest,
  instances: instances.map(toReleasedInstance),
  offers: offers.map(toReleasedOffer),
  ...(host_rates && { host_rates: host_rates.map(toReleasedHostRate) }),
});

const fromReleasedOffer = (offer: ReleasedOffer): Offer => ({ ...offer, market: offer.market ?? releasedMarket });

function fromReleasedInstance({ vast_id, ...instance }: ReleasedInstance): Instance {
  const offer = fromReleasedOffer(instance.offer);
  return { ...instance, offer, market: offer.market, market_id: vast_id?.toString() ?? instance.market_id ?? null };
}

export const fromReleasedSnapshot = ({ instances, offers, host_rates, ...rest }: ReleasedSnapshot): Snapshot => ({
  ...rest,
  instances: instances.map(fromReleasedInstance),
  offers: offers.map(fromReleasedOffer),
  ...(host_rates && {
    host_rates: host_rates.map(({ machine_id, ...rate }) => ({ host: releasedHostId(machine_id), ...rate })),
  }),
});
