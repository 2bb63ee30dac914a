import { describe, expect, it } from 'vitest';
import { highestPrice } from '../../../domain/budget/agreed-price.js';
import { releasedHostId } from '../../../domain/views/released.js';
import { approve } from '../../../operations/agent/approvals.js';
import { listApprovals } from '../../../operations/agent/views.js';
import { deploy } from '../../../operations/instance/operator-launch.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { startRollout } from '../../../operations/rollout/requests.js';
import { rentReplacement } from '../../../operations/rollout/steps.js';
import { eventually } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { beginRun, committedDph, instancesOf, matching, monitor, offersAt, pauseKinds, runAgent } from './steps.js';

/** A fleet that wants one machine, with pacing, the offer cache and the default filter's `dph<=0.9`. */
const wantingOne = (prices: number[], settings = {}) =>
  operationsForTest({
    pacing: true,
    market: { offers: offersAt(...prices) },
    settings: { autonomy: 'auto', target_proofs_hr: 20, ...settings },
  });

/** The shortest life of a cached search is a minute. */
async function changePrices(ops, prices: number[], seconds = 50) {
  await ops.advance(seconds);
  ops.market.setOffers(offersAt(...prices));
}

/** The agent's launch at this price, whose create has not been sent. */
async function launchedAt(dph: number, settings = {}) {
  const ops = await wantingOne([dph], settings);
  expect(await runAgent(ops)).toMatchObject([{ outcome: 'done' }]);
  const [instance] = await instancesOf(ops);
  return { ops, instance };
}

const refusedFor = (pattern: RegExp) => [{ outcome: 'refused', detail: matching(pattern) }];

describe("a price that changes before the agent's launch", () => {
  it.each([
    ['far beyond the filter', 0.44, 4.03, /now costs \$4.03\/h.*\$0.44\/h/],
    ['by over 2%, within the filter', 0.5, 0.511, /now costs \$0.51\/h.*\$0.50\/h/],
    ['by under 2%, beyond the filter', 0.895, 0.905, /no longer passes offer_filter/],
  ])('is refused when it rises %s', async (_how, shown, now, reason) => {
    const ops = await wantingOne([shown]);
    const run = await beginRun(ops);
    await changePrices(ops, [now]);
    expect(await run.follow()).toMatchObject(refusedFor(reason));
    expect(await instancesOf(ops)).toEqual([]);
  });

  it.each([0.509, 0.3])('is what the launch counts, when it goes from $0.50 to %s', async (now) => {
    const ops = await wantingOne([0.5]);
    const run = await beginRun(ops);
    await changePrices(ops, [now]);
    expect(await run.follow()).toMatchObject([{ outcome: 'done' }]);
    expect(await committedDph(ops)).toBe(now);
  });

  it('is refused although the cache has been refreshed since the agent saw the offer', async () => {
    const ops = await wantingOne([0.44]);
    const run = await beginRun(ops);
    await changePrices(ops, [0.83], 3600);
    expect((await takeSnapshot(ops.ctx)).offers).toMatchObject([{ dph: 0.83 }]);
    expect(await run.follow()).toMatchObject(refusedFor(/\$0.83\/h.*\$0.44\/h/));
    expect(await runAgent(ops)).toMatchObject([{ outcome: 'done', detail: matching(/\$0.83/) }]);
  });

  it('makes the next run look elsewhere, although the cache still has the old price', async () => {
    const ops = await wantingOne([0.44, 0.6]);
    const run = await beginRun(ops);
    await changePrices(ops, [4.03, 0.6], 20);
    await run.follow();
    await ops.advance(10);
    expect(await runAgent(ops)).toMatchObject([{ outcome: 'done', arguments: { offer_id: 2 } }]);
  });

  it('is held against what get_offers last showed', async () => {
    const ops = await wantingOne([0.44], { target_proofs_hr: 0 });
    const run = await beginRun(ops);
    await run.call('get_offers');
    await changePrices(ops, [0.83], 3600);
    expect(await run.call('launch_instance', { offer_id: 1 })).toEqual({ error: matching(/\$0.83\/h.*\$0.44\/h/) });
    await run.call('get_offers');
    expect(await run.call('launch_instance', { offer_id: 1 })).toMatchObject({ ok: true });
  });

  it('is held against the search for an offer that the agent was never shown', async () => {
    const ops = await wantingOne([0.44, 4.03], { target_proofs_hr: 0 });
    const run = await beginRun(ops);
    await changePrices(ops, [0.83, 4.03]);
    expect(await run.call('launch_instance', { offer_id: 1 })).toEqual({ error: matching(/\$0.83\/h.*\$0.44\/h/) });
    expect(await run.call('launch_instance', { offer_id: 2 })).toEqual({ error: matching(/offer_filter/) });
  });
});

describe('a price that changes while a create waits for its turn', () => {
  it.each([
    ['rises by over 2%', 0.44, [4.03], {}, /now costs \$4.03\/h.*\$0.44\/h/],
    ['rises by under 2%, beyond the filter', 0.895, [0.905], {}, /no longer passes offer_filter/],
    ['rises by under 2%, beyond max_dph', 0.5, [0.505], { max_dph: 0.5 }, /no longer fits max_dph/],
    ['cannot be had any more', 0.5, [], {}, /has been taken/],
  ])('withdraws the launch, and blames nobody, when it %s', async (_how, shown, prices, settings, reason) => {
    const { ops, instance } = await launchedAt(shown, settings);
    await changePrices(ops, prices, 10);
    expect(await sendCreate(ops.ctx, instance.uuid)).toMatchObject({
      kill_cause: 'stopped',
      kill_reason: matching(reason),
    });
    expect([ops.market.requests('create'), await committedDph(ops), await pauseKinds(ops)]).toEqual([0, 0, []]);
  });

  it('is what the rental counts, when it is within bounds', async () => {
    const { ops, instance } = await launchedAt(0.5);
    await changePrices(ops, [0.505], 10);
    expect(await sendCreate(ops.ctx, instance.uuid)).toMatchObject({ state: 'loading', quoted_dph: 0.505 });
    expect(await committedDph(ops)).toBe(ops.rentalOf(instance).dph);
  });

  it('holds the create back for as long as it cannot be read', async () => {
    const { ops, instance } = await launchedAt(0.5);
    await ops.advance(10);
    ops.market.inject('search-502');
    await expect(sendCreate(ops.ctx, instance.uuid)).rejects.toThrow(/502/);
    expect(ops.market.requests('create')).toBe(0);
    await ops.advance(10);
    expect((await sendCreate(ops.ctx, instance.uuid)).market_id).not.toBeNull();
  });

  it('costs no second search when the create goes at once', async () => {
    const { ops, instance } = await launchedAt(0.5);
    await sendCreate(ops.ctx, instance.uuid);
    expect([ops.market.requests('search'), ops.market.live().length]).toEqual([1, 1]);
  });

  it("binds the operator's launch by its highest price and the limits, but not by the filter", async () => {
    const ops = await operationsForTest({ market: { offers: offersAt(0.5, 0.5, 0.5) }, settings: { max_dph: 3 } });
    const launches = [await ops.launch(1, { agreed: highestPrice(0.5) }), await ops.launch(2), await ops.launch(3)];
    await changePrices(ops, [0.505, 4.03, 2]);
    const reasons = [];
    for (const { uuid } of launches) reasons.push((await sendCreate(ops.ctx, uuid)).kill_reason);
    expect(reasons).toEqual([matching(/price agreed was \$0.50/), matching(/no longer fits max_dph/), null]);
    expect(ops.market.peak()).toEqual({ dph: 2, count: 1 });
  });
});

describe('a price that changes between the create and the listing', () => {
  it('ends the rental and shuns its host', async () => {
    const { ops, instance } = await launchedAt(0.44);
    ops.market.inject('create-overbilled', { priceFactor: 1.5 });
    await sendCreate(ops.ctx, instance.uuid);
    await ops.walk(instance, 'registered');
    await monitor(ops);
    expect(await ops.read(instance)).toMatchObject({
      kill_cause: 'rent_failed',
      kill_reason: matching(/\$0.66\/h.*\$0.44\/h/),
    });
    expect(await committedDph(ops)).toBeCloseTo(0.66);
    expect(await hostRecords(ops.ctx)).toMatchObject([{ shunned_until: expect.any(String) }]);
  });

  it('ends it too when the first listing does not show the price yet', async () => {
    const { ops, instance } = await launchedAt(0.44);
    await sendCreate(ops.ctx, instance.uuid);
    ops.market.reprice(ops.rentalOf(instance).id, 0);
    await monitor(ops);
    ops.market.reprice(ops.rentalOf(instance).id, 4.03);
    await monitor(ops);
    expect((await ops.read(instance)).kill_reason).toMatch(/\$4.03\/h.*\$0.44\/h/);
  });

  it('is counted and kept when it is within 2%, and so is a later rise, of which the agent hears', async () => {
    const { ops, instance } = await launchedAt(0.5);
    ops.market.inject('create-overbilled', { priceFactor: 1.01 });
    await sendCreate(ops.ctx, instance.uuid);
    await monitor(ops);
    expect(await ops.walk(instance)).toMatchObject({ state: 'running', offer: { dph: 0.505 } });
    ops.market.reprice(ops.rentalOf(instance).id, 0.7);
    await monitor(ops);
    expect(await ops.read(instance)).toMatchObject({ state: 'running', offer: { dph: 0.7 } });
    expect((await ops.notifications()).at(-1).text).toMatch(/bills \$0.70\/h/);
  });
});

describe('an approved launch', () => {
  async function waitingAt(dph: number) {
    const ops = await wantingOne([dph], { autonomy: 'approve' });
    await runAgent(ops);
    const [{ id }] = await listApprovals(ops.ctx, { limit: 1 });
    return { ops, id };
  }

  it.each([
    ['the cache has the old price', 0.83, 50],
    ['the cache has the new price', 0.83, 1500],
    ['the offer has left the search', 4.03, 1500],
  ])('is refused at a higher price, naming both, when %s', async (_when, now, seconds) => {
    const { ops, id } = await waitingAt(0.44);
    await changePrices(ops, [now], seconds);
    // The agent may be shown the new price meanwhile, but the operator was not.
    await (await beginRun(ops)).call('get_offers');
    if (now > 0.9) await ops.advance(10);
    const both = new RegExp(`now costs \\$${now}/h.*\\$0.44/h`);
    await expect(approve(ops.ctx, id)).rejects.toMatchObject({ kind: 'refused', message: matching(both) });
    expect(await listApprovals(ops.ctx, { limit: 1 })).toMatchObject([{ state: 'refused', outcome: matching(both) }]);
    expect(await instancesOf(ops)).toEqual([]);
  });

  it('goes within 2% of the price that the operator saw, and that price still binds its create', async () => {
    const { ops, id } = await waitingAt(0.5);
    await changePrices(ops, [0.508]);
    expect(await approve(ops.ctx, id)).toMatchObject({ outcome: 'carried out' });
    await changePrices(ops, [0.516]);
    const [{ uuid }] = await instancesOf(ops);
    expect((await sendCreate(ops.ctx, uuid)).kill_reason).toMatch(/price agreed was \$0.50/);
  });
});

describe("a rollout's launch", () => {
  it('is not made at a price above the one that it was chosen at, whenever that rises, and takes another offer', async () => {
    const ops = await wantingOne([0.5, 0.3, 0.44, 0.6]);
    const old = await ops.run(1);
    await ops.advance(10);
    const { id } = await startRollout(ops.ctx, { instance: old.uuid });
    const expectWait = (why: RegExp) => expect(rentReplacement(ops.ctx, id, old.label)).rejects.toThrow(why);
    const sendLast = async () => sendCreate(ops.ctx, (await instancesOf(ops)).at(-1).uuid);

    await changePrices(ops, [0.5, 0.83, 0.44, 0.6], 10);
    await expectWait(/now costs \$0.83\/h.*\$0.30\/h/);
    await ops.advance(10);
    await expectWait(/drains once/);
    await changePrices(ops, [0.5, 0.83, 0.83, 0.6], 10);
    expect((await sendLast()).kill_reason).toMatch(/now costs \$0.83\/h.*\$0.44\/h/);
    await ops.advance(10);
    await expectWait(/drains once/);
    await sendLast();
    expect(ops.market.rentals().map(({ dph }) => dph)).toEqual([0.5, 0.6]);
  });
});

describe("the operator's launch", () => {
  /** Stands in for the workflow, whose create a deploy waits for. */
  async function createsFor<T>(ops, deploys: Promise<T>): Promise<T> {
    const sendAll = async () => {
      const instances = await instancesOf(ops);
      expect(instances).not.toEqual([]);
      for (const { uuid } of instances) await sendCreate(ops.ctx, uuid);
    };
    return (await Promise.all([deploys, eventually(sendAll)]))[0];
  }

  it('is refused a fraction of a cent above its highest price, naming both, and leaves its key free', async () => {
    const ops = await operationsForTest({ market: { offers: offersAt(0.441) } });
    for (const which of [{ offerId: 1 }, { host: releasedHostId(1) }]) {
      await expect(deploy(ops.ctx, { ...which, maxPriceDph: 0.44, key: 'a' })).rejects.toMatchObject({
        kind: 'refused',
        message: matching(/now costs \$0.4410\/h.*\$0.4400\/h/),
      });
    }
    const rented = await createsFor(ops, deploy(ops.ctx, { offerId: 1, maxPriceDph: 0.441, key: 'a' }));
    expect(ops.market.live().map(({ id }) => String(id))).toEqual([rented.market_id]);
  });

  it('happens once for one key, sent at once or later, whichever offer it names', async () => {
    const ops = await operationsForTest();
    const orders = [{ offerId: 1 }, { offerId: 1 }, { offerId: 2 }, { host: releasedHostId(1) }];
    const sendAll = () => Promise.all(orders.map((order) => deploy(ops.ctx, { ...order, key: 'a' })));
    const first = await createsFor(ops, sendAll());
    await ops.advance(86_400);
    const uuids = [...first, ...(await sendAll())].map(({ uuid }) => uuid);
    expect([new Set(uuids).size, (await instancesOf(ops)).length, ops.market.requests('create')]).toEqual([1, 1, 1]);
  });

  it("answers with its key's launch, when that takes the host's only offer while the repeat looks for it", async () => {
    const ops = await operationsForTest();
    const vast = ops.ctx.markets.named('vast');
    const { offersOfHost } = vast;
    let first: { uuid: string };
    vast.offersOfHost = async (...query) => {
      first = await createsFor(ops, deploy(ops.ctx, { offerId: 1, key: 'a' }));
      return offersOfHost(...query);
    };
    expect((await deploy(ops.ctx, { host: releasedHostId(1), key: 'a' })).uuid).toBe(first.uuid);
  });

  it('repeats the failure of its key, and sends no second create', async () => {
    const ops = await operationsForTest();
    ops.market.inject('create-taken');
    await expect(createsFor(ops, deploy(ops.ctx, { offerId: 1, key: 'a' }))).rejects.toThrow(/no_such_ask/);
    await expect(deploy(ops.ctx, { offerId: 1, key: 'a' })).rejects.toThrow(/no_such_ask/);
    expect(ops.market.requests('create')).toBe(1);
  });

  it('sends one create when it comes twice at once without a key', async () => {
    const ops = await operationsForTest();
    const replies = await Promise.allSettled([ops.rent(1), ops.rent(1)]);
    expect(replies.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    expect(ops.market.requests('create')).toBe(1);
  });
});
