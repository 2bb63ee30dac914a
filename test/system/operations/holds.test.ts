import { describe, expect, it } from 'vitest';
import { releasedHostId } from '../../../domain/views/released.js';
import { killUnhealthy } from '../../../operations/health/kill-unhealthy.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { hold, release } from '../../../operations/instance/holds.js';
import { applyReport } from '../../../operations/instance/reports.js';
import { banHost, unbanHost } from '../../../operations/market/bans.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { tendHolds } from '../../../operations/monitor/upkeep.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { operationsForTest } from '../../support/operations.js';
import { hasRealPostgres } from '../../support/servers.js';
import { alertTexts, matching, monitor, race } from './steps.js';

const ban = (ops, host: number, why = 'loud fans') => banHost(ops.ctx, releasedHostId(host), why);

describe('a ban', () => {
  it("stops only this fleet's machines on the host, and keeps launches off it until it is lifted", async () => {
    const ops = await operationsForTest();
    const machines = [...(await ops.runAll(1, 2)), await ops.rent(3)];
    await ban(ops, 1);
    await ban(ops, 3);
    expect(await ops.states(machines)).toEqual(['draining', 'running', 'killed']);
    await ops.destroy(machines[2]);
    await ops.advance(1);
    await expect(ops.launch(3)).rejects.toThrow(/host 3 is banned \(loud fans\)/);
    expect((await takeSnapshot(ops.ctx)).offers.map((offer) => offer.machine_id)).not.toContain(3);
    await unbanHost(ops.ctx, releasedHostId(3));
    expect((await ops.rent(3)).market_id).not.toBeNull();
  });

  it.each([
    ['is released', (ops, { uuid }) => release(ops.ctx, uuid)],
    ['expires', (ops) => ops.advance(3600).then(() => tendHolds(ops.ctx))],
  ])('spares a held machine, which drains when its hold %s', async (_how, endHold) => {
    const ops = await operationsForTest();
    const machine = await ops.run(1);
    await hold(ops.ctx, machine.uuid, 3600);
    await ban(ops, 1, '');
    await tendHolds(ops.ctx);
    expect(await ops.states([machine])).toEqual(['running']);
    await endHold(ops, machine);
    expect(await ops.read(machine)).toMatchObject({ state: 'draining', drain_reason: 'its host was banned' });
  });

  it('kills a held machine that is still starting when its hold ends, unless it was lifted', async () => {
    const ops = await operationsForTest();
    const machines = [await ops.rent(1, { holdSeconds: 3600 }), await ops.rent(2, { holdSeconds: 3600 })];
    await ban(ops, 1);
    await ban(ops, 2);
    await unbanHost(ops.ctx, releasedHostId(2));
    await ops.advance(3000);
    await tendHolds(ops.ctx);
    expect(await alertTexts(ops)).toEqual([matching(/hold on .* ends at/), matching(/hold on .* ends at/)]);
    await ops.advance(600);
    await tendHolds(ops.ctx);
    expect([await ops.states(machines), await alertTexts(ops)]).toEqual([['killed', 'loading'], []]);
  });
});

describe('a hold', () => {
  it('does not keep a machine from a spending limit', async () => {
    const ops = await operationsForTest();
    const machine = await ops.rent(1, { holdSeconds: 3600 });
    await ops.set({ max_dph: 0 });
    await monitor(ops, 600);
    expect((await ops.read(machine)).kill_cause).toBe('budget');
  });
});

describe.skipIf(!hasRealPostgres)('of two changes that wait for one machine (needs Postgres)', () => {
  async function shownOffline(state) {
    const ops = await operationsForTest({ settings: { offline_grace: state === 'loading' ? '5m' : 0 } });
    const machine = await ops.walk(await ops.rent(1), state);
    ops.market.setStatus(ops.rentalOf(machine).id, 'offline');
    await watchMachines(ops.ctx);
    return { ops, machine };
  }

  it('a hold wins over a health kill that was decided before it', async () => {
    const { ops, machine } = await shownOffline('running');
    await race(
      ops,
      machine,
      () => hold(ops.ctx, machine.uuid, 3600),
      () => killUnhealthy(ops.ctx),
    );
    expect(await ops.states([machine])).toEqual(['running']);
    await release(ops.ctx, machine.uuid);
    await killUnhealthy(ops.ctx);
    expect(await ops.states([machine])).toEqual(['killed']);
  });

  it('a registration wins over the kill of a boot that seemed to have stopped', async () => {
    const { ops, machine } = await shownOffline('loading');
    await race(
      ops,
      machine,
      () => applyReport(ops.ctx, machine.uuid, { step: 'register' }),
      () => killUnhealthy(ops.ctx),
    );
    expect(await ops.states([machine])).toEqual(['registered']);
  });

  it.each([
    ["the agent's stop", (ops, { uuid }) => stopInstance(ops.ctx, { instance: uuid, reason: 'surplus' })],
    ['a ban', (ops) => ban(ops, 1)],
  ])('a hold wins over %s', async (_what, end) => {
    const ops = await operationsForTest();
    const machine = await ops.run(1);
    await race(
      ops,
      machine,
      () => hold(ops.ctx, machine.uuid, 3600),
      () => end(ops, machine),
    );
    expect(await ops.read(machine)).toMatchObject({ state: 'running', held_until: expect.any(String) });
  });

  it('a ban does not miss the end of a hold', async () => {
    const ops = await operationsForTest();
    const machine = await hold(ops.ctx, (await ops.run(1)).uuid, 3600);
    await race(
      ops,
      machine,
      () => release(ops.ctx, machine.uuid),
      () => ban(ops, 1),
    );
    expect(await ops.states([machine])).toEqual(['draining']);
  });
});
