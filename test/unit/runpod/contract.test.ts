import { describe } from 'vitest';
import { diskDphOf, type FaultName, gpuType, type RunPodOptions } from '../../../sim/runpod/index.js';
import { type Mishap, providerContract } from '../../support/provider-contract.js';
import { apiKey, connect, simulatedRunPod } from './simulated.js';

const faults: Record<Mishap, FaultName> = {
  'a create that works, and whose reply is lost': 'create-then-drop',
  'a create that works, and is answered with 502': 'create-then-502',
  'a create that does nothing, and is answered with 502': 'create-502',
  'a create that is throttled': 'create-throttled',
  'a create without credit': 'create-no-credit',
  'a listing that breaks off': 'list-page-2-fails',
  'a look-up that is answered with 502': 'show-502',
  'a destroy that fails': 'destroy-refused',
};

const offerIdOf = (at: number) => `runpod:1xNVIDIA_T${at}:EU-RO-1`;
const typeOf = (dph: number, at: number) => gpuType({ id: `NVIDIA T${at}`, dph: dph - diskDphOf(260) });

describe.each<[string, RunPodOptions]>([
  ['answers 404', {}],
  ['shows it as TERMINATED', { showsTerminated: true }],
])("RunPod's adapter, where a look-up of a terminated pod %s", (_, variant) => {
  providerContract({
    connect,
    async start(prices) {
      const options = {
        stock: prices.map(typeOf),
        startupSeconds: 3600,
        pageSize: 25,
        podKeyMay: 'terminate',
      } as const;
      const { market } = await simulatedRunPod({ ...options, ...variant });
      const restock = (offerId, types: (at: number) => object[]) =>
        market.setStock(market.stock().flatMap((type, at) => (offerIdOf(at) === offerId ? types(at) : [type])));
      return {
        url: market.url,
        key: apiKey,
        offerIds: prices.map((_, at) => offerIdOf(at)),
        machineIds: () => market.live().map(({ id }) => id),
        creates: () => market.requests('create'),
        setPrice: (offerId, dph) => restock(offerId, (at) => [typeOf(dph, at)]),
        withdraw: (offerId) => restock(offerId, (at) => [{ ...market.stock()[at], gpus: {} }]),
        setCondition: (id, condition) => market.setStatus(id, condition === 'up' ? 'RUNNING' : 'EXITED'),
        machineEnv: (id) => market.environmentOf(id),
        forbidDestroys: () => market.setKey(apiKey, 'cannot_destroy'),
        cause: (mishap) => market.inject(faults[mishap]),
      };
    },
  });
});
