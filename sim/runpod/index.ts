import { Fates } from '../machines/fate.js';
import { type Wave, WorkQueue } from '../machines/work-queue.js';
import { Hosting, type HostingOptions } from '../market/hosting.js';
import { readState, serveMarket } from '../market/serving.js';
import { type ApiOptions, RunPodApi } from './api.js';
import { hostRules } from './host-rules.js';
import { RunPodMarket } from './market.js';
import { MarketState, type Records, type Variants } from './market-state.js';
import type { Rental } from './rental.js';
import { createServer } from './server.js';
import { type GpuType, generatedStock } from './stock.js';

export { type FaultName, type FaultOptions, faultNames } from './faults.js';
export type { RunPodMarket } from './market.js';
export type { Rental } from './rental.js';
export { diskDphOf, type GpuType, type GpuTypeSpec, gpuType } from './stock.js';

export interface RunPodOptions extends ApiOptions, HostingOptions<Rental>, Variants {
  /** On loopback. By default the port in `stateFile`, or else any free one. */
  port?: number;
  seed?: number;
  /** Instead of the stock that follows from `seed`. */
  stock?: GpuType[];
  /** Pods survive a restart in this file, and their machines carry on. */
  stateFile?: string;
  accountId?: string;
  creditUsd?: number;
  /** Another simulator's queue, for a fleet on both. */
  queue?: WorkQueue;
  /** How work arrives at `/demand`, unless `queue` is given. */
  wave?: Wave;
}

/** The model would fail many pods for their memory. Whoever supplies the stock wants to see it run. */
const leastRateOfGivenStock = 60;

function newRecords({ accountId = 'user_simulated', creditUsd = 5000 }: RunPodOptions): Records {
  return { accountId, paidInUsd: creditUsd, rentals: [], registries: [], peak: { dph: 0, count: 0 } };
}

/** Serves RunPod's REST API v2 on loopback, with machines that call drover's node API. */
export async function startRunPod(options: RunPodOptions = {}): Promise<RunPodMarket> {
  const { seed = 1, stock, stateFile, queue = new WorkQueue(Date.now(), options.wave) } = options;
  const saved = stateFile === undefined ? null : readState<Records>(stateFile);
  const marketState = new MarketState(stock ?? generatedStock(seed), saved?.records ?? newRecords(options), options);
  const api = new RunPodApi(marketState, options);
  const fates = new Fates(seed, { ...options, leastRate: stock ? leastRateOfGivenStock : 0 });
  const hosting = new Hosting(hostRules(marketState), fates, queue, options);
  const server = createServer(api, () => queue.report(Date.now()));
  const port = options.port || (saved?.port ?? 0);
  const { url, close } = await serveMarket({ server, books: marketState, hosting, port, stateFile });
  return new RunPodMarket(url, queue, marketState, api, hosting, close);
}
