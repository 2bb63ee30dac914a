import { describe, expect, it } from 'vitest';
import { releasedHostId } from '../../../domain/views/released.js';
import { leavePanicMarker } from '../../../operations/budget/panic-marker.js';
import { pause, resume } from '../../../operations/budget/pauses.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { banHost } from '../../../operations/market/bans.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { warnOfFailedLaunches } from '../../../operations/monitor/failed-launches.js';
import { tendPauses } from '../../../operations/monitor/upkeep.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest } from '../../support/operations.js';
import { alertTexts, instancesOf, matching, monitor, pauseKinds, runAgent, untilCleared } from './steps.js';

const byAgent = { by: 'agent' } as const;
const firstIds = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
const shunnedHosts = async (ops) => (await hostRecords(ops.ctx)).filter((host) => host.shunned_until !== null);

async function secondsPaused(ops) {
  const [first] = (await overview(ops.ctx)).pauses;
  return first === undefined ? 0 : (Date.parse(first.until) - ops.ctx.clock.nowMs()) / 1000;
}

describe("drover's own withdrawal of ten waiting creates", () => {
  const each = (work) => async (ops, queued) => {
    for (const row of queued) await work(ops, row);
  };

  it.each([
    ['a pause', (ops) => pause(ops.ctx, {}), (ops) => resume(ops.ctx)],
    ['a pause that runs out', (ops) => pause(ops.ctx, { seconds: 1 }), (ops) => ops.advance(1)],
    ['a lowered limit', (ops) => ops.set({ max_dph: 0.1 }), (ops) => ops.set({ max_dph: 10 })],
    ['a kill', each((ops, { uuid }) => killForOperator(ops.ctx, { instance: uuid })), () => {}],
    ['a ban', each((ops, { offer }) => banHost(ops.ctx, releasedHostId(offer.machine_id), '')), () => {}],
  ])('counts as nothing after %s', async (_cause, begin, end) => {
    const settings = { autonomy: 'auto', target_proofs_hr: 20, max_launches_per_hour: 10, max_failed_launches: 2 };
    const ops = await operationsForTest({ settings });
    const queued = [];
    for (const id of firstIds(10)) queued.push(await ops.launch(id, byAgent));
    await begin(ops, queued);
    for (const { uuid } of queued) expect((await sendCreate(ops.ctx, uuid)).destroyed_at).not.toBeNull();
    await end(ops);

    expect([ops.market.requests('create'), await pauseKinds(ops), await alertTexts(ops)]).toEqual([0, [], []]);
    expect((await ops.notifications()).map(({ text }) => text).join()).not.toMatch(/refused/);
    expect(await shunnedHosts(ops)).toEqual([]);
    expect(await runAgent(ops)).toMatchObject([{ tool: 'launch_instance', outcome: 'done' }]);
  });
});

describe('creates that the market refuses', () => {
  it('hold the agent back from the third on, for twice as long each time, until one works', async () => {
    const ops = await operationsForTest({ settings: { autonomy: 'auto', target_proofs_hr: 20 } });
    const fault = ops.market.inject('create-taken', untilCleared);
    const waits = [];
    for (const id of firstIds(5)) {
      await ops.advance(waits.at(-1) ?? 0);
      await ops.rent(id, byAgent);
      waits.push(await secondsPaused(ops));
    }
    expect(waits).toEqual([0, 0, 2, 4, 8]);
    expect(await runAgent(ops)).toEqual([]);
    await expect(ops.launch(6, byAgent)).rejects.toThrow(/paused until .*Vast refused offer 5/);

    fault.clear();
    await ops.rent(6);
    await ops.advance(8);
    ops.market.inject('create-taken');
    await ops.rent(7, byAgent);
    expect(await pauseKinds(ops)).toEqual([]);
  });

  it('for lack of credit raise an alert, and resume lets the back-off start short again', async () => {
    const ops = await operationsForTest();
    const fault = ops.market.inject('create-no-credit', untilCleared);
    await ops.rent(1, byAgent);
    expect(await alertTexts(ops)).toEqual([matching(/insufficient_credit.*drover resume/)]);
    expect((await ops.notifications()).at(-1).text).toMatch(/→ killed: .*insufficient_credit/);
    await ops.advance(60);
    await ops.rent(1, byAgent);
    expect(await secondsPaused(ops)).toBe(120);
    await resume(ops.ctx);
    await ops.rent(1, byAgent);
    expect(await secondsPaused(ops)).toBe(60);

    fault.clear();
    await resume(ops.ctx);
    await ops.rent(1, byAgent);
    expect([ops.market.live().length, await alertTexts(ops)]).toEqual([1, []]);
  });
});

describe('resume', () => {
  it('ends a pause of every kind at once', async () => {
    const ops = await operationsForTest({ settings: { max_failed_launches: 2 } });
    const machines = await ops.runAll(1, 2, 3);
    await monitor(ops);
    ops.market.inject('create-no-credit');
    await ops.rent(4);
    for (const each of machines) ops.market.vanish(ops.rentalOf(each).id);
    await monitor(ops);
    await pause(ops.ctx, {});
    await leavePanicMarker(ops.ctx.dataDir);
    await tendPauses(ops.ctx);
    await warnOfFailedLaunches(ops.ctx);
    expect((await pauseKinds(ops)).sort()).toEqual(['failed_launches', 'mass_loss', 'operator', 'panic', 'refused']);
    expect(await alertTexts(ops)).toContainEqual(matching(/drover panic was run/));

    await resume(ops.ctx);
    await tendPauses(ops.ctx);
    expect(await pauseKinds(ops)).toEqual([]);
    expect((await ops.rent(5, byAgent)).market_id).not.toBeNull();
    expect(await alertTexts(ops)).toEqual([]);
  });
});

describe("the operator's pause", () => {
  it('holds back launches and stops until its time is up', async () => {
    const ops = await operationsForTest();
    const machine = await ops.run(1);
    await pause(ops.ctx, { reason: 'maintenance', seconds: 600 });
    await ops.advance(599);
    await expect(ops.launch(2)).rejects.toThrow(/paused until .*\(maintenance\)/);
    await expect(stopInstance(ops.ctx, { instance: machine.uuid, reason: 'surplus' })).rejects.toThrow(/paused/);
    await ops.advance(1);
    await tendPauses(ops.ctx);
    expect((await ops.notifications()).at(-1).text).toContain('pause has ended');
    expect((await ops.rent(2)).market_id).not.toBeNull();
  });
});

describe('a broken image', () => {
  it('pauses launching, blames no host, and is probed with one machine at a time', async () => {
    const settings = { autonomy: 'auto', target_proofs_hr: 300, max_failed_launches: 2, probe_delay: '1h' };
    const ops = await operationsForTest({ settings });
    for (const id of [1, 2]) await ops.destroy(await ops.run(id, 1));
    await warnOfFailedLaunches(ops.ctx);
    expect(await alertTexts(ops)).toEqual([matching(/Launching is paused.*drover resume/)]);
    expect([await pauseKinds(ops), await shunnedHosts(ops), await runAgent(ops)]).toEqual([
      ['failed_launches'],
      [],
      [],
    ]);

    await ops.advance(3600);
    expect(await runAgent(ops)).toMatchObject([{ outcome: 'done' }]);
    expect(await runAgent(ops)).toEqual([]);
    await ops.walk(await sendCreate(ops.ctx, (await instancesOf(ops)).at(-1).uuid));
    await warnOfFailedLaunches(ops.ctx);
    expect(await overview(ops.ctx)).toMatchObject({ running_proofs_hr: 100, pauses: [], alerts: [] });
  });
});
