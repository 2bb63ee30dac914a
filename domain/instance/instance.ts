import { type HostId, hostId, isStock, type Offer, priceOf, type Terms } from '../market/offer.js';
import { type Interruption, isPoweredOff, wasInterrupted } from './interruptions.js';
import { isLeaving, isStopped, lifecycle, type State } from './lifecycle.js';

export const killCauses = [
  'stopped',
  'manual',
  'timeout',
  'bench_failed',
  'disappeared',
  'unhealthy',
  'rent_failed',
  'budget',
] as const;
export type KillCause = (typeof killCauses)[number];

export const symptomKinds = ['down', 'silent', 'gpu_lost', 'crashing', 'failing', 'slow'] as const;

/** The worst thing that health has found wrong with a machine. */
export interface Suspicion {
  kind: (typeof symptomKinds)[number];
  text: string;
  /** The queue still counts its proofs. */
  is_working?: boolean;
}

/** drover's record of one rental. Times are RFC 3339 in UTC. */
export interface Instance {
  uuid: string;
  /** The market's name for its machine, such as `C.123`, or the uuid until that is known. */
  label: string;
  market: string;
  /** The market's id for its machine. Null until the rental is known. */
  market_id: string | null;
  state: State;
  /** As rented, but `dph` follows what the market really bills. For a bid it is the on-demand price. */
  offer: Offer;
  /** Its price as a bid, disk included. Null when it is rented on demand. */
  bid_dph?: number | null;
  interruptions?: Interruption[];
  /** It is draining, or being stopped, in order to be parked. */
  parking?: boolean;
  /** When the market last refused to start it again. */
  unpark_refused_at?: string | null;
  launched_at: string;
  state_since: string;
  running_at: string | null;
  killed_at: string | null;
  /** When a direct look-up showed the machine gone. Billing ends here. */
  destroyed_at: string | null;
  bench_rate: number | null;
  kill_reason: string | null;
  kill_cause: KillCause | null;
  /** Proofs an hour that it really completed while work was waiting. */
  observed_rate?: number | null;
  /** The estimated cost of its parameter download. */
  download_usd?: number;
  /** Set while the operator keeps it for debugging: it counts toward the budget, not toward capacity. */
  held_until?: string | null;
  /** It failed together with the rest of the fleet, so its host is not at fault. */
  blameless?: boolean;
  /** When the agent stopped it although that left less than the goal. */
  short_stop_at?: string | null;
  /** The uuid of the instance that drains once this one has proved itself. */
  replaces?: string | null;
  /** As of the monitor's last pass, or of its kill. */
  symptom?: Suspicion | null;
  /** It has reached `running`, but has yet to show that it works. */
  unproven?: boolean;
}

/** It costs money, or may: nothing has confirmed yet that its machine is gone. */
export const isBilling = (instance: Pick<Instance, 'state' | 'destroyed_at'>): boolean =>
  lifecycle[instance.state].bills === 'always' || instance.destroyed_at === null;

type Priced = Pick<Instance, 'state' | 'destroyed_at' | 'bid_dph' | 'interruptions'> & {
  offer: Pick<Offer, 'dph' | 'disk_dph'>;
};

export const isBid = ({ bid_dph }: Pick<Instance, 'bid_dph'>): boolean => bid_dph != null;

/** What it bills while it is stopped. */
export const diskDphOf = (rental: Pick<Priced, 'offer' | 'bid_dph'>): number =>
  Math.min(rental.offer.disk_dph ?? 0, priceOf(rental));

/** What an instance costs now, in dollars an hour. */
export function currentDph(instance: Priced): number {
  if (!isBilling(instance)) return 0;
  return isPoweredOff(instance) ? diskDphOf(instance) : priceOf(instance);
}

/** What it takes of the budget: its whole price, if that can begin to bill at any moment. */
export const reservedDph = (instance: Priced): number =>
  isBilling(instance) && (isBid(instance) || instance.state === 'resuming') ? priceOf(instance) : currentDph(instance);

/** What `reservedDph` counts beyond what is billed now. */
export const unbilledDph = (instances: readonly Priced[]): number =>
  instances.reduce((sum, each) => sum + reservedDph(each) - currentDph(each), 0);

/** It is parked, about to be, or may yet return to that. */
export const takesParkingPlace = (instance: Instance): boolean =>
  instance.state !== 'killed' && !isBid(instance) && (instance.parking === true || isPoweredOff(instance));

/** For a running machine: since its first arrival, or its last return. */
export const atWorkSince = (instance: Instance): string =>
  wasInterrupted(instance) ? instance.state_since : (instance.running_at ?? instance.state_since);

export const isHeld = (instance: Pick<Instance, 'held_until'>, nowMs: number): boolean =>
  instance.held_until != null && Date.parse(instance.held_until) > nowMs;

/** It counts toward capacity, now or once it has started. */
export const isServing = (instance: Pick<Instance, 'state' | 'held_until'>, nowMs: number): boolean =>
  !isLeaving(instance.state) && !isStopped(instance.state) && !isHeld(instance, nowMs);

/** Its create came to nothing, so it counts toward no limit. */
export const wasNeverRented = (instance: Instance): boolean =>
  instance.market_id === null && instance.destroyed_at !== null;

/** drover took the launch back before any create was sent, so it says nothing about the market or the host. */
export const wasWithdrawn = (instance: Instance): boolean =>
  wasNeverRented(instance) && instance.kill_cause === 'stopped';

/** An offer on a host that we rent may overlap our machine, and would share its link and its fate. */
export function occupiedHosts(instances: readonly Instance[]): Set<HostId> {
  const onKnownHosts = instances.filter((each) => isBilling(each) && !isStock(each.offer));
  return new Set(onKnownHosts.map(({ offer }) => hostId(offer)));
}

/** The fleet's own machine that a rental might displace or lose to: any on its host, if either of the two is a bid. */
export const ownRival = (instances: readonly Instance[], terms: Terms): Instance | undefined =>
  instances.find((each) => (terms.is_bid || isBid(each)) && isBilling(each) && hostId(each.offer) === hostId(terms));
