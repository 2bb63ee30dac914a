import { DroverError } from '../../domain/errors.js';
import type { Machine, PaceKeeper, Provider, SharedValue } from '../../domain/market/provider.js';
import { account, hasSshKey } from './account.js';
import { charges } from './charges.js';
import type { Client } from './client.js';
import { filterProblem } from './filter.js';
import { checkMayDestroy, destroy, destroyMany, list, lookUp, relabel } from './machines.js';
import { machineIdIn, machineName, marketName, words } from './names.js';
import { whyNoOffers } from './no-offers.js';
import { offersOfHost, quote, search } from './offers.js';
import { createPacer, noPacing } from './pacing.js';
import { readingsOf } from './readings.js';
import { rent } from './rent.js';
import { localCount, type QuotaCount, SearchQuota } from './search-quota.js';
import { ownKeyScript, selfDestructScript } from './self-destruct.js';
import { createTransport } from './transport.js';

export { localPace } from './pacing.js';

export interface VastOptions {
  origin: string;
  apiKey: string;
  /** Null drops every wait between calls, for a simulator. */
  pace: PaceKeeper | null;
  /** For one request, from connecting to the reply's last byte. The wait for a turn is not included. */
  timeoutMs?: number;
  /** Where the processes of a fleet count the search quota together. */
  quota?: SharedValue<QuotaCount>;
  nowMs?: () => number;
}

/** Lets a call join the same call already under way, so that retries cannot lengthen the queue that they wait in. */
function joinable<T>(): (key: string, start: () => Promise<T>) => Promise<T> {
  const underWay = new Map<string, Promise<T>>();
  return (key, start) => {
    const call = underWay.get(key) ?? start().finally(() => underWay.delete(key));
    underWay.set(key, call);
    return call;
  };
}

export function createVast(options: VastOptions): Provider {
  const apiKey = options.apiKey.trim();
  if (!/^[!-~]+$/.test(apiKey)) {
    throw new DroverError('invalid', 'VAST_API_KEY must be one word of plain characters. Copy it from Vast again.');
  }
  const base = new URL(options.origin);
  const client: Client = {
    origin: base.origin,
    apiKey,
    send: createTransport(base, apiKey, options.timeoutMs ?? 30_000),
    pacer: options.pace === null ? noPacing : createPacer(options.pace),
    quota: new SearchQuota(options.quota ?? localCount(), options.pace !== null, options.nowMs ?? Date.now),
  };
  const joinLookUp = joinable<Machine | null>();
  const joinDestroy = joinable<void>();
  return {
    name: marketName,
    origin: client.origin,
    words,
    capabilities: { bids: false, parking: false, knownHosts: true, sells: 'single_offers' },
    selfDestructScript: selfDestructScript(client.origin),
    ownKeyScript,
    ownsOffer: (offerId) => typeof offerId === 'number',
    machineName,
    machineIdIn,
    readings: readingsOf,
    filterProblem,
    account: () => account(client),
    checkMayDestroy: () => joinDestroy('none', () => checkMayDestroy(client)),
    hasSshKey: () => hasSshKey(client),
    searchAllowance: () => client.quota.allowance(),
    search: (query) => search(client, query),
    whyNoOffers: (query) => whyNoOffers(client, query),
    quote: (offerId, query) => quote(client, Number(offerId), query),
    offersOfHost: (host, diskGb) => offersOfHost(client, Number(host), diskGb),
    rent: (order, mayStillSend) => rent(client, order, mayStillSend),
    list: (label) => list(client, label),
    lookUp: (id, urgency) => joinLookUp(`${id} ${urgency}`, () => lookUp(client, Number(id), urgency === 'urgent')),
    destroy: (id) => joinDestroy(id, () => destroy(client, Number(id))),
    destroyMany: (ids) => destroyMany(client, ids.map(Number)),
    relabel: (id, label) => relabel(client, Number(id), label),
    charges: (fromMs, toMs) => charges(client, fromMs, toMs),
  };
}
