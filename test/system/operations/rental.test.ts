import { describe, expect, it } from 'vitest';
import { sharedValue } from '../../../adapters/postgres/facts.js';
import { mayMove } from '../../../domain/instance/lifecycle.js';
import { dayMs, toIso } from '../../../domain/time.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { findRentedMachine, sendCreate } from '../../../operations/instance/rent.js';
import { findOffers, fleetQuery } from '../../../operations/market/offers.js';
import { warnOfSlowDestroys } from '../../../operations/monitor/upkeep.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { readSettings } from '../../../operations/settings.js';
import { readTimeline } from '../../../operations/views/instances.js';
import { operationsForTest } from '../../support/operations.js';
import { alertTexts, committedDph, instancesOf, matching, monitor, offersAt, untilCleared } from './steps.js';

describe('a rental', () => {
  it('bills from its create until its destroy is confirmed', async () => {
    const ops = await operationsForTest();
    const machine = await ops.run(1);
    expect(machine).toMatchObject({ state: 'running', bench_rate: 100, quoted_dph: 0.5 });
    await ops.advance(3600);
    await killForOperator(ops.ctx, { instance: machine.uuid });
    expect(ops.market.live()).toHaveLength(1);
    expect(await ops.destroy(machine)).toMatchObject({ kill_cause: 'manual', destroyed_at: ops.ctx.clock.now() });
    expect(ops.market.live()).toEqual([]);
    expect(await ops.alerts()).toEqual([]);
  });

  it('leaves an event and a notification for each change of its state, however it ends', async () => {
    const ops = await operationsForTest({ settings: { offline_grace: 0, scale_down_delay: 0 } });
    const [killed, stopped, lost, down] = await ops.runAll(1, 2, 3, 4, 5);
    await ops.run(6, 1);
    ops.market.inject('create-taken');
    await ops.rent(7);
    await killForOperator(ops.ctx, { instance: killed.uuid });
    await stopInstance(ops.ctx, { instance: stopped.uuid, reason: 'surplus' });
    await ops.report(stopped, { step: 'drained' });
    await monitor(ops);
    ops.market.vanish(ops.rentalOf(lost).id);
    ops.market.setStatus(ops.rentalOf(down).id, 'exited');
    await monitor(ops);
    const queued = await ops.launch(8);
    await ops.set({ max_dph: 0 });
    await sendCreate(ops.ctx, queued.uuid);
    await monitor(ops);

    const instances = await instancesOf(ops);
    const causes = [
      'bench_failed',
      'disappeared',
      'draining',
      'manual',
      'rent_failed',
      'stopped',
      'stopped',
      'unhealthy',
    ];
    expect(instances.map((each) => each.kill_cause ?? each.state).sort()).toEqual(causes);
    const subjects = (await ops.notifications()).map(({ subject }) => subject);
    for (const { uuid, state } of instances) {
      const moves = (await readTimeline(ops.ctx, uuid)).filter((event) => event.from_state !== event.to_state);
      const visited = moves.map((move) => move.to_state);
      expect([...moves.map((move) => move.from_state), state]).toEqual([null, ...visited]);
      expect(moves.slice(1).filter((move) => !mayMove(move.from_state, move.to_state))).toEqual([]);
      expect(subjects.filter((subject) => subject.uuid === uuid).map(({ to }) => to)).toEqual(visited);
    }
  });
});

describe('when the market refuses a create', () => {
  it.each(['create-taken', 'create-taken-410'] as const)(
    'drover frees the budget, tells the agent and drops the offer (%s)',
    async (fault) => {
      const ops = await operationsForTest();
      ops.market.inject(fault);
      const refused = await ops.rent(1);
      expect(refused).toMatchObject({ kill_cause: 'rent_failed', kill_reason: matching(/no_such_ask/) });
      await sendCreate(ops.ctx, refused.uuid);
      expect([await committedDph(ops), ops.market.requests('create')]).toEqual([0, 1]);
      expect((await ops.notifications()).at(-1).text).toMatch(/→ killed: Vast refused offer 1/);
      expect((await takeSnapshot(ops.ctx)).offers.map(({ offer_id }) => offer_id)).not.toContain(1);
    },
  );
});

describe('when the outcome of a create is unknown', () => {
  it('and nothing was rented, the budget is held for settle_time and then freed', async () => {
    const ops = await operationsForTest();
    ops.market.inject('create-502');
    const { uuid } = await ops.rent(1);
    await ops.advance(179);
    await sendCreate(ops.ctx, uuid);
    await expect(findRentedMachine(ops.ctx, uuid)).rejects.toMatchObject({ name: 'NotYet' });
    expect(await committedDph(ops)).toBe(0.5);
    await ops.advance(1);
    expect((await findRentedMachine(ops.ctx, uuid)).kill_reason).toMatch(/no machine appeared/);
    expect([await committedDph(ops), ops.market.requests('create')]).toEqual([0, 1]);
  });

  it('three times in a row, launching pauses and an alert says so', async () => {
    const ops = await operationsForTest();
    ops.market.inject('create-502', { times: 3 });
    const launches = [await ops.rent(1), await ops.rent(2), await ops.rent(3)];
    await ops.advance(180);
    for (const { uuid } of launches) await findRentedMachine(ops.ctx, uuid);
    await expect(ops.launch(4, { by: 'agent' })).rejects.toThrow(/paused.*no machine appeared/);
    expect(await ops.alerts()).toMatchObject([{ severity: 'critical', message: expect.stringContaining('doctor') }]);
  });

  it('an empty listing that hides a known machine does not free the budget', async () => {
    const ops = await operationsForTest();
    await ops.run(1);
    await monitor(ops);
    const blindness = ops.market.inject('list-empty', untilCleared);
    ops.market.inject('create-then-502');
    const unclear = await ops.rent(2);
    await monitor(ops, 3600);
    await expect(findRentedMachine(ops.ctx, unclear.uuid)).rejects.toThrow(/leaves out/);
    expect(await committedDph(ops)).toBe(1);
    blindness.clear();
    expect((await findRentedMachine(ops.ctx, unclear.uuid)).market_id).toBe(String(ops.rentalOf(unclear).id));
  });
});

describe('when a destroy does not work', () => {
  it.each(['destroy-throttled', 'destroy-refused', 'destroy-ignored'] as const)(
    'drover counts the cost until the machine is gone, and alerts after destroy_patience (%s)',
    async (name) => {
      const ops = await operationsForTest({ settings: { max_dph: 0.9 } });
      const machine = await ops.run(1);
      const fault = ops.market.inject(name, untilCleared);
      await killForOperator(ops.ctx, { instance: machine.uuid });
      await ops.advance(301);
      await expect(ops.destroy(machine)).rejects.toThrow(/still shows/);
      await warnOfSlowDestroys(ops.ctx);
      expect(await alertTexts(ops)).toEqual([matching(/was killed .* may still bill \$0.50\/h/)]);
      await expect(ops.launch(2)).rejects.toThrow(/over max_dph/);

      fault.clear();
      await ops.destroy(machine);
      expect([ops.market.live(), await committedDph(ops), await alertTexts(ops)]).toEqual([[], 0, []]);
    },
  );
});

describe('the offer cache', () => {
  it('makes what is left of the quota last a day of constant asking, with rows to spare for quotes', async () => {
    const ops = await operationsForTest({ pacing: true, market: { offers: offersAt(...Array(63).fill(0.5)) } });
    const [vast, query] = [ops.ctx.markets.named('vast'), fleetQuery(await readSettings(ops.ctx))];
    await ops.advance((dayMs - (ops.ctx.clock.nowMs() % dayMs)) / 1000);
    const count = { remaining_rows: 4000, resets_at: toIso(ops.ctx.clock.nowMs() + dayMs), exhausted: false };
    await sharedValue(ops.ctx.db, 'vast', 'search_quota').write(count);
    for (let minutes = 15; minutes < 24 * 60; minutes += 15) {
      await ops.advance(15 * 60);
      await findOffers(ops.ctx, vast, query);
    }
    const rowsLeft = 4000 - ops.market.requests('search') * 63;
    expect(rowsLeft).toBeGreaterThan(1500);
    expect(rowsLeft).toBeLessThan(2500);
  });
});
