import { describe, expect, it, vi } from 'vitest';
import { json } from '../../../adapters/postgres/database.js';
import { readFleet, updateFleet } from '../../../adapters/postgres/fleet.js';
import { previewSettings } from '../../../operations/planner/preview.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { listOffers } from '../../../operations/views/offers.js';
import { parseFleetFile } from '../../../scripts/setup/fleet-file.js';
import { operationsForTest } from '../../support/operations.js';

describe('a filter with an unknown place', () => {
  it('is refused, unless an earlier release stored it: then the fleet rents and takes changes as before', async () => {
    const ops = await operationsForTest();
    const offer_filter = 'geolocation!=Atlantis';
    await expect(ops.set({ offer_filter })).rejects.toThrow('there is no place "Atlantis"');
    await expect(listOffers(ops.ctx, { filter: offer_filter })).rejects.toThrow('there is no place');

    await updateFleet(ops.ctx.db, { settings: json({ ...(await readFleet(ops.ctx.db)).settings, offer_filter }) });
    const file = parseFleetFile(`offer_filter: ${offer_filter}\nmax_dph: 7`);
    expect((await previewSettings(ops.ctx, file)).changes).toMatchObject([{ key: 'max_dph' }]);
    expect(await ops.set(file)).toMatchObject({ max_dph: 7 });
    expect((await listOffers(ops.ctx)).offers).toHaveLength(20);
    expect(await ops.rent(1, { by: 'agent' })).toMatchObject({ market_id: expect.any(String) });
  });
});

describe('a filter that finds nothing', () => {
  const settings = { offer_filter: 'dph<1 num_gpus>=64 gpu_ram>8' };
  const why = '"num_gpus>=64" excludes every offer that passes the terms before it.';

  it('has its term named to the operator and the planner, but makes no search for a reader', async () => {
    const { ctx, market } = await operationsForTest({ settings });
    expect(await listOffers(ctx)).toMatchObject({ offers: [], why_empty: why });
    expect(await takeSnapshot(ctx)).toMatchObject({ offers_problem: why });
    const searches = market.requests('search');
    await listOffers(ctx, { stored: true, neverSearch: true });
    expect(market.requests('search')).toBe(searches);
  });

  it('is looked into once an hour where searches are rationed, and not with the last of the quota', async () => {
    const ops = await operationsForTest({ settings });
    const allowance = { cacheMs: 60_000, remainingRows: 5000, problem: null };
    vi.spyOn(ops.ctx.markets.named('vast'), 'searchAllowance').mockImplementation(async () => allowance);
    async function searchesAfter(seconds: number) {
      await ops.advance(seconds);
      const before = ops.market.requests('search');
      return [(await listOffers(ops.ctx)).why_empty, ops.market.requests('search') - before];
    }
    expect(await searchesAfter(0)).toEqual([why, 4]);
    expect(await searchesAfter(120)).toEqual([why, 1]);
    expect(await searchesAfter(3600)).toEqual([why, 4]);
    allowance.remainingRows = 900;
    expect(await searchesAfter(3600)).toEqual([undefined, 1]);
  });
});
