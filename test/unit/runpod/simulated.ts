import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { createRunPod } from '../../../adapters/runpod/index.js';
import { marketLabel } from '../../../domain/market/label.js';
import type { RentOrder } from '../../../domain/market/provider.js';
import { gpuType, type RunPodOptions, startRunPod } from '../../../sim/runpod/index.js';

export const apiKey = 'rpa_7Qm2xK90bTzLw4Hc81Vd';
export const offerId = 'runpod:1xNVIDIA_GeForce_RTX_4090:EU-RO-1';
export const yes = async () => true;

export const orderOf = (changes: Partial<RentOrder> = {}): RentOrder => ({
  offerId,
  needs: { cpu_ram_gb: 256, cpu_cores: 32, filter: '' },
  label: marketLabel({ fleet: 'default', installation: 'a1b2c3d4', uuid: randomUUID() }),
  image: 'example/prover:1',
  imageLogin: null,
  diskGb: 250,
  env: {},
  onstart: 'true',
  ...changes,
});

export const connect = (origin: string, key = apiKey) => createRunPod({ origin, apiKey: key, pace: null });

/** The simulator for the current test, and the adapter without pacing. */
export async function simulatedRunPod(options: RunPodOptions = {}, whenFinished = onTestFinished) {
  const market = await startRunPod({ machines: 'manual', apiKey, stock: [gpuType()], ...options });
  whenFinished(market.close);
  const runPod = connect(market.url);
  async function rent(changes: Partial<RentOrder> = {}) {
    const outcome = await runPod.rent(orderOf(changes), yes);
    if (outcome.kind !== 'rented') throw new Error(JSON.stringify(outcome));
    return market.rentals().find(({ id }) => id === outcome.id);
  }
  return { market, runPod, rent };
}
