import { describe, expect, it } from 'vitest';
import { localPace } from '../../../adapters/market/pacing.js';
import { createRunPod } from '../../../adapters/runpod/index.js';
import { RateLimits } from '../../../adapters/runpod/rate-limits.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { apiKey, connect, simulatedRunPod } from './simulated.js';

describe("RunPod's account", () => {
  it.each([
    [{ id: 'u1' }, { balanceAmount: 12.5, billingMode: 'PREPAID' }, { id: 'u1', creditUsd: 12.5 }],
    [{ user: { id: 'u1' } }, { balanceAmount: -40, billingMode: 'POSTPAID' }, { id: 'u1', creditUsd: null }],
    [{ email: 'me@example.com' }, {}, { id: expect.stringMatching(/^[0-9a-f]{16}$/), creditUsd: null }],
  ])('is read from %j and %j', async (user, balance, account) => {
    const { origin } = await scriptedServer({ body: user }, { body: balance });
    expect(await connect(origin).account()).toEqual(account);
  });

  it('has no credit figure for a key that may not read billing, and says what the charges need', async () => {
    const { market, runPod } = await simulatedRunPod();
    market.setKey(apiKey, 'cannot_read_billing');
    expect(await runPod.account()).toMatchObject({ creditUsd: null });
    await expect(runPod.charges(0, 1)).rejects.toThrow('billing:read');
  });

  it('says that a key has expired, whether or not RunPod does', async () => {
    const { market, runPod } = await simulatedRunPod();
    market.setKey(apiKey, 'expired');
    await expect(runPod.list()).rejects.toThrow(/RUNPOD_API_KEY has expired, or is wrong\..*30 days/);
    const { origin } = await scriptedServer({ status: 401, body: { detail: 'API key expired' } });
    await expect(connect(origin).list()).rejects.toThrow('RUNPOD_API_KEY has expired. Make a new one');
  });

  it('knows whether it has an SSH key', async () => {
    const { market, runPod } = await simulatedRunPod();
    expect(await runPod.hasSshKey()).toBe(true);
    market.setSshKeys([]);
    expect(await runPod.hasSshKey()).toBe(false);
  });

  it('is charged what its credit falls by', async () => {
    const { market, runPod, rent } = await simulatedRunPod({ creditUsd: 100 });
    const { id } = await rent();
    market.reprice(id, 3600);
    await runPod.list();
    await runPod.destroy(id);
    const usd = (await runPod.charges(0, Date.now())).reduce((sum, charge) => sum + charge.usd, 0);
    expect(usd).toBeGreaterThan(0);
    expect((await runPod.account()).creditUsd).toBeCloseTo(100 - usd, 9);
  });
});

describe("RunPod's rate limits", () => {
  it('set the gap between calls by the headers, and lift it only for a good reply without them', () => {
    const limits = new RateLimits(Date.now);
    const gapAfter = (status: number, headers = {}) => {
      limits.note({ kind: 'answer', status, headers, text: '' });
      return limits.gapMs;
    };
    const policy = { 'ratelimit-policy': '"minute";q=180;w=60, "hour";q=3600;w=3600' };
    expect([gapAfter(502), gapAfter(200, policy), gapAfter(502), gapAfter(200)]).toEqual([1100, 367, 367, 0]);
  });

  it("keep the last of an hour's calls from searches, for listings and destroys", async () => {
    const { market, runPod, rent } = await simulatedRunPod({ rateLimits: { hour: 20 } });
    const { id } = await rent();
    const search = () => runPod.search({ filter: '', diskGb: 10 });
    for (let count = 0; count < 16; count++) await search();
    await expect(search()).rejects.toMatchObject({ kind: 'quota', retryAtMs: expect.any(Number) });
    expect((await runPod.searchAllowance()).problem).toContain('nearly used up');
    await runPod.destroy(id);
    expect([await runPod.lookUp(id), market.live()]).toEqual([null, []]);
  });

  it('wait out a short 429, and pass a long one on with its time', async () => {
    const { market } = await simulatedRunPod();
    const paced = createRunPod({ origin: market.url, apiKey, pace: localPace() });
    market.inject('throttled');
    expect(await paced.list()).toEqual([]);
    market.inject('throttled', { retryAfterSeconds: 900 });
    const error = await paced.list().catch((failure) => failure);
    expect([error.kind, market.requests('list')]).toEqual(['throttled', 3]);
    expect(error.retryAtMs).toBeGreaterThan(Date.now() + 600_000);
  });
});
