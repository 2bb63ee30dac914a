import { join } from 'node:path';
import type { MarketName } from '../domain/market/markets.js';
import { minuteMs } from '../domain/time.js';
import type { Wave, WorkQueue } from './machines/work-queue.js';
import { gpuType, startRunPod } from './runpod/index.js';
import { startMarket } from './vast/index.js';

export type DemoUrls = Record<MarketName, string>;

export const demoMarket = { seed: 1, startupSeconds: 15, mishaps: true } as const;

/**
 * Invented, since no real pod passes the default `offer_filter`. The first type costs about what Vast's best
 * offers do, so the planner rents on both markets.
 */
const demoStock = [
  gpuType({
    id: 'NVIDIA GeForce RTX 5090',
    gpuRamGb: 32,
    ramGb: 512,
    cores: 64,
    dph: 0.14,
    gpus: { 'EU-RO-1': 16 },
  }),
  gpuType({ id: 'NVIDIA L40', gpuRamGb: 48, dph: 0.82, gpus: { 'EU-RO-1': 16, 'US-KS-2': 8 } }),
];

/** What the operator's own worker does an hour, beside the fleet. */
export const demoOutsideRate = 90;

/** For the first minutes more arrives than the fleet can do, so that a slow machine stands out. */
const demoWave: Wave = { meanPerHour: 480, swingPerHour: 260, periodMs: 10 * minuteMs };

/** Both markets, on one work queue. Their rentals are kept in `dataDir`. */
export async function startDemoMarkets(
  dataDir: string,
  onClose: (close: () => Promise<void>) => void,
): Promise<{ urls: DemoUrls; queue: WorkQueue }> {
  const vast = await startMarket({ ...demoMarket, wave: demoWave, stateFile: join(dataDir, 'market.json') });
  onClose(vast.close);
  vast.queue.join('own-worker', demoOutsideRate, Date.now());
  const stateFile = join(dataDir, 'runpod.json');
  const runPod = await startRunPod({ ...demoMarket, stock: demoStock, queue: vast.queue, stateFile });
  onClose(runPod.close);
  return { urls: { vast: vast.url, runpod: runPod.url }, queue: vast.queue };
}
