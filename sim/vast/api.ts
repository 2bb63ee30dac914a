import { type Answer, Faults, type Reply } from '../market/faults.js';
import { type FaultName, type FaultOptions, faultRule } from './faults.js';
import { Keys } from './keys.js';
import { RateLimits, SearchQuota } from './limits.js';
import type { MarketState } from './market-state.js';
import { listCharges, listSshKeys, showUser } from './routes/billing.js';
import { createInstance } from './routes/create.js';
import { destroyInstances, manageInstance, requestLogs } from './routes/instance.js';
import { listInstances, showInstance } from './routes/listing.js';
import { searchOffers } from './routes/search.js';
import { type Call, type CallKind, type Endpoint, failure, Refusal, retiredList } from './wire.js';

export interface ApiOptions {
  /** The account's key. Without it any key will do. */
  apiKey?: string;
  /** Answer 429 to calls that come faster than Vast allows. */
  rateLimits?: boolean;
  /** The offer rows that may be fetched in a UTC day. Vast allows 20,000; the default is no limit. */
  searchQuotaRows?: number;
  /** A look-up answers with a list of one machine or none, as some of Vast's own code expects. */
  showsAsList?: boolean;
}

const instanceKeyReaches: Endpoint[] = ['show', 'manage', 'destroy'];

/** Vast's API without its transport: keys, limits and faults around the routes. */
export class VastApi {
  readonly faults = new Faults<FaultName, FaultOptions>();
  readonly keys: Keys;
  private readonly counts = new Map<CallKind, number>();
  private readonly rateLimits: RateLimits | null;
  private readonly routes: Record<Endpoint, (marketState: MarketState, call: Call) => Reply>;

  constructor(
    private readonly marketState: MarketState,
    options: ApiOptions,
  ) {
    this.keys = new Keys(options.apiKey);
    const quota = options.searchQuotaRows === undefined ? null : new SearchQuota(options.searchQuotaRows);
    this.rateLimits = options.rateLimits ? new RateLimits() : null;
    this.routes = {
      search: (_, call) => searchOffers(marketState, call, quota),
      create: createInstance,
      list: listInstances,
      list_v0: () => retiredList,
      show: (_, call) => showInstance(marketState, call, options.showsAsList === true),
      destroy: destroyInstances,
      manage: manageInstance,
      logs: requestLogs,
      user: showUser,
      ssh_keys: listSshKeys,
      charges: listCharges,
    };
  }

  requests(endpoint: CallKind): number {
    return this.counts.get(endpoint) ?? 0;
  }

  answer(endpoint: Endpoint, key: string | undefined, request: Omit<Call, 'callerId'>): Answer {
    const isUnknown = request.id !== null && !this.marketState.records.rentals.some(({ id }) => id === request.id);
    const kind = endpoint === 'destroy' && isUnknown ? 'destroy_unknown' : endpoint;
    this.counts.set(kind, this.requests(kind) + 1);
    try {
      const call = { ...request, callerId: this.identify(endpoint, key, request.id) };
      this.rateLimits?.admit(endpoint, call.callerId);
      const comply = (): Reply => this.routes[endpoint](this.marketState, call);
      const fault = this.faults.strike((name) => faultRule(name).strikes(kind, call));
      if (fault === null) return comply();
      return faultRule(fault.name).answer({ call, marketState: this.marketState, options: fault.options, comply });
    } catch (error) {
      if (error instanceof Refusal) return error.reply;
      throw error;
    }
  }

  private identify(endpoint: Endpoint, key: string | undefined, id: number | null): number | null {
    if (!key) throw new Refusal(failure(403, 'auth_error', 'This action requires login.'));
    const own = this.marketState.records.rentals.find((rental) => rental.apiKey === key);
    if (!own) {
      const refusal = this.keys.refusal(key, endpoint);
      if (refusal !== null) throw new Refusal(refusal);
      return null;
    }
    if (own.id === id && instanceKeyReaches.includes(endpoint)) return own.id;
    throw new Refusal(failure(403, 'not_authorized', 'This key reaches only its own instance.'));
  }
}
