import { describe, expect, it } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { localCount } from '../../../adapters/vast/search-quota.js';
import { dayMs, hourMs, minuteMs } from '../../../domain/time.js';
import { type Scripted, scriptedServer } from '../../support/scripted-server.js';
import { apiKey, offerRow, queryOf } from './scripted-vast.js';

const twoRows = { offers: [offerRow(), {}] };
const query = queryOf('');

/** Each `connect` is another process of one fleet, with pacing on. */
async function sharedQuota(...script: Scripted[]) {
  const { origin, requests } = await scriptedServer(...script);
  const clock = { nowMs: Date.now() };
  const options = { origin, apiKey, pace: { claim: async () => 0 }, quota: localCount(), nowMs: () => clock.nowMs };
  return { connect: () => createVast(options), requests, clock };
}

describe("Vast's search quota", () => {
  it('is counted over all processes, with the rows that were dropped, and is whole again the next day', async () => {
    const { connect, clock } = await sharedQuota({ body: twoRows });
    expect(await connect().searchAllowance()).toMatchObject({ remainingRows: null });
    await connect().search(query);
    await connect().quote(1, query);
    expect(await connect().searchAllowance()).toMatchObject({ remainingRows: 19_996 });
    clock.nowMs += dayMs;
    expect(await connect().searchAllowance()).toMatchObject({ remainingRows: 20_000 });
  });

  it.each([
    [14_000, 1.6 * minuteMs],
    [2640, 30 * minuteMs],
    [5, hourMs],
  ])('with %i rows left for five hours, as Vast says, lets a search serve for %i ms', async (rows, cacheMs) => {
    const resetSeconds = Math.ceil((Date.now() + 5 * hourMs) / 1000);
    const headers = { 'x-ratelimit-remaining': String(rows), 'x-ratelimit-reset': String(resetSeconds) };
    const { connect, clock } = await sharedQuota({ headers, body: twoRows });
    clock.nowMs = resetSeconds * 1000 - 5 * hourMs;
    await connect().search(query);
    expect(await connect().searchAllowance()).toEqual({ remainingRows: rows, cacheMs, problem: null });
  });

  it('once used up says when it returns, and no process asks again before then', async () => {
    const usedUp = { status: 429, body: { error: 'search_quota_exceeded', retry_after: 3600 } };
    const { connect, requests, clock } = await sharedQuota(usedUp, { body: twoRows });
    const refusal = { kind: 'quota', retryAtMs: expect.closeTo(clock.nowMs + hourMs, -5) };
    await expect(connect().search(query)).rejects.toMatchObject(refusal);
    await expect(connect().quote(1, query)).rejects.toMatchObject(refusal);
    expect((await connect().searchAllowance()).problem).toMatch(/used up.*Offers return at/);
    expect(requests).toHaveLength(1);
    clock.nowMs += 2 * hourMs;
    expect((await connect().search(query)).offers).toHaveLength(1);
  });
});
