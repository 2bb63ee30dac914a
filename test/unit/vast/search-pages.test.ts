import { describe, expect, it, onTestFinished } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { localCount } from '../../../adapters/vast/search-quota.js';
import { hourMs } from '../../../domain/time.js';
import { offerRow, startMarket } from '../../../sim/vast/index.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { apiKey, queryOf } from './scripted-vast.js';

const rising = (count) => Array.from({ length: count }, (_, at) => offerRow({ id: at + 1, dph: 0.1 + at / 1000 }));
const paced = { apiKey, pace: { claim: async () => 0 } };

async function searchOf(offers, filter = '') {
  const market = await startMarket({ offers, apiKey });
  onTestFinished(() => market.close());
  const vast = createVast({ ...paced, origin: market.url, quota: localCount() });
  const found = (await vast.search(queryOf(filter))).offers.map(({ offer }) => offer);
  return { found, calls: market.requests('search'), allowance: await vast.searchAllowance() };
}

describe('a search of Vast', () => {
  it('goes on past the 64 cheapest, only as far as the filter has offers', async () => {
    const [few, more] = [await searchOf(rising(150), 'dph<0.1395'), await searchOf(rising(150))];
    expect([few.found.length, few.calls, more.calls]).toEqual([40, 1, 3]);
    expect(more.found.map(({ offer_id }) => offer_id)).toEqual(rising(150).map(({ id }) => id));
    expect(more.allowance.remainingRows).toBe(20_000 - 152);
  });

  it('finds the best value among many dearer offers, in four calls', async () => {
    const { found, calls } = await searchOf([...rising(500), offerRow({ id: 900, dph: 0.8, numGpus: 8 })]);
    expect([found.at(-1).offer_id, calls]).toEqual([900, 4]);
  });

  it.each([
    ['a later page fails', {}, 2, 'the call for them failed'],
    ['the quota is low', { 'x-ratelimit-remaining': '1900' }, 1, 'quota is low'],
  ])('keeps its first page when %s, and says where it is cut', async (_name, headers, calls, why) => {
    const { origin, requests } = await scriptedServer(
      { headers, body: { offers: rising(64) } },
      { status: 400, body: {} },
    );
    const { offers, cut } = await createVast({ ...paced, origin, quota: localCount() }).search(queryOf(''));
    expect(offers).toHaveLength(64);
    expect(cut).toMatch(new RegExp(`^The list is cut at \\$0.16/h.*${why}`));
    expect(requests).toHaveLength(calls);
  });

  it('serves longer when it took more rows', async () => {
    const nowMs = () => Date.parse('2026-01-01T12:00:00Z');
    const cacheMsAfter = async (search_rows) => {
      const quota = localCount();
      await quota.write({ remaining_rows: 9680, resets_at: '2026-01-02T00:00:00Z', exhausted: false, search_rows });
      return (await createVast({ ...paced, origin: 'http://127.0.0.1:9', quota, nowMs }).searchAllowance()).cacheMs;
    };
    expect([await cacheMsAfter(10), await cacheMsAfter(256)]).toEqual([0.1 * hourMs, 0.4 * hourMs]);
  });

  it('reads when each contract ends', async () => {
    const inHours = (hours) => Date.now() / 1000 + hours * 3600;
    const ends = [
      { end_date: inHours(2) },
      { end_date: inHours(-9), duration: 3 * 3600 },
      { end_date: 1e30, duration: null },
    ];
    const { found } = await searchOf(ends.map((fields, at) => offerRow({ id: at + 1, fields })));
    expect(found.map(({ ends_at }) => ends_at && Math.round((Date.parse(ends_at) - Date.now()) / hourMs))).toEqual([
      2,
      3,
      null,
    ]);
  });
});
