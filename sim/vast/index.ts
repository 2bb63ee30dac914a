import type { FastifyInstance } from 'fastify';
import { DroverError, messageOf } from '../../domain/errors.js';
import { Fates } from '../machines/fate.js';
import { type Wave, WorkQueue } from '../machines/work-queue.js';
import { type ApiOptions, VastApi } from './api.js';
import { Hosting, type HostingOptions } from './hosting.js';
import { Market } from './market.js';
import { MarketState, type Records } from './market-state.js';
import { generatedOffers } from './model-offers.js';
import type { OfferRow } from './offer-rows.js';
import { createServer } from './server.js';
import { readState, writeState } from './state-file.js';

export { type Fault, type FaultName, type FaultOptions, faultNames } from './faults.js';
export type { Market } from './market.js';
export { type OfferRow, type OfferSpec, offerRow } from './offer-rows.js';
export type { Rental } from './rental.js';
export type { Endpoint } from './wire.js';

export interface MarketOptions extends ApiOptions, HostingOptions {
  /** On loopback. By default the port in `stateFile`, since drover remembers Vast's origin, or else any free one. */
  port?: number;
  seed?: number;
  /** Instead of the offers that follow from `seed`. */
  offers?: OfferRow[];
  /** Rentals survive a restart in this file, and their machines carry on. */
  stateFile?: string;
  accountId?: number;
  creditUsd?: number;
  /** How work arrives at `/demand`. */
  wave?: Wave;
}

export const demoMarket = { seed: 1, startupSeconds: 15, mishaps: true } as const satisfies MarketOptions;

/** The model would fail many real offers for their memory. Whoever supplies offers wants to see them run. */
const leastRateOfGivenOffers = 60;

function newRecords({ accountId = 1001, creditUsd = 5000 }: MarketOptions): Records {
  return { accountId, paidInUsd: creditUsd, rentals: [], peak: { dph: 0, count: 0 } };
}

async function listen(server: FastifyInstance, port: number): Promise<string> {
  try {
    return await server.listen({ host: '127.0.0.1', port });
  } catch (error) {
    throw new DroverError('unavailable', `The simulator cannot listen on port ${port}: ${messageOf(error)}`);
  }
}

/** Serves Vast's API on loopback, with machines that call drover's node API. */
export async function startMarket(options: MarketOptions = {}): Promise<Market> {
  const { seed = 1, offers, stateFile } = options;
  const saved = stateFile === undefined ? null : readState(stateFile);
  const marketState = new MarketState(offers ?? generatedOffers(seed), saved?.records ?? newRecords(options));
  const api = new VastApi(marketState, options);
  const queue = new WorkQueue(Date.now(), options.wave);
  const fates = new Fates(seed, { ...options, leastRate: offers ? leastRateOfGivenOffers : 0 });
  const hosting = new Hosting(marketState, fates, queue, options);
  const server = createServer(api, {
    gpuNames: () => [...new Set(marketState.offers.map((offer) => offer.gpu_name))],
    logOf: (rentalId) => hosting.logOf(rentalId),
    demand: () => queue.report(Date.now()),
  });
  const url = await listen(server, options.port || (saved?.port ?? 0));
  if (stateFile !== undefined) {
    const save = (): void => writeState(stateFile, { port: Number(new URL(url).port), records: marketState.records });
    marketState.on('change', save);
    save();
  }
  hosting.start();
  return new Market(url, marketState, api, queue, async () => {
    hosting.stop();
    await server.close();
  });
}
