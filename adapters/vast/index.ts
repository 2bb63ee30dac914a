import { DroverError } from '../../domain/errors.js';
import type { Machine, PaceKeeper, Provider, SharedValue } from '../../domain/market/provider.js';
import { filterProblem } from '../market/filter.js';
import { joinable } from '../market/joinable.js';
import { noPacing } from '../market/pacing.js';
import { createTransport } from '../market/transport.js';
import { account, hasSshKey } from './account.js';
import { charges } from './charges.js';
import type { Client } from './client.js';
import { checkMayDestroy, destroy, destroyMany, list, lookUp, relabel } from './machines.js';
import { machineIdIn, machineName, marketName, words } from './names.js';
import { whyNoOffers } from './no-offers.js';
import { offersOfHost, quote, search } from './offers.js';
import { createPacer } from './pacing.js';
import { start, stop } from './power.js';
import { readingsOf } from './readings.js';
import { rent } from './rent.js';
import { localCount, type QuotaCount, SearchQuota } from './search-quota.js';
import { identityScript, selfDestructScript } from './self-destruct.js';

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
    capabilities: { bids: true, parking: true, knownHosts: true, sells: 'single_offers' },
    selfDestructScript: selfDestructScript(client.origin),
    identityScript,
    ownsOffer: (offerId) => typeof offerId === 'number',
    machineName,
    machineIdIn,
    readings: readingsOf,
    filterProblem,
    unjudgedTerms: () => [],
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
    stop: (id) => stop(client, Number(id)),
    start: (id) => start(client, Number(id)),
    relabel: (id, label) => relabel(client, Number(id), label),
    charges: (fromMs, toMs) => charges(client, fromMs, toMs),
  };
}
