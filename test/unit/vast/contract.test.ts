import { describe, expect, it } from 'vitest';
import { localPace } from '../../../adapters/market/pacing.js';
import { createVast } from '../../../adapters/vast/index.js';
import { type FaultName, offerRow } from '../../../sim/vast/index.js';
import { type Mishap, providerContract } from '../../support/provider-contract.js';
import { apiKey, order } from './scripted-vast.js';
import { simulatedVast } from './simulated.js';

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

describe("Vast's adapter", () => {
  providerContract({
    connect: (origin, apiKey) => createVast({ origin, apiKey, pace: null }),
    async start(prices) {
      const offers = prices.map((dph, at) => offerRow({ id: at + 1, dph }));
      const { market } = await simulatedVast({ offers, startupSeconds: 3600 });
      return {
        url: market.url,
        key: apiKey,
        offerIds: offers.map(({ id }) => id),
        machineIds: () => market.live().map(({ id }) => String(id)),
        creates: () => market.requests('create'),
        setPrice: (id, dph) => market.setOffers(offers.map((row) => (row.id === id ? offerRow({ id, dph }) : row))),
        withdraw: (id) => market.setOffers(offers.filter((row) => row.id !== id)),
        setCondition: (id, condition) => market.setStatus(Number(id), condition === 'up' ? 'running' : 'offline'),
        machineEnv: (id) => ({
          CONTAINER_ID: id,
          CONTAINER_API_KEY: market.live().find((rental) => rental.id === Number(id)).apiKey,
        }),
        forbidDestroys: () => market.setKey(apiKey, 'cannot_destroy'),
        cause: (mishap) => market.inject(faults[mishap]),
      };
    },
  });

  it('gives the id of a machine that Vast made and will not start', async () => {
    const { market } = await simulatedVast({ offers: [offerRow({ id: order.offerId })] });
    market.inject('create-stillborn');
    const outcome = await createVast({ origin: market.url, apiKey, pace: null }).rent(order, async () => true);
    expect(outcome).toMatchObject({ kind: 'failed_to_start', id: String(market.live()[0].id) });
  });

  it("lists two pages within Vast's rate limits", async () => {
    const { market } = await simulatedVast({ offers: [], rateLimits: true });
    for (let count = 0; count < 26; count++) market.addForeign({ status: null });
    expect(await createVast({ origin: market.url, apiKey, pace: localPace() }).list()).toHaveLength(26);
  });
});
