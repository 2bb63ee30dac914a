import { describe, expect, it } from 'vitest';
import { endForOperator } from '../../../operations/instance/end.js';
import { deploy } from '../../../operations/instance/operator-launch.js';
import { instancePassMark, sendCreate } from '../../../operations/instance/rent.js';
import { banHost, hostNamed, unbanHost } from '../../../operations/market/bans.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { readSettings } from '../../../operations/settings.js';
import { spendReport } from '../../../operations/spend/report.js';
import { showInstance } from '../../../operations/views/instances.js';
import { listOffers } from '../../../operations/views/offers.js';
import { gpuType } from '../../../sim/runpod/index.js';
import { offerRow } from '../../../sim/vast/index.js';
import { plainPod } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { matching, monitor, offersAt, startNextDay } from './steps.js';

describe.each([
  { name: 'vast', offerId: 1, raise: (ops) => ops.market.setOffers(offersAt(1.27)) },
  { name: 'runpod', offerId: plainPod, raise: (ops) => ops.runPod.setStock([gpuType({ dph: 1.235 })]) },
])('a price that rises on $name after the search', ({ name, offerId, raise }) => {
  async function searched() {
    const ops = await operationsForTest({ runPod: {}, settings: { markets: name } });
    const { dph } = (await listOffers(ops.ctx)).offers.find(({ id }) => id === offerId).offer;
    const order = () => deploy(ops.ctx, { offerId, maxPriceDph: dph, waitSeconds: 0 });
    return { ops, order, market: name === 'vast' ? ops.market : ops.runPod };
  }

  it('refuses the deploy, and logs that', async () => {
    const { ops, order, market } = await searched();
    raise(ops);
    await expect(order()).rejects.toThrow(/now costs \$1\.27\/h, and the price agreed was \$0\.[56]\d\/h/);
    expect(market.requests('create')).toBe(0);
    expect(ops.log.at(-1)).toMatch(`warn Refused a deploy`);
    expect(ops.log.at(-1)).toMatch(`offer ${offerId}: it now costs`);
  });

  it('withdraws a launch whose create has waited', async () => {
    const { ops, order, market } = await searched();
    const { uuid } = await order();
    raise(ops);
    await ops.advance(6);
    expect((await sendCreate(ops.ctx, uuid)).kill_reason).toMatch('now costs $1.27/h');
    expect(market.requests('create')).toBe(0);
  });

  it('ends a rental that bills more than was agreed, with a warning that names the offer', async () => {
    const { ops, order, market } = await searched();
    market.inject('create-overbilled');
    const row = await sendCreate(ops.ctx, (await order()).uuid);
    await monitor(ops);
    expect(await ops.read(row)).toMatchObject({ kill_cause: 'rent_failed', kill_reason: matching(/price agreed/) });
    const place = name === 'vast' ? 'offer 1 on host 1' : `offer ${plainPod}`;
    expect(ops.log).toContainEqual(matching(new RegExp(`^warn .*→ killed: .*, ${place}$`)));
  });
});

describe('a list of offers', () => {
  const rising = (count, from = 0.1) => offersAt(...Array.from({ length: count }, (_, at) => from + at / 1000));

  it('says where it is cut, also from the store, until a search has them all', async () => {
    const ops = await operationsForTest({ market: { offers: rising(376) } });
    const cut = matching(/^The list is cut at \$0\.29\/h\. .*Narrow the filter/);
    expect((await listOffers(ops.ctx)).markets).toMatchObject([{ cut }]);
    expect((await listOffers(ops.ctx, { stored: true })).markets).toMatchObject([{ cut }]);
    ops.market.setOffers(rising(100));
    await listOffers(ops.ctx);
    expect((await listOffers(ops.ctx, { stored: true })).markets).toMatchObject([{ offers: 100, cut: undefined }]);
  });

  it('passes over the cache when asked', async () => {
    const ops = await operationsForTest({ pacing: true, market: { offers: offersAt(0.37) } });
    const listAt = async (dph, request) => {
      await ops.advance(10);
      ops.market.setOffers(offersAt(dph));
      const { offers, markets } = await listOffers(ops.ctx, request);
      return [offers[0].offer.dph, markets[0].problem];
    };
    await listOffers(ops.ctx);
    expect(await listAt(0.4, {})).toEqual([0.37, null]);
    expect(await listAt(0.4, { fresh: true })).toEqual([0.4, null]);
  });

  it("says that it made no new search when the quota's rest is needed for launches", async () => {
    const ops = await operationsForTest({ pacing: true, market: { searchQuotaRows: 500 } });
    await startNextDay(ops);
    await listOffers(ops.ctx);
    await ops.advance(10);
    const { markets } = await listOffers(ops.ctx, { fresh: true });
    expect([markets[0].problem, ops.market.requests('search')]).toEqual([matching(/^No new search/), 1]);
  });

  it('leaves out a host that was rented since, until a new search shows what is left there', async () => {
    const onGpus = (id, gpu_ids) => offerRow({ id, machineId: 7, numGpus: gpu_ids.length, fields: { gpu_ids } });
    const ops = await operationsForTest({ market: { offers: [onGpus(1, [0]), onGpus(2, [0, 1]), onGpus(3, [1])] } });
    await listOffers(ops.ctx);
    await ops.rent(1);
    expect(await listOffers(ops.ctx, { stored: true })).toMatchObject({ offers: [], why_empty: matching(/rented/) });
    await ops.advance(1);
    expect((await listOffers(ops.ctx, { fresh: true })).offers).toMatchObject([{ id: 3 }]);
  });
});

it('lets a highest cost per task raise the pass mark, and never lower it', async () => {
  const ops = await operationsForTest({ settings: { min_rate: 40 } });
  const markFor = async (offerId, maxUsdPerProof) =>
    instancePassMark(await ops.launch(offerId, { overrides: { maxUsdPerProof } }), await readSettings(ops.ctx));
  expect([await markFor(1, 0.01), await markFor(2, 0.5)]).toEqual([50, 40]);
});

describe('a download of 100 GB at a cent each, on a link of 1 GB a second,', () => {
  async function downloading() {
    const offers = [offerRow({ id: 1, usdPerGbDown: 0.01, inetDownMbps: 8000 })];
    const ops = await operationsForTest({ market: { offers }, settings: { params_gb: 100, heartbeat_interval: 10 } });
    const row = await ops.walk(await ops.rent(1), 'registered');
    const after = async (seconds, gb?) => {
      await ops.advance(seconds);
      if (gb !== undefined) await ops.heartbeat([row], { progress_bytes: gb * 1e9 });
    };
    const booked = async () => (await showInstance(ops.ctx, row.uuid)).booked_download_usd;
    return { ops, row, after, booked, kill: () => endForOperator(ops.ctx, row.uuid, false) };
  }

  it('is booked as it goes, and whole at its end, whatever a late heartbeat says', async () => {
    const { ops, row, after, booked } = await downloading();
    expect(await booked()).toBe(0);
    await after(10, 20);
    expect(await booked()).toBeCloseTo(0.2);
    await ops.walk(row, 'params_done');
    await after(1, 30);
    expect(await booked()).toBe(1);
  });

  it.each([
    ['seconds after it began, by the link', [[3]], 0.03],
    ['between two heartbeats, by its speed', [[10, 5], [10, 10], [4]], 0.12],
    ['long after its last heartbeat, by that and one more', [[10, 5], [10, 10], [600]], 0.15],
    ['after its host has claimed far more, as the whole', [[10, 5000]], 1],
  ])('is booked when it is stopped %s', async (_when, steps, usd) => {
    const { ops, after, booked, kill } = await downloading();
    for (const [seconds, gb] of steps) await after(seconds, gb);
    await kill();
    await ops.advance(1);
    expect(await booked()).toBeCloseTo(usd, 6);
    expect((await spendReport(ops.ctx, {})).total.download_usd).toBeCloseTo(usd, 4);
  });
});

describe('a host', () => {
  it('is banned and freed with a receipt and a line in the log, each only for what changed', async () => {
    const ops = await operationsForTest();
    const { label } = await ops.run(1);
    const machines = [{ label, state: 'draining', held: false }];
    expect(await banHost(ops.ctx, 'vast:1', 'loud')).toEqual({ was_banned: false, machines });
    expect(await banHost(ops.ctx, 'vast:1', 'loud')).toEqual({ was_banned: true, machines });
    await banHost(ops.ctx, 'vast:1', '');
    expect(await hostRecords(ops.ctx)).toMatchObject([{ banned: 'loud' }]);
    expect(await unbanHost(ops.ctx, 'vast:1')).toEqual({ was_banned: true });
    expect(await unbanHost(ops.ctx, 'vast:1')).toEqual({ was_banned: false });
    expect(() => hostNamed(ops.ctx, 'nowhere')).toThrow('No market has a host');
    expect(ops.log.slice(-4)).toEqual([
      matching(/^info Host 1 was banned by .*: loud$/),
      matching(/^info Host 1 was banned by [^:]*$/),
      matching(/^info Host 1 was unbanned by /),
      matching(/^warn Refused .*"nowhere"/),
    ]);
  });

  it('has its country and a failed benchmark on record', async () => {
    const ops = await operationsForTest({ settings: { min_rate: 40 } });
    await ops.run(1, 12);
    expect(await hostRecords(ops.ctx)).toMatchObject([{ country: 'CA', failed_bench_rate: 12, benchmarks: [] }]);
  });
});
