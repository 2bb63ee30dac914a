import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { MarketClient, type Row } from './market-client.js';

const idsOf = (page: Row): unknown[] => (page.instances as Row[]).map((row) => row.id);

function freezeClock(at: string): void {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(at) });
  onTestFinished(() => void vi.useRealTimers());
}

describe('the simulated search', () => {
  const offers = [
    offerRow({ id: 1, dph: 0.2, gpuName: 'RTX 3090', fields: { geolocation: 'Hanoi, VN' } }),
    offerRow({ id: 2, dph: 0.5, usdPerGbMonth: 0.72 }),
    offerRow({ id: 3, dph: 10, fields: { verification: 'unverified', cpu_cores: null } }),
  ];

  it.each<[Row, number[]]>([
    [{ dph_total: { lte: '0.9' } }, [1, 2]],
    [{ dph_total: { gt: 0.2, lt: '9' } }, [2]],
    [{ dph_total: { lte: 0.6 }, allocated_storage: 250 }, [1]],
    [{ gpu_name: { in: ['RTX 3090'] } }, [1]],
    [{ gpu_name: { neq: 'RTX 3090' } }, [2, 3]],
    [{ geolocation: { notin: ['VN'] } }, [2, 3]],
    [{ verified: { eq: true }, external: { eq: false } }, [1, 2]],
    [{ cpu_cores: { gte: 0 } }, [1, 2]],
    [{ driver_version: { gte: 535_086_005 }, limit: 1 }, [1]],
    [{ ask_contract_id: { eq: 2 } }, [2]],
    [{ id: { eq: 2 } }, []],
    [{ order: [['dph_total', 'desc']] }, [3, 2, 1]],
  ])('answers %j', async (query, ids) => {
    const vast = await MarketClient.start({ offers });
    expect(await vast.offerIds(query)).toEqual(ids);
  });

  it.each([{ num_gpus: 1 }, { num_gpus: { about: 1 } }, { num_gpus: { in: 1 } }])('refuses %j', async (query) => {
    const vast = await MarketClient.start();
    expect(await vast.call('POST', '/api/v0/bundles/', query)).toMatchObject({ status: 400, json: { success: false } });
  });

  it('hides the offers that overlap a rental until it is destroyed', async () => {
    const onHost = (id: number, gpu_ids: number[]) => offerRow({ id, machineId: 7, fields: { gpu_ids } });
    const vast = await MarketClient.start({ offers: [onHost(1, [0]), onHost(2, [0, 1]), onHost(3, [1])] });
    const { id } = await vast.rent(1);
    expect(await vast.offerIds()).toEqual([3]);
    expect((await vast.create(2)).text).toContain('no_such_ask');
    await vast.destroy(id);
    expect(await vast.offerIds()).toEqual([1, 2, 3]);
  });
});

describe('the simulated instances', () => {
  it('come in pages of 25, and one that goes between pages hides no other', async () => {
    const vast = await MarketClient.start();
    const ids = Array.from({ length: 27 }, () => vast.market.addForeign({ status: null }).id);
    const first = (await vast.list({ limit: '100' })).json;
    await vast.destroy(Number(ids[24]));
    const second = (await vast.list({ after_token: String(first.next_token) })).json;
    expect([...idsOf(first), ...idsOf(second)]).toEqual(ids);
    expect(second).toMatchObject({ instances_found: 2, total_instances: 26, next_token: null });
    expect((await vast.list({ after_token: 'x' })).json.error).toBe('invalid_token');
  });

  it('are filtered by label but not by a computed column, and the old listing is retired', async () => {
    const vast = await MarketClient.start();
    const [, wanted] = [await vast.rent(1, { label: 'a' }), await vast.rent(2, { label: 'b' })];
    expect(idsOf((await vast.list({ select_filters: '{"label":{"in":["b"]}}' })).json)).toEqual([wanted.id]);
    expect((await vast.list({ select_filters: '{"dph_total":{"gt":0}}' })).status).toBe(400);
    expect((await vast.call('GET', '/api/v0/instances/')).status).toBe(410);
    expect((await vast.call('GET', '/api/v1/instances?limit=1')).headers.get('location')).toBe(
      '/api/v1/instances/?limit=1',
    );
  });

  it('can be stopped, labelled, started and destroyed', async () => {
    const vast = await MarketClient.start();
    const { id } = await vast.rent(1);
    await vast.call('PUT', `/api/v0/instances/${id}/`, { state: 'stopped', label: 'x' });
    expect(await vast.show(id)).toMatchObject({ actual_status: 'exited', intended_status: 'stopped', label: 'x' });
    await vast.call('PUT', `/api/v0/instances/${id}/`, { state: 'running' });
    await expect.poll(() => vast.show(id), { timeout: 20_000 }).toMatchObject({ actual_status: 'running' });
    expect([(await vast.destroy(id)).status, (await vast.destroy(id)).status]).toEqual([200, 404]);
    expect(await vast.show(id)).toBeNull();
  });

  it.each([{ onstart: 'x'.repeat(4049) }, { env: '-e A=b' }, { disk: 7 }, { image: null }])(
    'are not created from an order that Vast would refuse (%#)',
    async (order) => {
      const vast = await MarketClient.start();
      expect(await vast.create(1, order)).toMatchObject({ status: 400, json: { error: 'invalid_args' } });
      expect(vast.market.rentals()).toEqual([]);
    },
  );

  it('need the account key, or their own key for themselves', async () => {
    const vast = await MarketClient.start({ apiKey: 'key' });
    const [one, other] = [await vast.rent(1), await vast.rent(2)];
    expect((await vast.call('GET', '/api/v1/instances/', undefined, null)).status).toBe(403);
    expect(await vast.destroy(one.id, 'wrong')).toMatchObject({ status: 404, json: { error: 'auth_error' } });
    expect((await vast.destroy(other.id, one.apiKey)).status).toBe(403);
    await vast.destroy(one.id, one.apiKey);
    expect([one.destroyedBy, other.destroyedBy]).toEqual(['itself', null]);
  });
});

describe('the simulated account', () => {
  it('pays for the disk throughout and for the GPU while running, and rents nothing without credit', async () => {
    freezeClock('2026-03-01T00:00:00Z');
    const offers = [offerRow({ id: 1, dph: 2, usdPerGbMonth: 0.72 })];
    const vast = await MarketClient.start({ offers, creditUsd: 4, startupSeconds: 1000 });
    const { id } = await vast.rent(1, { disk: 100 });
    vi.setSystemTime('2026-03-01T01:00:00Z');
    vast.market.setStatus(id, 'running');
    vi.setSystemTime('2026-03-01T03:00:00Z');
    await vast.destroy(id);
    vi.setSystemTime('2026-03-01T09:00:00Z');

    const chargedFrom = async (time: string) => {
      const day = { gte: Date.parse(time) / 1000, lte: Date.now() / 1000 };
      return (await vast.call('GET', `/api/v0/charges/?select_filters=${JSON.stringify({ day })}`)).json.results;
    };
    expect(await chargedFrom('2026-03-01T00:00:00Z')).toMatchObject([{ source: `instance-${id}`, amount: 4.3 }]);
    expect(await chargedFrom('2026-03-01T02:00:00Z')).toMatchObject([{ amount: 2.1 }]);
    expect(await chargedFrom('2026-03-01T04:00:00Z')).toEqual([]);
    expect((await vast.call('GET', '/api/v0/users/current')).json).toMatchObject({
      credit: 0,
      balance: expect.closeTo(-0.3),
    });
    expect((await vast.create(1)).json.error).toBe('insufficient_credit');
  });

  it("is held to Vast's pace and daily quota on request", async () => {
    freezeClock('2026-03-01T23:00:00Z');
    const vast = await MarketClient.start({ rateLimits: true, searchQuotaRows: 4 });
    expect([(await vast.create(1)).status, (await vast.create(2)).status]).toEqual([200, 429]);
    const search = () => vast.call('POST', '/api/v0/bundles/', {});
    expect((await search()).headers.get('x-ratelimit-remaining')).toBe('2');
    await search();
    expect(await search()).toMatchObject({ status: 429, json: { error: 'search_quota_exceeded', retry_after: 3600 } });
    vi.setSystemTime('2026-03-02T00:00:00Z');
    expect([(await search()).status, (await vast.create(2)).status]).toEqual([200, 200]);
  });

  it('remembers the most that was rented at once, foreign machines aside', async () => {
    const vast = await MarketClient.start();
    vast.market.addForeign();
    const [one] = [await vast.rent(1), await vast.rent(2)];
    vast.market.reprice(one.id, 2);
    await vast.destroy(one.id);
    await vast.rent(3);
    expect(vast.market.peak()).toEqual({ dph: 2.5, count: 2 });
  });
});

describe('a JSON reply', () => {
  it("names no charset, which Vast's CLI would refuse", async () => {
    const { headers } = await (await MarketClient.start()).call('POST', '/api/v0/bundles/', {});
    expect(headers.get('content-type')).toBe('application/json');
  });
});

describe('an injected fault', () => {
  it('strikes as often as asked, or until it is cleared', async () => {
    const vast = await MarketClient.start();
    const statuses = async () => [(await vast.list()).status, (await vast.list()).status, (await vast.list()).status];
    vast.market.inject('list-502', { times: 2 });
    expect(await statuses()).toEqual([502, 502, 200]);
    const fault = vast.market.inject('bad-key', { times: Number.POSITIVE_INFINITY });
    expect(await statuses()).toEqual([404, 404, 404]);
    fault.clear();
    expect(await statuses()).toEqual([200, 200, 200]);
    expect([fault.hits, vast.market.requests('list')]).toEqual([3, 9]);
  });

  it('can rent a machine, lose the reply and list the machine only later', async () => {
    freezeClock('2026-03-01T00:00:00Z');
    const vast = await MarketClient.start();
    vast.market.inject('create-then-drop', { listAfterMs: 5000 });
    await expect(vast.create(1)).rejects.toThrow();
    expect(idsOf((await vast.list()).json)).toEqual([]);
    vi.setSystemTime('2026-03-01T00:00:05Z');
    expect(idsOf((await vast.list()).json)).toEqual([vast.market.live()[0]?.id]);
  });
});
