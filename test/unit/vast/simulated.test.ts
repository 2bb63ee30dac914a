import { describe, expect, it, onTestFinished } from 'vitest';
import { createVast, localPace, type Vast } from '../../../adapters/vast/index.js';
import type { FaultName } from '../../../sim/vast/faults.js';
import { offerRow, startMarket } from '../../../sim/vast/index.js';
import type { Market } from '../../../sim/vast/market.js';
import { apiKey, order } from './scripted-vast.js';

async function simulated(offerCount: number, isPaced = false): Promise<{ market: Market; vast: Vast }> {
  const offers = Array.from({ length: offerCount }, (_, at) => offerRow({ id: order.offerId + at, dph: 0.5 }));
  const market = await startMarket({ offers, machines: 'manual', rateLimits: isPaced, apiKey });
  onTestFinished(market.close);
  return { market, vast: createVast({ origin: market.url, apiKey, pace: isPaced ? localPace() : null }) };
}

const yes = async (): Promise<boolean> => true;

describe('against the simulated market', () => {
  it('takes a machine from search to confirmed destruction, at the quoted price', async () => {
    const { market, vast } = await simulated(1);
    const { offers } = await vast.search('num_gpus=1', order.diskGb);
    expect(offers).toEqual([await vast.quote(order.offerId, order.diskGb)]);

    const outcome = await vast.rent(order, yes);
    const vastId = market.live()[0]?.id ?? 0;
    expect(outcome).toEqual({ kind: 'rented', vastId });
    expect((await vast.lookUp(vastId))?.dph).toBeCloseTo(offers[0]?.offer.dph ?? 0, 9);
    expect(await vast.quote(order.offerId, order.diskGb)).toBeNull();

    await vast.relabel(vastId, 'other');
    expect(await vast.list('other')).toMatchObject([{ vastId }]);
    await vast.destroy(vastId);
    expect(await vast.lookUp(vastId)).toBeNull();
    expect(await vast.charges(0, Date.now())).toMatchObject([{ vastId }]);
  });

  it.each<[FaultName, string, number]>([
    ['create-then-502', 'unknown', 1],
    ['create-then-drop', 'unknown', 1],
    ['create-502', 'unknown', 0],
    ['create-stillborn', 'failed_to_start', 1],
    ['create-throttled', 'try_again', 0],
    ['create-taken', 'refused', 0],
    ['create-no-credit', 'refused', 0],
    ['bad-key', 'refused', 0],
  ])('reads %s as %s, with %i machines rented', async (fault, kind, rentals) => {
    const { market, vast } = await simulated(1);
    market.inject(fault);
    expect((await vast.rent(order, yes)).kind).toBe(kind);
    expect(market.rentals()).toHaveLength(rentals);
  });

  it('destroys more machines than one call takes', async () => {
    const { market, vast } = await simulated(70);
    for (let at = 0; at < 70; at++) await vast.rent({ ...order, offerId: order.offerId + at }, yes);
    await vast.destroyMany((await vast.list()).map((machine) => machine.vastId));
    expect([market.rentals().length, market.live().length, market.requests('destroy')]).toEqual([70, 0, 2]);
  });

  it("lists two pages within Vast's rate limits", async () => {
    const { market, vast } = await simulated(0, true);
    for (let count = 0; count < 26; count++) market.addForeign({ status: null });
    expect(await vast.list()).toHaveLength(26);
  });
});
