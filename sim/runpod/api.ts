import { type Answer, Faults, type Reply } from '../market/faults.js';
import { type FaultName, type FaultOptions, faultRule } from './faults.js';
import { type CallLimits, RateLimits, runPodCallLimits } from './limits.js';
import type { MarketState } from './market-state.js';
import { listCharges, listSshKeys, showAccount, showBalance, showLimits } from './routes/billing.js';
import { listDataCenters, showGpuTypes } from './routes/catalog.js';
import { createPod } from './routes/create.js';
import { actOnPod, destroyPod, listPods, renamePod, showPod } from './routes/pods.js';
import { createRegistry, deleteRegistry, listRegistries } from './routes/registries.js';
import { badKey, type Call, type CallKind, type Endpoint, noSuchPod, problem, Refusal } from './wire.js';

export interface ApiOptions {
  /** The account's key. Without it any key will do. */
  apiKey?: string;
  /** Answer 429 beyond RunPod's limits, or beyond these, and send their headers. */
  rateLimits?: boolean | Partial<CallLimits>;
}

/** `cannot_destroy` may still rent, which is the worst case of a key with too few scopes. */
export type KeyState = 'valid' | 'deleted' | 'expired' | 'cannot_destroy' | 'cannot_read_billing';

const lacks = (scope: string): Reply => problem(403, `this API key does not grant ${scope}`);

const keyRefusals: Record<KeyState, (endpoint: Endpoint) => Reply | null> = {
  valid: () => null,
  deleted: () => badKey,
  // No source has the words for an expired key, so they do not give it away.
  expired: () => badKey,
  cannot_destroy: (endpoint) => (endpoint === 'destroy' || endpoint === 'action' ? lacks('pods:write') : null),
  cannot_read_billing: (endpoint) => (endpoint === 'balance' || endpoint === 'charges' ? lacks('billing:read') : null),
};

const routes: Record<Endpoint, (marketState: MarketState, call: Call) => Reply> = {
  search: showGpuTypes,
  data_centers: listDataCenters,
  create: createPod,
  list: listPods,
  show: showPod,
  destroy: destroyPod,
  update: renamePod,
  action: actOnPod,
  list_registries: listRegistries,
  create_registry: createRegistry,
  delete_registry: deleteRegistry,
  account: showAccount,
  limits: showLimits,
  ssh_keys: listSshKeys,
  balance: showBalance,
  charges: listCharges,
};

const podKeyReaches: Endpoint[] = ['show', 'action', 'destroy'];

/** RunPod's API without its transport: keys, limits and faults around the routes. */
export class RunPodApi {
  readonly faults = new Faults<FaultName, FaultOptions>();
  readonly keys = new Map<string, KeyState>();
  private readonly counts = new Map<CallKind, number>();
  private readonly rateLimits: RateLimits | null;

  constructor(
    private readonly marketState: MarketState,
    private readonly options: ApiOptions,
  ) {
    const { rateLimits } = options;
    this.rateLimits = rateLimits
      ? new RateLimits({ ...runPodCallLimits, ...(rateLimits !== true && rateLimits) })
      : null;
  }

  requests(kind: CallKind): number {
    return this.counts.get(kind) ?? 0;
  }

  answer(endpoint: Endpoint, key: string | undefined, request: Omit<Call, 'callerId'>): Answer {
    const answer = this.serve(endpoint, key, request);
    return typeof answer === 'string'
      ? answer
      : { ...answer, headers: { ...this.rateLimits?.headers(), ...answer.headers } };
  }

  private serve(endpoint: Endpoint, key: string | undefined, request: Omit<Call, 'callerId'>): Answer {
    const { marketState } = this;
    const kind = endpoint === 'destroy' && !marketState.find(request.id) ? 'destroy_unknown' : endpoint;
    this.counts.set(kind, this.requests(kind) + 1);
    marketState.settle();
    try {
      const call = { ...request, callerId: this.identify(endpoint, key, request.id) };
      this.rateLimits?.admit();
      const comply = (): Reply => routes[endpoint](marketState, call);
      const fault = this.faults.strike((name) => faultRule(name).strikes(kind, call));
      return fault ? faultRule(fault.name).answer({ marketState, options: fault.options, comply }) : comply();
    } catch (error) {
      if (error instanceof Refusal) return error.reply;
      throw error;
    }
  }

  private identify(endpoint: Endpoint, key: string | undefined, id: string | null): string | null {
    if (!key) throw new Refusal(problem(401, 'missing bearer token'));
    const own = this.marketState.records.rentals.find((rental) => rental.apiKey === key);
    if (own) {
      if (!podKeyReaches.includes(endpoint)) throw new Refusal(problem(403, 'this API key reaches only its own pod'));
      if (own.id !== id) throw new Refusal(noSuchPod);
      return own.id;
    }
    const isAccepted = key === (this.options.apiKey ?? key);
    const refusal = keyRefusals[this.keys.get(key) ?? (isAccepted ? 'valid' : 'deleted')](endpoint);
    if (refusal !== null) throw new Refusal(refusal);
    return null;
  }
}
