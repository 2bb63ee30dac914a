import type { Offer } from './offer.js';

/** A market's own fields, free of secrets. Only the predecessor's routes may read them. */
export type MarketFields = Record<string, string | number | boolean | null>;

export interface MarketOffer {
  offer: Offer;
  fields: MarketFields;
}

export interface SearchResult {
  offers: MarketOffer[];
  /** The rows that the search took from the daily quota, those filtered out afterwards included. */
  rowsUsed: number;
  /** Null when the market did not say. */
  quota: { remainingRows: number; resetsAtMs: number } | null;
}

export interface RentOrder {
  offerId: number;
  label: string;
  image: string;
  imageLogin: string | null;
  diskGb: number;
  env: Record<string, string>;
  onstart: string;
}

export type RefusalKind = 'taken' | 'no_credit' | 'bad_key' | 'invalid';

export type RentOutcome =
  | { kind: 'rented'; vastId: number }
  /** A machine exists but will not start: destroy it. */
  | { kind: 'failed_to_start'; vastId: number; reason: string }
  | { kind: 'refused'; why: RefusalKind; reason: string }
  /** Definitely not created, and worth sending again: a 429, or no connection was made. */
  | { kind: 'try_again'; reason: string }
  /** The machine may exist: look for its label before doing anything else. */
  | { kind: 'unknown'; reason: string }
  /** `mayStillSend` said no. */
  | { kind: 'unsent' };

/** A rented machine as the market shows it. */
export interface Machine {
  vastId: number;
  label: string | null;
  /** `down` is exited, stopped, offline or a boot that cannot succeed. A status that we do not know is `starting`. */
  condition: 'starting' | 'up' | 'down';
  /** The market's own words for it. Hosts write part of this. */
  status: string;
  /** What it bills, disk included. Null when the market did not say. */
  dph: number | null;
  startedAtMs: number | null;
  ssh: { host: string; port: number } | null;
  /** Null when the market did not say. */
  image: string | null;
  /** SHA-256, in hex, of its DROVER_NODE_TOKEN, so that a machine of a lost installation can keep its token. */
  nodeTokenHash: string | null;
  /** Its hardware, for adopting a machine whose offer we never saw. What the market left out is 0 or empty. */
  offer: Offer;
  fields: MarketFields;
}

export interface Charge {
  vastId: number;
  startMs: number;
  endMs: number;
  usd: number;
}

/** A call failed, so its answer is unknown. The message holds no secret. */
export class ProviderError extends Error {
  override readonly name = 'ProviderError';
  constructor(
    readonly kind: 'bad_key' | 'wrong_account' | 'throttled' | 'quota' | 'rejected' | 'unavailable',
    message: string,
    /** When to ask again, if the market said. */
    readonly retryAtMs: number | null = null,
  ) {
    super(message);
  }
}

/** A GPU market. Every call keeps the market's pace, and all but `rent` fail with a ProviderError. */
export interface Provider {
  readonly origin: string;
  account(): Promise<{ id: string; creditUsd: number | null }>;
  search(filter: string, diskGb: number): Promise<SearchResult>;
  /** One offer at today's price, or null when it cannot be rented any more. */
  quote(offerId: number, diskGb: number): Promise<MarketOffer | null>;
  /** The offers of one host, whatever the filter. */
  offersOfHost(machineId: number, diskGb: number): Promise<MarketOffer[]>;
  /** Sends at most one create. `mayStillSend` is asked after any wait for pacing, right before sending. */
  rent(order: RentOrder, mayStillSend: () => Promise<boolean>): Promise<RentOutcome>;
  /** Every machine of the account, or those with one label. A partial listing is an error. */
  list(label?: string): Promise<Machine[]>;
  /** Null only when the market clearly says that there is no such machine. An urgent look-up jumps the queue. */
  lookUp(vastId: number, urgency?: 'urgent'): Promise<Machine | null>;
  /** Resolves when the market accepts it or knows no such machine. Only `lookUp` proves it gone. */
  destroy(vastId: number): Promise<void>;
  relabel(vastId: number, label: string): Promise<void>;
  charges(fromMs: number, toMs: number): Promise<Charge[]>;
}

/** Shares a market's rate limits between processes. */
export interface PaceKeeper {
  /** Takes the endpoint's next turn and answers 0, or answers how many milliseconds away that turn is. */
  claim(endpoint: string, gapMs: number): Promise<number>;
}
