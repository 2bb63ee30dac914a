import { Fates } from '../machines/fate.js';
import { type Wave, WorkQueue } from '../machines/work-queue.js';
import { Hosting, type HostingOptions } from '../market/hosting.js';
import { readState, serveMarket } from '../market/serving.js';
import { type ApiOptions, VastApi } from './api.js';
import { Intruders } from './contention.js';
import { hostRules } from './host-rules.js';
import { Market } from './market.js';
import { MarketState, type Records } from './market-state.js';
import { generatedOffers } from './model-offers.js';
import type { OfferRow } from './offer-rows.js';
import type { Rental } from './rental.js';
import { createServer } from './server.js';

export type { Fault } from '../market/faults.js';
export { type FaultName, type FaultOptions, faultNames } from './faults.js';
export type { Market } from './market.js';
export { type OfferRow, type OfferSpec, offerRow } from './offer-rows.js';
export type { Rental } from './rental.js';
export type { Endpoint } from './wire.js';

export interface MarketOptions extends ApiOptions, HostingOptions<Rental> {
  /** On loopback. By default the port in `stateFile`, since drover remembers Vast's origin, or else any free one. */
  port?: number;
  seed?: number;
  /** Instead of the offers that follow from `seed`. */
  offers?: OfferRow[];
  /** Rentals survive a restart in this file, and their machines carry on. */
  stateFile?: string;
  accountId?: number;
  creditUsd?: number;
  /** Another simulator's queue, for a fleet on both. */
  queue?: WorkQueue;
  /** How work arrives at `/demand`, unless `queue` is given. */
  wave?: Wave;
}

/** The model would fail many real offers for their memory. Whoever supplies offers wants to see them run. */
const leastRateOfGivenOffers = 60;

function newRecords({ accountId = 1001, creditUsd = 5000 }: MarketOptions): Records {
  return { accountId, paidInUsd: creditUsd, rentals: [], peak: { dph: 0, count: 0 } };
}

/** Serves Vast's API on loopback, with machines that call drover's node API. */
export async function startMarket(options: MarketOptions = {}): Promise<Market> {
  const { seed = 1, offers, stateFile, queue = new WorkQueue(Date.now(), options.wave) } = options;
  const saved = stateFile === undefined ? null : readState<Records>(stateFile);
  const marketState = new MarketState(offers ?? generatedOffers(seed), saved?.records ?? newRecords(options));
  const api = new VastApi(marketState, options);
  const fates = new Fates(seed, { ...options, leastRate: offers ? leastRateOfGivenOffers : 0 });
  const hosting = new Hosting(hostRules(marketState), fates, queue, options);
  const server = createServer(api, {
    gpuNames: () => [...new Set(marketState.offers.map((offer) => offer.gpu_name))],
    logOf: (rentalId) => hosting.logOf(rentalId),
    demand: () => queue.report(Date.now()),
  });
  const port = options.port || (saved?.port ?? 0);
  const { url, close } = await serveMarket({ server, books: marketState, hosting, port, stateFile });
  const intruders = options.mishaps ? new Intruders(marketState, fates) : null;
  intruders?.start();
  return new Market(url, queue, marketState, api, () => {
    intruders?.stop();
    return close();
  });
}
