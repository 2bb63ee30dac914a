import { createVast } from '../../../adapters/vast/index.js';
import type { OfferQuery, Provider, RentOrder } from '../../../domain/market/provider.js';
import { type Scripted, type ScriptedServer, scriptedServer } from '../../support/scripted-server.js';

export const apiKey = '5f0c1e7ab2d94c6e8a31f7b09d2c4e65';

export async function vastThatAnswers(...script: Scripted[]): Promise<ScriptedServer & { vast: Provider }> {
  const server = await scriptedServer(...script);
  return { ...server, vast: createVast({ origin: server.origin, apiKey, pace: null }) };
}

export const badKey = { status: 404, body: { success: false, error: 'auth_error', msg: 'Invalid user key' } };
export const tooFrequent = { status: 429, body: 'API requests too frequent' };

export const queryOf = (filter: string, diskGb = 250): OfferQuery => ({ filter, diskGb });

export const order: RentOrder = {
  offerId: 123,
  label: 'drover:default:a1:b2',
  image: 'example/worker:1',
  imageLogin: null,
  diskGb: 250,
  env: {},
  onstart: 'echo hi',
};

export const offerRow = (changes: object = {}): object => ({
  id: 1,
  machine_id: 70,
  gpu_name: 'RTX 4090',
  num_gpus: 1,
  gpu_ram: 24_564,
  cpu_ram: 256_000,
  cpu_cores: 128,
  cpu_cores_effective: 32,
  disk_space: 900,
  inet_down: 800,
  inet_down_cost: 0.002,
  reliability2: 0.99,
  dph_base: 0.4,
  storage_cost: 0.18,
  dph_total: 0.402,
  verification: 'verified',
  hosting_type: 0,
  external: null,
  rentable: true,
  geolocation: 'Texas, US',
  driver_version: '550.54.14',
  ...changes,
});
