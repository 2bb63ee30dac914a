import { describe, expect, it } from 'vitest';
import { highestPrice } from '../../../domain/budget/agreed-price.js';
import { approve } from '../../../operations/agent/approvals.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { switchPower } from '../../../operations/instance/power.js';
import { noteCall } from '../../../operations/instance/returns.js';
import { reviewTimeout } from '../../../operations/instance/timeouts.js';
import { previewSettings } from '../../../operations/planner/preview.js';
import { spendReport } from '../../../operations/spend/report.js';
import { showInstance } from '../../../operations/views/instances.js';
import { overview } from '../../../operations/views/overview.js';
import { offerRow } from '../../../sim/vast/index.js';
import { operationsForTest } from '../../support/operations.js';
import { alertTexts, beginRun, committedDph, expire, monitor, pauseKinds, runAgent, shunnedHosts } from './steps.js';

/** With 250 GB: $0.60/h on demand, and $0.30/h as the least bid, of which $0.10 is the disk. */
const offer = (id, spec = {}) => offerRow({ id, dph: 0.5, usdPerGbMonth: 0.288, fields: { min_bid: 0.2 }, ...spec });

async function biddingFleet(settings = {}, offers = [1, 2, 3, 4, 5, 6].map((id) => offer(id))) {
  const ops = await operationsForTest({
    settings: { max_bid_instances: 6, disk_gb: 250, ...settings },
    market: { offers },
  });
  const bid = async (id, state = 'running') => {
    const row = await ops.rent(id, { bidDph: 0.3 });
    await expect.poll(() => ops.rentalOf(row).status.actual, { timeout: 20_000 }).toBe('running');
    return ops.walk(row, state);
  };
  const call = async (row, report) => ops.report(await noteCall(ops.ctx, await ops.read(row)), report);
  const show = ({ uuid }) => showInstance(ops.ctx, uuid);
  return { ops, bid, call, show, idOf: (row) => ops.rentalOf(row).id };
}

describe('renting by bid', () => {
  it('names an outbid machine among those that a target of 0 ends, and bills only its disk until then', async () => {
    const { ops, bid, idOf } = await biddingFleet({ target_proofs_hr: 100 });
    const row = await bid(1);
    ops.market.outbid(idOf(row));
    await monitor(ops);
    expect(await overview(ops.ctx)).toMatchObject({ dph: expect.closeTo(0.3), billed_dph: expect.closeTo(0.1) });
    const preview = await previewSettings(ops.ctx, { target_proofs_hr: 0, autonomy: 'auto' });
    expect(preview).toMatchObject({ sheds: [{ uuid: row.uuid }], dph_after: 0 });
  });

  it('bids the price less the disk, and never changes it although the offer echoes it', async () => {
    const { ops, show } = await biddingFleet();
    const row = await ops.rent(1, { bidDph: 0.35 });
    await monitor(ops);
    expect(ops.market.offers()[0].min_bid).toBe(0.25);
    expect(ops.rentalOf(row).bidDph).toBe(0.25);
    expect(await show(row)).toMatchObject({ bid_dph: 0.35, offer: { dph: expect.closeTo(0.6) }, interruptions: [] });
    expect(await committedDph(ops)).toBeCloseTo(0.35);
  });

  it.each([
    [{ max_bid_instances: 0 }, 0.3, /1 bid, over max_bid_instances 0.*\n.*max_bid_instances=1/],
    [{}, 0.29, /would lose: the least is now \$0\.3000\/h/],
    [{}, 0.7, /above its on-demand price/],
    [{ max_dph: 0.25 }, 0.3, /over max_dph/],
  ])('with %o refuses a bid of %d', async (settings, bidDph, message) => {
    const { ops } = await biddingFleet(settings);
    await expect(ops.launch(1, { bidDph })).rejects.toThrow(message);
  });

  it("never sets a bid against the fleet's own machine, whichever came first", async () => {
    const twin = (id, machineId) => offer(id, { machineId, fields: { min_bid: 0.2, gpu_ids: [id] } });
    const { ops } = await biddingFleet({}, [twin(1, 7), twin(2, 7), twin(3, 8), twin(4, 8)]);
    const [bid, firm] = [await ops.rent(1, { bidDph: 0.3 }), await ops.rent(3)];
    await expect(ops.launch(2)).rejects.toThrow(`has ${bid.label} on that host`);
    await expect(ops.launch(4, { bidDph: 0.3 })).rejects.toThrow(`has ${firm.label} on that host`);
    await expect(ops.launch(4)).resolves.toBeDefined();
  });

  it('leaves nothing of a create that loses, and holds it against nobody', async () => {
    const { ops } = await biddingFleet({ max_failed_launches: 1 });
    ops.market.inject('create-stillborn');
    const row = await ops.destroy(await ops.rent(1, { bidDph: 0.3 }));
    expect(row).toMatchObject({
      kill_reason: expect.stringContaining('its bid lost'),
      interruptions: [{ cause: 'outbid' }],
    });
    expect([ops.market.live(), await shunnedHosts(ops), await pauseKinds(ops)]).toEqual([[], [], []]);
  });

  it('ends a rental that the market bills on demand although it was a bid', async () => {
    const { ops } = await biddingFleet();
    ops.market.inject('create-overbilled');
    const row = await ops.rent(1, { bidDph: 0.3, agreed: highestPrice(0.7) });
    await monitor(ops);
    expect((await ops.read(row)).kill_reason).toContain('the price agreed was $0.30/h');
  });

  it('sheds only bids for a lower max_bid_instances, the outbid first, and goes on renting on demand', async () => {
    const { ops, bid, idOf } = await biddingFleet({ scale_down_delay: 60 });
    const rows = [await ops.run(1, 40), await bid(2), await bid(3)];
    ops.market.outbid(idOf(rows[2]));
    await ops.set({ max_bid_instances: 1 });
    rows.push(await ops.rent(4));
    await monitor(ops, 61);
    expect(await ops.states(rows)).toEqual(['running', 'running', 'killed', 'loading']);
    expect((await ops.read(rows[2])).kill_reason).toContain('2 bids, over max_bid_instances 1');
  });

  it("takes the planner's bid through an approval at that price", async () => {
    const { ops } = await biddingFleet({ target_proofs_hr: 40, autonomy: 'approve' });
    expect(await runAgent(ops)).toMatchObject([{ outcome: 'waiting', arguments: { bid_dph: 0.3 } }]);
    expect((await approve(ops.ctx, 1)).description).toContain('at a bid of $0.30/h');
    expect(await committedDph(ops)).toBeCloseTo(0.3);
  });
});

describe('being outbid', () => {
  it('is no fault at any stage, even for the whole fleet, and keeps every bid reserved', async () => {
    const { ops, bid, idOf } = await biddingFleet({ max_failed_launches: 1, offline_grace: 0 });
    const rows = [];
    for (const [at, state] of ['loading', 'registered', 'params_done', 'bench_done', 'running'].entries())
      rows.push(await bid(at + 1, state));
    await ops.heartbeat(rows.slice(1));
    for (const [at, row] of rows.entries())
      at % 2 ? ops.market.takeGpus(idOf(row)) : ops.market.outbid(idOf(row), { needsStart: at === 4 });
    await monitor(ops);
    await monitor(ops, 3 * 3600);
    expect(await ops.states(rows)).toEqual(Array(5).fill('outbid'));
    expect(await overview(ops.ctx)).toMatchObject({
      dph: expect.closeTo(1.5),
      projected_proofs_hr: 0,
      stopped: Array(5).fill({ state: 'outbid', dph: expect.closeTo(0.1), reserved_dph: 0.3 }),
    });
    expect((await ops.notifications()).filter(({ text }) => text.includes('→ outbid'))).toHaveLength(5);

    await ops.advance(21 * 3600);
    for (const row of rows)
      expect((await expire(ops, row)).kill_reason).toBe('no winning bid within park_timeout (1d)');
    expect([await shunnedHosts(ops), await pauseKinds(ops), await alertTexts(ops)]).toEqual([[], [], []]);
  });

  it('returns a starting machine to its stage with the time that it had left, and books one download', async () => {
    const { ops, bid, call, show, idOf } = await biddingFleet({ params_gb: 100 }, [offer(1, { usdPerGbDown: 0.01 })]);
    const row = await bid(1, 'registered');
    for (const minutesLeft of [60, 30]) {
      ops.market.outbid(idOf(row));
      await monitor(ops, 1800);
      await monitor(ops, 7200);
      ops.market.freeGpus(idOf(row));
      await monitor(ops, 0);
      expect(await ops.states([row])).toEqual(['resuming']);
      expect((await call(row, { step: 'register' })).state).toBe('registered');
      expect(Date.parse((await show(row)).deadline_at) - ops.ctx.clock.nowMs()).toBe(minutesLeft * 60_000);
    }
    await ops.walk(row, 'params_done');
    const { total } = await spendReport(ops.ctx, {});
    expect(total).toMatchObject({ download_usd: 1, gpu_usd: expect.closeTo(0.2, 2), disk_usd: expect.closeTo(0.5, 2) });
    expect(Date.parse((await show(row)).deadline_at) - ops.ctx.clock.nowMs()).toBe(45 * 60_000);
  });

  it('believes a machine that is back before the listing does, and does not take its old silence for a symptom', async () => {
    const { ops, bid, call, idOf } = await biddingFleet({ offline_grace: 0 });
    const row = await bid(1);
    await ops.heartbeat([row]);
    ops.market.outbid(idOf(row));
    await monitor(ops);
    await monitor(ops, 3600);
    expect((await call(row, { step: 'register' })).state).toBe('resuming');
    expect((await call(row, { step: 'drained' })).state).toBe('resuming');
    expect(await call(row, { step: 'running' })).toMatchObject({ state: 'running', running_at: row.running_at });
    await monitor(ops);
    expect(await ops.read(row)).toMatchObject({
      state: 'running',
      symptom: null,
      interruptions: [{ resumed_at: expect.any(String) }],
    });
  });

  it('neither gives up nor underbooks a bid that has won again while drover was away', async () => {
    const { ops, bid, show, idOf } = await biddingFleet();
    const row = await bid(1);
    ops.market.outbid(idOf(row));
    await monitor(ops, 0);
    ops.market.freeGpus(idOf(row));
    await ops.advance(30 * 3600, { away: true });
    expect((await reviewTimeout(ops.ctx, row.uuid)).overdue).toBe(false);
    expect((await (await beginRun(ops)).call('stop_instance', { instance: row.label })).error).toContain(
      'may have started',
    );
    await monitor(ops, 0);
    expect(await expire(ops, row)).toMatchObject({ state: 'resuming' });
    expect((await show(row)).cost_usd).toBeCloseTo(30 * 0.3);
  });

  it('asks for the start of a bid that has won again and waits for one', async () => {
    const { ops, bid, idOf } = await biddingFleet();
    const row = await bid(1);
    ops.market.outbid(idOf(row), { needsStart: true });
    await monitor(ops);
    await monitor(ops, 600);
    expect((await ops.read(row)).power_order).toBeNull();
    ops.market.freeGpus(idOf(row));
    await monitor(ops);
    await switchPower(ops.ctx, row.uuid);
    await monitor(ops);
    expect(await ops.states([row])).toEqual(['resuming']);
  });

  it('is told from exhausted credit, from a container that has exited, from a host that is offline, and from the end of a drain', async () => {
    const { ops, bid, idOf } = await biddingFleet();
    const rows = [await bid(1), await bid(2), await bid(3), await bid(4)];
    ops.market.setCredit(0);
    ops.market.setStatus(idOf(rows[0]), 'exited', { intended: 'stopped' });
    await monitor(ops);
    expect(await ops.states(rows)).toEqual(Array(4).fill('running'));

    ops.market.setCredit(100);
    ops.market.setStatus(idOf(rows[1]), 'offline');
    ops.market.setStatus(idOf(rows[3]), 'exited');
    await killForOperator(ops.ctx, { instance: rows[2].uuid, drain: true });
    ops.market.outbid(idOf(rows[2]));
    await monitor(ops);
    expect(await ops.states(rows)).toEqual(['outbid', 'running', 'killed', 'running']);
  });

  it('lets the agent give any number up, and shows what the bid saved and lost', async () => {
    const { ops, bid, idOf } = await biddingFleet({ max_stops_per_hour: 0, target_proofs_hr: 500 });
    const row = await bid(1, 'bench_done');
    await ops.advance(3600);
    await ops.walk(row);
    ops.market.outbid(idOf(row));
    await monitor(ops, 9 * 3600);
    await ops.advance(3600);
    expect(await (await beginRun(ops)).call('stop_instance', { instance: row.label })).toMatchObject({ ok: true });
    // Ten hours at $0.30 off, an hour of disk, and an hour's start at the on-demand price.
    expect((await spendReport(ops.ctx, {})).savings).toEqual({
      bids: {
        rentals: 1,
        gained_usd: expect.closeTo(3),
        lost_usd: expect.closeTo(0.7),
        saved_usd: expect.closeTo(2.3),
      },
    });
  });
});
