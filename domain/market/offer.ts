import { formatDph, roundedUpDph } from '../format.js';

/** Unique over all markets: Vast's number, or a market's name, a colon and its id. The rules only compare it. */
export type OfferId = number | string;

/** A physical box: its market's name, a colon, and the market's id for it. */
export type HostId = `${string}:${string}`;

/** A machine for rent. Memory and cores are the offer's share of its host. */
export interface Offer {
  market: string;
  offer_id: OfferId;
  /** The market's number for the host, which may appear in several overlapping offers. Null if it names none. */
  machine_id: number | null;
  gpu_name: string;
  num_gpus: number;
  /** For each GPU. */
  gpu_ram_gb: number;
  cpu_ram_gb: number;
  cpu_cores: number;
  /** Where `machine_id` is null, this and `reliability` are the adapter's assumptions, not the market's figures. */
  inet_down_mbps: number;
  usd_per_gb_down: number;
  reliability: number;
  /** Dollars an hour, with `disk_gb` of disk. */
  dph: number;
  /** The part of `dph` that pays for the disk. */
  disk_dph?: number;
  /** The least that it costs as a bid, disk included. Null where it cannot be bid for. */
  min_bid_dph?: number | null;
  /** The most disk that can be had. */
  max_disk_gb?: number;
  /** When the contract ends, and the market stops the machine. Null if it names no end. */
  ends_at?: string | null;
  cpu_name?: string;
  location?: string;
}

/** An offer as it is rented. For a bid, `dph` is the bid. */
export type Terms = Offer & { is_bid?: boolean };

/** What a rental bills while it runs, disk included. */
export const priceOf = ({ offer, bid_dph }: { offer: Pick<Offer, 'dph'>; bid_dph?: number | null }): number =>
  bid_dph ?? offer.dph;

export const formatPrice = (dph: number, isBid = false): string => `${isBid ? 'a bid of ' : ''}${formatDph(dph)}`;

export const termsOf = ({ offer, bid_dph }: { offer: Offer; bid_dph?: number | null | undefined }): Terms =>
  bid_dph == null ? offer : { ...offer, dph: bid_dph, is_bid: true };

/** The lowest bid that wins. Null unless that is below the on-demand price. */
export function leastBid({ min_bid_dph, dph }: Pick<Offer, 'min_bid_dph' | 'dph'>): number | null {
  const bid = min_bid_dph == null ? dph : roundedUpDph(min_bid_dph);
  return bid < dph ? bid : null;
}

export function describeGpus(offer: Pick<Offer, 'gpu_name' | 'num_gpus'>): string {
  return `${offer.num_gpus}x ${offer.gpu_name}`;
}

/** A type of machine in a place. Several can be rented, each on a host that the market picks. */
export const isStock = ({ machine_id }: Pick<Offer, 'machine_id'>): boolean => machine_id === null;

/** Until the offer's contract ends. Infinite if it has no end. */
export const msLeft = ({ ends_at }: Pick<Offer, 'ends_at'>, nowMs: number): number =>
  ends_at == null ? Number.POSITIVE_INFINITY : Date.parse(ends_at) - nowMs;

/** How long before its contract ends a machine is drained. A `drain_timeout` of days is no reason to give days up. */
export const lastDrainMs = ({ drain_timeout }: { drain_timeout: number }): number =>
  Math.min(drain_timeout, 7200) * 1000;

/** Where a market names no host, the offer stands in for one, so that a record can still be kept of it. */
export const hostId = ({ market, machine_id, offer_id }: Pick<Offer, 'market' | 'machine_id' | 'offer_id'>): HostId =>
  `${market}:${machine_id ?? String(offer_id).replace(`${market}:`, '')}`;

/** A host as people see it. */
export const hostName = (host: HostId): string => host.slice(host.indexOf(':') + 1);

/** The host as `drover ban` takes it. */
export const shownHost = ({ machine_id, offer_id }: Pick<Offer, 'machine_id' | 'offer_id'>): number | string =>
  machine_id ?? offer_id;

/** The code that ends a place such as `Texas, US`. */
export const countryCodeOf = ({ location }: Pick<Offer, 'location'>): string | undefined =>
  /(?:^|, ?)([A-Z]{2})$/.exec(location ?? '')?.[1];

export const hostMarket = (host: HostId): string => host.slice(0, host.indexOf(':'));

export function compareOfferIds(a: OfferId, b: OfferId): number {
  return typeof a === 'number' && typeof b === 'number' ? a - b : String(a).localeCompare(String(b));
}
