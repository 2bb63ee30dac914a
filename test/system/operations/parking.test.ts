import { describe, expect, it } from 'vitest';
import { approve } from '../../../operations/agent/approvals.js';
import { pause } from '../../../operations/budget/pauses.js';
import { recordHeartbeat } from '../../../operations/health/heartbeat.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hold } from '../../../operations/instance/holds.js';
import { switchForOperator } from '../../../operations/instance/parking.js';
import { switchPower } from '../../../operations/instance/power.js';
import { applyReport } from '../../../operations/instance/reports.js';
import { banHost } from '../../../operations/market/bans.js';
import { startRollout } from '../../../operations/rollout/requests.js';
import { RolloutReview } from '../../../operations/rollout/review.js';
import { spendReport } from '../../../operations/spend/report.js';
import { adoptLost } from '../../../operations/takeover/adopt.js';
import { transact } from '../../../operations/transaction.js';
import { offerRow } from '../../../sim/vast/index.js';
import { plainPod } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { beginRun, committedDph, expire, instancesOf, monitor, runAgent, shunnedHosts, untilCleared } from './steps.js';

/** With 250 GB: $0.60/h, of which $0.10 is the disk. */
const offers = [1, 2, 3, 4].map((id) => offerRow({ id, dph: 0.5, usdPerGbMonth: 0.288 }));

async function parkingFleet(settings = {}, options = {}) {
  const ops = await operationsForTest({
    settings: { max_parked: 3, disk_gb: 250, scale_down_delay: 0, ...settings },
    market: { offers },
    ...options,
  });
  const { ctx } = ops;
  const ask = (verb, { uuid }) => switchForOperator(ctx, verb, uuid);
  const obey = ({ uuid }) => switchPower(ctx, uuid);
  async function park(row) {
    await ask('park', row);
    await ops.report(row, { step: 'drained' });
    return obey(row);
  }
  return { ops, ctx, ask, obey, park, idOf: (row) => ops.rentalOf(row).id };
}

describe('parking', () => {
  it('counts a machine in full until the market shows it stopped, and then its disk alone', async () => {
    const { ops, ctx, ask, obey } = await parkingFleet();
    const row = await ops.run(1);
    await ask('park', row);
    expect(await recordHeartbeat(ctx, await ops.read(row), {})).toMatchObject({
      state: 'draining',
      drain: 'stop',
      running_orphan_timeout: 1800,
    });
    await ops.report(row, { step: 'drained' });
    ops.market.inject('manage-ignored');
    await expect(obey(row)).rejects.toThrow('does not show it as stopped');
    expect(await committedDph(ops)).toBeCloseTo(0.6);

    expect(await obey(row)).toMatchObject({ state: 'parked', interruptions: [{ cause: 'parked', resumed_at: null }] });
    expect(await committedDph(ops)).toBeCloseTo(0.1);
    await monitor(ops, 7200);
    expect(await ops.read(row)).toMatchObject({ state: 'parked', symptom: null });
    expect((await applyReport(ctx, row.uuid, { step: 'drained' })).verdict.kind).toBe('refused');
    expect((await spendReport(ctx, {})).total).toMatchObject({
      gpu_usd: expect.closeTo(0),
      disk_usd: expect.closeTo(0.2),
    });
  });

  it('parks after drain_timeout too, and destroys a machine that will not stop', async () => {
    const { ops, ask, obey } = await parkingFleet();
    const row = await ask('park', await ops.run(1));
    await ops.advance(900);
    expect(await expire(ops, row)).toMatchObject({ state: 'draining', power_order: 'stop' });
    ops.market.inject('manage-502', untilCleared);
    await expect(obey(row)).rejects.toThrow();
    await ops.advance(3600, { away: true });
    await expect(obey(row)).rejects.toThrow();
    await ops.advance(300);
    expect((await obey(row)).kill_reason).toContain('its stop was not confirmed in 5m');
    expect(await shunnedHosts(ops)).toEqual([]);
  });

  it('is refused for what cannot be parked, and beyond max_parked', async () => {
    const { ops, ctx, ask } = await parkingFleet(
      { max_parked: 1, max_bid_instances: 1, markets: ['vast', 'runpod'] },
      { runPod: {} },
    );
    const [first, second, held] = await ops.runAll(1, 2, 3);
    await hold(ctx, held.uuid, 60);
    await expect(ask('park', held)).rejects.toThrow('it is held');
    const bid = await ops.rent(4, { bidDph: 0.5 });
    await expect(ask('park', await ops.walk(bid))).rejects.toThrow('it is a bid');
    await expect(ask('park', await ops.run(plainPod))).rejects.toThrow('on RunPod');
    await expect(ask('unpark', first)).rejects.toThrow('it is running, and not parked');
    await ask('park', first);
    await expect(ask('park', second)).rejects.toThrow('2 parked machines, over max_parked 1');
  });

  it('gives way to a drain, a ban, a lower limit and a rollout', async () => {
    const { ops, ctx, ask, park } = await parkingFleet({ max_parked: 4 });
    const rows = await ops.runAll(1, 2, 3, 4);
    await ask('park', rows[0]);
    await killForOperator(ctx, { instance: rows[0].uuid, drain: true });
    await ops.report(rows[0], { step: 'drained' });
    for (const row of rows.slice(1)) await park(row);
    await banHost(ctx, 'vast:2', '');
    expect(await ops.states(rows)).toEqual(['killed', 'killed', 'parked', 'parked']);

    await ops.set({ max_parked: 1 });
    await monitor(ops);
    expect((await ops.states(rows.slice(2))).sort()).toEqual(['killed', 'parked']);
    await ops.set({ image: 'example/prover:2' });
    await startRollout(ctx, { outdated: true });
    await transact(ctx, async (tx) => (await RolloutReview.lock(ctx, tx)).review());
    expect(await ops.states(rows)).toEqual(Array(4).fill('killed'));
    expect(ops.market.rentals()).toHaveLength(4);
  });

  it('ends after park_timeout, unless the machine is held', async () => {
    const { ops, ctx, park } = await parkingFleet({ park_timeout: '2h' });
    const rows = [await park(await ops.run(1)), await park(await ops.run(2))];
    await hold(ctx, rows[1].uuid, 3 * 3600);
    await ops.advance(7200);
    expect([(await expire(ops, rows[0])).kill_reason, (await expire(ops, rows[1])).state]).toEqual([
      'no unpark within park_timeout (2h)',
      'parked',
    ]);
    expect([await committedDph(ops), await shunnedHosts(ops)]).toEqual([expect.closeTo(0.2), []]);
  });
});

describe('unparking', () => {
  it('passes the guard, and shows the start that it spared', async () => {
    const { ops, ctx, ask, obey, park } = await parkingFleet({ max_dph: 1 });
    const row = await ops.rent(1);
    await ops.advance(7200);
    await park(await ops.walk(row));
    await ops.run(2);
    await ops.advance(3 * 3600);
    await expect(ask('unpark', row)).rejects.toThrow('$1.20/h, over max_dph');
    await ops.set({ max_dph: 2, max_instances: 2, max_launches_per_hour: 0 });
    await ask('unpark', row);
    expect(await committedDph(ops)).toBeCloseTo(1.2);
    await obey(row);
    expect(await recordHeartbeat(ctx, await ops.read(row), {})).toMatchObject({
      state: 'bench_done',
      running_orphan_timeout: null,
    });
    await ops.advance(600);
    expect((await ops.report(row, { step: 'running' })).state).toBe('running');
    // Two hours of start, less ten minutes to resume, against three hours of disk.
    expect((await spendReport(ctx, {})).savings.parking).toMatchObject({
      gained_usd: expect.closeTo(1.1),
      lost_usd: expect.closeTo(0.3),
    });
  });

  it('takes a refused start back, counts it in full until then, and gives no more time for it', async () => {
    const { ops, ask, obey, park, idOf } = await parkingFleet({ park_timeout: '2h' });
    const row = await park(await ops.run(1));
    ops.market.takeGpus(idOf(row));
    await ops.advance(3600);
    await ask('unpark', row);
    expect(await obey(row)).toMatchObject({ state: 'resuming', power_order: 'stop' });
    expect(await committedDph(ops)).toBeCloseTo(0.6);
    expect(await obey(row)).toMatchObject({
      state: 'parked',
      unpark_refused_at: ops.ctx.clock.now(),
      interruptions: [{ resumed_at: null }],
    });

    ops.market.freeGpus(idOf(row));
    expect(ops.rentalOf(row).status).toMatchObject({ actual: 'exited', intended: 'stopped' });
    await ops.advance(3600);
    expect((await expire(ops, row)).state).toBe('killed');
  });

  it('parks a machine again whose start was accepted, and never came', async () => {
    const { ops, ask, obey, park } = await parkingFleet({ max_parked: 1 });
    const [row, other] = await ops.runAll(1, 2);
    await ask('unpark', await park(row));
    ops.market.inject('manage-ignored');
    await obey(row);
    await monitor(ops, 60);
    expect((await ops.read(row)).power_order).toBeNull();
    await monitor(ops, 120);
    await expect(ask('park', other)).rejects.toThrow('over max_parked');
    expect(await obey(row)).toMatchObject({ state: 'parked', unpark_refused_at: expect.any(String) });
  });

  it('sends no start once the fleet is paused', async () => {
    const { ops, ctx, ask, obey, park } = await parkingFleet();
    const row = await ask('unpark', await park(await ops.run(1)));
    await pause(ctx, {});
    await obey(row);
    expect(ops.rentalOf(row).stops).toMatchObject([{ toMs: null }]);
    expect((await obey(row)).state).toBe('parked');
    await expect(ask('unpark', row)).rejects.toThrow('paused');
  });

  it('counts a machine that somebody else starts in full, and stops it again if it is queued or does not fit', async () => {
    const { ops, obey, park, idOf } = await parkingFleet();
    const rows = await ops.runAll(1, 2, 3);
    for (const row of rows) await park(row);
    await ops.set({ max_dph: 1, scale_down_delay: '1h' });
    ops.market.takeGpus(idOf(rows[2]));
    for (const row of rows) ops.market.setPower(idOf(row), 'running');
    await monitor(ops);
    expect(await committedDph(ops)).toBeCloseTo(1.8);
    for (const row of rows) await obey(row);
    expect(await ops.states(rows)).toEqual(['resuming', 'parked', 'parked']);
    expect(rows.map((row) => ops.rentalOf(row).status.intended)).toEqual(['running', 'stopped', 'stopped']);
  });
});

describe('the agent', () => {
  it('parks within max_stops_per_hour, and unparks before it rents', async () => {
    const { ops, ctx, obey } = await parkingFleet({ target_proofs_hr: 200, max_stops_per_hour: 1 });
    const rows = await ops.runAll(1, 2);
    const run = await beginRun(ops);
    expect(await run.call('park_instance', { instance: rows[0].label })).toMatchObject({ ok: true });
    expect((await run.call('park_instance', { instance: rows[1].label })).error).toContain('max_stops_per_hour');
    await run.follow();
    await ops.report(rows[0], { step: 'drained' });
    await obey(rows[0]);

    await ops.set({ autonomy: 'approve' });
    expect(await runAgent(ops)).toMatchObject([{ tool: 'unpark_instance', outcome: 'waiting' }]);
    await approve(ctx, 1);
    expect(await ops.states(rows)).toEqual(['resuming', 'running']);
  });

  it('needs approval to unpark well past the goal what nobody proposed or asked for', async () => {
    const { ops, ctx, park } = await parkingFleet({ target_proofs_hr: 100 });
    const rows = await ops.runAll(1, 2, 3);
    for (const row of rows) await park(row);
    await runAgent(ops);
    const [spare] = (await instancesOf(ops)).filter(({ state }) => state === 'parked');
    const unasked = await (await beginRun(ops)).call(
      'unpark_instance',
      { instance: spare.label },
      { isInstructed: false },
    );
    expect(unasked).toMatchObject({ outcome: 'waiting' });
    expect((await ops.states(rows)).sort()).toEqual(['parked', 'parked', 'resuming']);
    await approve(ctx, 1);
    expect(await ops.states([spare])).toEqual(['resuming']);
  });
});

describe('a database that knows less than the market', () => {
  it('takes a machine that was stopped while drover was away for parked', async () => {
    const { ops, idOf } = await parkingFleet();
    const row = await ops.run(1);
    await ops.advance(3600, { away: true });
    ops.market.setPower(idOf(row), 'stopped');
    await monitor(ops);
    expect(await ops.states([row])).toEqual(['parked']);
  });

  it('adopts bids and parked machines as what they are', async () => {
    const { ops, park, idOf } = await parkingFleet({ max_bid_instances: 1 });
    await park(await ops.run(1));
    ops.market.outbid(idOf(await ops.rent(2, { bidDph: 0.5 })));
    const env = { VAST_URL: ops.market.url, DROVER_FLEET: ops.ctx.fleet };
    const heir = await operationsForTest({ env, settings: { max_parked: 1 } });
    await expect(adoptLost(heir.ctx, false)).rejects.toThrow('max_bid_instances=1');
    await heir.set({ max_bid_instances: 1 });
    await adoptLost(heir.ctx, false);
    expect(await instancesOf(heir)).toMatchObject([
      { state: 'parked', bid_dph: null, current_dph: expect.closeTo(0.1) },
      { state: 'outbid', bid_dph: expect.closeTo(0.5), current_dph: expect.closeTo(0.1) },
    ]);
    expect(await committedDph(heir)).toBeCloseTo(0.6);
  });
});
