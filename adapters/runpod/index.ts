import { DroverError } from '../../domain/errors.js';
import { type Machine, type PaceKeeper, type Provider, ProviderError } from '../../domain/market/provider.js';
import { minuteMs } from '../../domain/time.js';
import { filterProblem } from '../market/filter.js';
import { joinable } from '../market/joinable.js';
import { gapPacer, noPacing } from '../market/pacing.js';
import { createTransport } from '../market/transport.js';
import { account, charges, hasSshKey } from './account.js';
import type { Client } from './client.js';
import { checkMayDestroy, destroy, destroyMany, list, lookUp, relabel } from './machines.js';
import { machineIdIn, machineName, marketName, words } from './names.js';
import { quote, search, whyNoOffers } from './offers.js';
import { readingsOf } from './pod.js';
import { identityScript, selfDestructScript } from './pod-scripts.js';
import { RateLimits } from './rate-limits.js';
import { createRent } from './rent.js';
import { unjudgedTerms } from './terms.js';

export interface RunPodOptions {
  /** Without `/v2`. */
  origin: string;
  apiKey: string;
  /** Null drops every wait between calls and the cache of searches, for a simulator. */
  pace: PaceKeeper | null;
  /** For one request, from connecting to the reply's last byte. The wait for a turn is not included. */
  timeoutMs?: number;
  nowMs?: () => number;
}

const searchCacheMs = 2 * minuteMs;

function createClient({ origin, apiKey: typedKey, pace, timeoutMs = 30_000, nowMs = Date.now }: RunPodOptions): Client {
  const apiKey = typedKey.trim();
  if (!/^[!-~]+$/.test(apiKey)) {
    throw new DroverError('invalid', 'RUNPOD_API_KEY must be one word of plain characters. Copy it from RunPod again.');
  }
  const base = new URL(origin);
  const transport = createTransport(base, apiKey, timeoutMs);
  const limits = new RateLimits(nowMs);
  return {
    origin: base.origin,
    apiKey,
    async send(request) {
      const exchange = await transport(request);
      if (exchange.kind === 'answer') limits.note(exchange);
      return exchange;
    },
    pacer: pace === null ? noPacing : gapPacer(pace, () => limits.gapMs),
    limits,
  };
}

const cannotPark = (): Promise<never> => Promise.reject(new ProviderError('rejected', 'drover does not park pods.'));

export function createRunPod(options: RunPodOptions): Provider {
  const client = createClient(options);
  const joinLookUp = joinable<Machine | null>();
  const joinDestroy = joinable<void>();
  return {
    name: marketName,
    origin: client.origin,
    words,
    capabilities: { bids: false, parking: false, knownHosts: false, sells: 'stock' },
    selfDestructScript: selfDestructScript(client.origin),
    identityScript,
    ownsOffer: (offerId) => typeof offerId === 'string' && offerId.startsWith(`${marketName}:`),
    machineName,
    machineIdIn,
    readings: readingsOf,
    filterProblem,
    unjudgedTerms,
    account: () => account(client),
    checkMayDestroy: () => joinDestroy('', () => checkMayDestroy(client)),
    hasSshKey: () => hasSshKey(client),
    searchAllowance: async () => ({
      cacheMs: options.pace === null ? 0 : searchCacheMs,
      remainingRows: null,
      problem: client.limits.searchProblem(),
    }),
    search: (query) => search(client, query),
    whyNoOffers: (query) => whyNoOffers(client, query),
    quote: (offerId, query) => quote(client, offerId, query),
    offersOfHost: async () => [],
    rent: createRent(client),
    list: (label) => list(client, label),
    lookUp: (id, urgency) => joinLookUp(`${id} ${urgency}`, () => lookUp(client, id, urgency === 'urgent')),
    destroy: (id) => joinDestroy(id, () => destroy(client, id)),
    destroyMany: (ids) => destroyMany(client, ids),
    stop: cannotPark,
    start: cannotPark,
    relabel: (id, label) => relabel(client, id, label),
    charges: (fromMs, toMs) => charges(client, fromMs, toMs),
  };
}
