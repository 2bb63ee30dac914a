import type { MachineReadings } from '../views/page-data.js';
import type { Offer, OfferId } from './offer.js';

/** A market's own fields, free of secrets. Only its adapter and the predecessor's routes may read them. */
export type MarketFields = Record<string, string | number | boolean | null>;

export interface MarketOffer {
  offer: Offer;
  fields: MarketFields;
}

export interface OfferQuery {
  /** The setting `offer_filter`, which each market translates for itself. */
  filter: string;
  diskGb: number;
}

export interface FoundOffers {
  /** Cheapest first. */
  offers: MarketOffer[];
  /** Null when these are all that pass. Otherwise sentences on which these are, and why there are no more. */
  cut: string | null;
}

export interface Quote extends MarketOffer {
  passesFilter: boolean;
}

export interface SearchAllowance {
  /** How long a search must serve before the market is asked again. */
  cacheMs: number;
  /** Null where searches are not rationed, or none has been counted. */
  remainingRows: number | null;
  /** Why the market cannot be searched for now, and until when. */
  problem: string | null;
}

export interface RentOrder {
  offerId: OfferId;
  /** For a market that picks the host itself: what the offer promised, and `offer_filter` for what no offer shows. */
  needs: Pick<Offer, 'cpu_ram_gb' | 'cpu_cores'> & { filter: string };
  /** For a bid: the price without the disk. It never changes. */
  bidDph?: number | undefined;
  label: string;
  image: string;
  imageLogin: string | null;
  diskGb: number;
  env: Record<string, string>;
  onstart: string;
  /** Asked on the open connection, right before the first byte. A stale order is not sent, and comes to `try_again`. */
  isStale?(): boolean;
}

/** `account`: the account may not rent this, as when it is over a spending limit. The reason says how to mend that. */
export type RefusalKind = 'taken' | 'no_credit' | 'bad_key' | 'account' | 'invalid';

export type RentOutcome =
  | { kind: 'rented'; id: string }
  /** A machine exists but will not start: destroy it. */
  | { kind: 'failed_to_start'; id: string; reason: string }
  | { kind: 'refused'; why: RefusalKind; reason: string }
  /** Definitely not created, and worth sending again: a 429, or no connection was made. */
  | { kind: 'try_again'; reason: string }
  /** The machine may exist: look for its label before doing anything else. */
  | { kind: 'unknown'; reason: string }
  /** `mayStillSend` said no. */
  | { kind: 'unsent' };

/** A rented machine as the market shows it. */
export interface Machine {
  id: string;
  /** What people call it, such as `C.123`. */
  name: string;
  /** The text that its renter gave it. */
  label: string | null;
  /** `down` is exited, stopped, offline or a boot that cannot succeed. A status that we do not know is `starting`. */
  condition: 'starting' | 'up' | 'down';
  /**
   * Whether it has its GPUs, on a market that can stop a machine. One that is `off` stays so, unless it is a bid. One that
   * is `queued` has stopped too, but the market means to start it.
   */
  power?: 'on' | 'stopping' | 'off' | 'queued';
  isBid?: boolean;
  /** The market's own words for it. Hosts write part of this. */
  status: string;
  /** The market's words, when it says that the image cannot be pulled. */
  imageProblem?: string;
  /** What it bills, disk included. Null when the market did not say. */
  dph: number | null;
  startedAtMs: number | null;
  /** Without `user`, it is root. */
  ssh: { host: string; port: number; user?: string } | null;
  /** Null when the market did not say. */
  image: string | null;
  /** SHA-256, in hex, of its DROVER_NODE_TOKEN, so that a machine of a lost installation can keep its token. */
  nodeTokenHash: string | null;
  /** Its hardware, for adopting a machine whose offer we never saw. What the market left out is 0 or empty. */
  offer: Offer;
  fields: MarketFields;
}

/** A start that is `refused` may have been queued, and bills when it fires. Only a stop takes it back. */
export type StartOutcome = { kind: 'accepted' } | { kind: 'refused'; reason: string };

export interface Charge {
  /** The machine's `name`. */
  machine: string;
  startMs: number;
  endMs: number;
  usd: number;
}

/** A call failed, so its answer is unknown. The message holds no secret, and for `bad_key` it ends with the remedy. */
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

/** What a market's adapter can do. The rules ask these, and never which market it is. */
export interface Capabilities {
  /** It rents interruptible machines by bid. */
  bids: boolean;
  /** It stops a machine, keeps its disk, and starts it again. */
  parking: boolean;
  /** Its offers name their host. */
  knownHosts: boolean;
  /** A single offer can be rented once. Stock is a type of machine, of which several can be rented. */
  sells: 'single_offers' | 'stock';
}

/** A market's words, for messages. */
export interface MarketWords {
  /** `Vast`. */
  title: string;
  /** Where its user adds credit and destroys machines by hand. */
  site: string;
  keyVariable: string;
  urlVariable: string;
  /** A sentence on what becomes of the machines when the credit runs out. */
  withoutCredit: string;
}

/** A GPU market under one key. Every call keeps the market's pace, and all but `rent` fail with a ProviderError. */
export interface Provider {
  readonly name: string;
  readonly origin: string;
  readonly words: MarketWords;
  readonly capabilities: Capabilities;
  /** POSIX shell that defines `destroy_self`, with which a machine ends its own rental. It holds no secret. */
  readonly selfDestructScript: string;
  /**
   * Follows it in the runner. `machine_name` prints the machine's name. `DROVER_OWN_KEY_NAME` names the variable with the
   * machine's own key, which its commands do not get. `check_own_key` tries that key harmlessly, and prints the HTTP status.
   */
  readonly identityScript: string;

  /** Whether an offer with this id would be one of this market's. */
  ownsOffer(offerId: OfferId): boolean;
  machineName(id: string): string;
  /** The id in a machine's name, or in the id as people type it. Null for any other text. */
  machineIdIn(name: string): string | null;
  readings(fields: MarketFields): MachineReadings;
  /** What is wrong with a new filter, or null. A search still takes every filter that an earlier release accepted. */
  filterProblem(filter: string): string | null;
  /** The terms of a readable filter, as typed, that this market has no figure for. Its offers pass them all. */
  unjudgedTerms(filter: string): string[];

  account(): Promise<{ id: string; creditUsd: number | null }>;
  /** Fails with `bad_key` when the key may not destroy a machine. It changes nothing. */
  checkMayDestroy(): Promise<void>;
  /** Whether a machine that is rented now can be reached by SSH. Null when the market does not say. */
  hasSshKey(): Promise<boolean | null>;
  searchAllowance(): Promise<SearchAllowance>;
  search(query: OfferQuery): Promise<FoundOffers>;
  /** For a search that found nothing: a sentence that names the term at fault. Null when the market cannot tell. */
  whyNoOffers(query: OfferQuery): Promise<string | null>;
  /** One offer at today's price, or null when it cannot be rented any more. */
  quote(offerId: OfferId, query: OfferQuery): Promise<Quote | null>;
  /** The offers of one host, cheapest first and whatever the filter. None without `knownHosts`. */
  offersOfHost(host: string, diskGb: number): Promise<MarketOffer[]>;
  /** Sends at most one create. `mayStillSend` is asked after any wait for pacing, right before sending. */
  rent(order: RentOrder, mayStillSend: () => Promise<boolean>): Promise<RentOutcome>;
  /** Every machine of the account, or those with one label. A partial listing is an error. */
  list(label?: string): Promise<Machine[]>;
  /** Null only when the market clearly says that there is no such machine. An urgent look-up jumps the queue. */
  lookUp(id: string, urgency?: 'urgent'): Promise<Machine | null>;
  /** Resolves when the market accepts it or knows no such machine. Only `lookUp` proves it gone. */
  destroy(id: string): Promise<void>;
  /** The quickest way to destroy many. It may pass over some without saying so, so look each up afterwards. */
  destroyMany(ids: readonly string[]): Promise<void>;
  /** Asks for a stop that keeps the disk. Only `lookUp` proves it stopped. It needs the capability `parking`, as does `start`. */
  stop(id: string): Promise<void>;
  start(id: string): Promise<StartOutcome>;
  /** Where that would disturb the machine, it may keep a label that names the same fleet and uuid. */
  relabel(id: string, label: string): Promise<void>;
  charges(fromMs: number, toMs: number): Promise<Charge[]>;
}

/** The calls that reach the market and fail with a ProviderError, for wrapping them all alike. */
const marketCalls = [
  'checkMayDestroy',
  'hasSshKey',
  'search',
  'whyNoOffers',
  'quote',
  'offersOfHost',
  'list',
  'lookUp',
  'destroy',
  'destroyMany',
  'stop',
  'start',
  'relabel',
  'charges',
] as const satisfies (keyof Provider)[];

/** The same market, with each of `marketCalls` made through `around`, which may send it to another `target`. */
export function wrapCalls(
  market: Provider,
  around: <T>(call: (target?: Provider) => Promise<T>) => Promise<T>,
): Provider {
  const wrapped = marketCalls.map((name) => [
    name,
    (...args: unknown[]) => around((target = market) => Reflect.apply(target[name], target, args)),
  ]);
  return { ...market, ...Object.fromEntries(wrapped) };
}

/** Shares a market's rate limits between processes. */
export interface PaceKeeper {
  /** Takes the endpoint's next turn and answers 0, or answers how many milliseconds away that turn is. */
  claim(endpoint: string, gapMs: number): Promise<number>;
}

/** One small value of an adapter's that all processes share, such as what is left of a quota. */
export interface SharedValue<T> {
  read(): Promise<T | null>;
  write(value: T): Promise<void>;
}
