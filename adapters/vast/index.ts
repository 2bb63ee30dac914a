import { DroverError } from '../../domain/errors.js';
import type { Machine, PaceKeeper, Provider } from '../../domain/market/provider.js';
import { account, charges } from './billing.js';
import type { Client } from './client.js';
import { destroy, destroyMany, list, lookUp, relabel } from './machines.js';
import { offersOfHost, quote, search } from './offers.js';
import { createPacer, noPacing } from './pacing.js';
import { rent } from './rent.js';
import { createTransport } from './transport.js';

export { localPace } from './pacing.js';

export interface VastOptions {
  origin: string;
  apiKey: string;
  /** Null drops every wait between calls, for a simulator. */
  pace: PaceKeeper | null;
  /** For one request, from connecting to the reply's last byte. The wait for a turn is not included. */
  timeoutMs?: number;
}

export interface Vast extends Provider {
  /** Destroys 64 machines a call. What Vast does when one of them fails is not known, so look each up afterwards. */
  destroyMany(vastIds: readonly number[]): Promise<void>;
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

export function createVast(options: VastOptions): Vast {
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
  };
  const joinLookUp = joinable<Machine | null>();
  const joinDestroy = joinable<void>();
  return {
    origin: client.origin,
    account: () => account(client),
    search: (filter, diskGb) => search(client, filter, diskGb),
    quote: (offerId, diskGb) => quote(client, offerId, diskGb),
    offersOfHost: (machineId, diskGb) => offersOfHost(client, machineId, diskGb),
    rent: (order, mayStillSend) => rent(client, order, mayStillSend),
    list: (label) => list(client, label),
    lookUp: (vastId, urgency) => joinLookUp(`${vastId} ${urgency}`, () => lookUp(client, vastId, urgency === 'urgent')),
    destroy: (vastId) => joinDestroy(String(vastId), () => destroy(client, vastId)),
    destroyMany: (vastIds) => destroyMany(client, vastIds),
    relabel: (vastId, label) => relabel(client, vastId, label),
    charges: (fromMs, toMs) => charges(client, fromMs, toMs),
  };
}
