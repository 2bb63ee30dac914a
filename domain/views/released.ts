import { type Pause, remedyFor } from '../budget/pauses.js';
import type { Instance } from '../instance/instance.js';
import type { State } from '../instance/lifecycle.js';
import { type HostId, hostMarket, hostName, type Offer } from '../market/offer.js';
import type { HostRate, Snapshot } from '../planner/snapshot.js';

// The API, the snapshot and the exported types were released with Vast's numbers as their ids. This file translates
// between those and the identities that the rest of drover uses. The released types hold for a fleet that rents on
// the released market alone. Another market's ids pass through the same fields as text. Likewise, a shape
// that names a state takes the states as a parameter, and is exported under its released name with the basic ones.

/** The market that a bare number, or a shape that names no market, refers to. */
export const releasedMarket = 'vast';

export interface ReleasedOffer extends Omit<Offer, 'market' | 'offer_id' | 'machine_id'> {
  market?: string;
  offer_id: number;
  machine_id: number;
}

export interface ReleasedInstance<S extends State = State>
  extends Omit<Instance, 'market' | 'market_id' | 'offer' | 'state'> {
  state: S;
  market?: string;
  market_id?: string | null;
  vast_id: number | null;
  offer: ReleasedOffer;
}

export type ReleasedHostRate = Omit<HostRate, 'host'> & { machine_id: number };

const releasedPauseKinds = ['operator', 'panic', 'mass_loss', 'failed_launches', 'refused'] as const;

export type ReleasedPause = Omit<Pause, 'kind'> & {
  kind: (typeof releasedPauseKinds)[number];
  /** What ends it, when that is not just `drover resume`. */
  remedy?: string;
  /** `drover resume` does not end it. */
  outlasts_resume?: boolean;
};

/** The released kinds are a closed list. Of those, `refused` is drover's own pause that ends with its cause. */
export function toReleasedPause(pause: Pause): ReleasedPause {
  const kind = releasedPauseKinds.find((each) => each === pause.kind);
  if (kind !== undefined) return { ...pause, kind };
  return {
    ...pause,
    kind: 'refused',
    remedy: remedyFor(pause),
    ...(pause.kind === 'unadopted' && { outlasts_resume: true }),
  };
}

export interface ReleasedSnapshot<S extends State = State>
  extends Omit<Snapshot, 'instances' | 'offers' | 'host_rates' | 'pauses'> {
  pauses?: ReleasedPause[];
  instances: ReleasedInstance<S>[];
  offers: ReleasedOffer[];
  host_rates?: ReleasedHostRate[];
}

export const releasedHostId = (machineId: number | HostId): HostId =>
  typeof machineId === 'number' ? `${releasedMarket}:${machineId}` : machineId;

/** Another market's host keeps its market's name, so that it is never taken for one of the released market's. */
export const releasedMachineId = (host: HostId): number =>
  (hostMarket(host) === releasedMarket ? Number(hostName(host)) : host) as number;

/** The key of an alert that each market has for itself. */
export const marketAlertKey = (market: string, key: string): string =>
  market === releasedMarket ? key : `${key}:${market}`;

export const releasedVastId = ({ market, market_id }: Pick<Instance, 'market' | 'market_id'>): number | null =>
  market === releasedMarket && market_id !== null ? Number(market_id) : null;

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

export const toReleasedSnapshot = ({ instances, offers, host_rates, pauses, ...rest }: Snapshot): ReleasedSnapshot => ({
  ...rest,
  ...(pauses && { pauses: pauses.map(toReleasedPause) }),
  instances: instances.map(toReleasedInstance),
  offers: offers.map(toReleasedOffer),
  ...(host_rates && { host_rates: host_rates.map(toReleasedHostRate) }),
});

type GivenOffer = Omit<Offer, 'market'> & { market?: string };

type GivenInstance = Omit<ReleasedInstance, 'offer'> & { offer: GivenOffer };

/** A snapshot from outside: one of the released shape, or one that also holds another market's ids. */
export interface GivenSnapshot extends Omit<Snapshot, 'instances' | 'offers' | 'host_rates'> {
  instances: GivenInstance[];
  offers: GivenOffer[];
  host_rates?: (Omit<HostRate, 'host'> & { machine_id: number | HostId })[];
}

const fromReleasedOffer = (offer: GivenOffer): Offer => ({ ...offer, market: offer.market ?? releasedMarket });

function fromReleasedInstance({ vast_id, ...instance }: GivenInstance): Instance {
  const offer = fromReleasedOffer(instance.offer);
  return { ...instance, offer, market: offer.market, market_id: vast_id?.toString() ?? instance.market_id ?? null };
}

export const fromReleasedSnapshot = ({ instances, offers, host_rates, ...rest }: GivenSnapshot): Snapshot => ({
  ...rest,
  instances: instances.map(fromReleasedInstance),
  offers: offers.map(fromReleasedOffer),
  ...(host_rates && {
    host_rates: host_rates.map(({ machine_id, ...rate }) => ({ host: releasedHostId(machine_id), ...rate })),
  }),
});
