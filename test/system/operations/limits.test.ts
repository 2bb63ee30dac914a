import { describe, expect, it } from 'vitest';
import { pause } from '../../../operations/budget/pauses.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { previewSettings } from '../../../operations/planner/preview.js';
import { readSettings } from '../../../operations/settings.js';
import { showInstance } from '../../../operations/views/instances.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest } from '../../support/operations.js';
import { beginRun, committedDph, instancesOf, matching, monitor, offersAt, runAgent } from './steps.js';

const reprice = (ops, machine, dph: number) => ops.market.reprice(ops.rentalOf(machine).id, dph);

describe('the limits', () => {
  it('refuse a launch by name, and reserve nothing for it', async () => {
    const ops = await operationsForTest();
    await ops.rent(1);
    const before = await readSettings(ops.ctx);
    const limits = { max_dph: 0.9, max_instances: 1, max_launches_per_hour: 1, max_usd_per_day: 20 };
    for (const [key, value] of Object.entries(limits)) {
      await ops.set({ [key]: value });
      const message = matching(new RegExp(`drover config set ${key}=`));
      await expect(ops.launch(2)).rejects.toMatchObject({ kind: 'refused', message });
      await ops.set({ [key]: before[key] });
    }
    await expect(ops.launch(999)).rejects.toMatchObject({ kind: 'not_found' });
    expect(await instancesOf(ops)).toHaveLength(1);
  });

  it('rent nothing without a budget, an image or a node URL, and say why', async () => {
    const settings = { autonomy: 'auto', target_proofs_hr: 300, max_dph: null, image: null };
    const ops = await operationsForTest({ env: { DROVER_NODE_URL: '' }, settings });
    expect((await overview(ops.ctx)).missing.join()).toMatch(/max_dph.*image.*DROVER_NODE_URL/);
    await expect(ops.launch(1)).rejects.toMatchObject({ kind: 'refused', message: matching(/max_dph is 0/) });
    expect((await beginRun(ops)).proposal).toEqual([]);
  });

  it('shed the worst value once a lowered limit has stood, even in a pause, and no more while it drains', async () => {
    const ops = await operationsForTest({ market: { offers: offersAt(0.5, 1, 0.6) } });
    const machines = await ops.runAll(1, 2, 3);
    const [, dear] = machines;
    expect((await previewSettings(ops.ctx, { max_dph: 1.5 })).sheds).toMatchObject([{ label: dear.label }]);
    await ops.set({ max_dph: 1.5 });
    await pause(ops.ctx, {});
    await monitor(ops, 599);
    expect(await ops.states(machines)).toEqual(['running', 'running', 'running']);
    await monitor(ops, 1);
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['running', 'draining', 'running']);
    expect((await ops.report(dear, { step: 'drained' })).kill_cause).toBe('budget');
  });

  it('preview the machines that a longer drain or the end of observing would cost', async () => {
    const ops = await operationsForTest({ settings: { max_usd_per_day: 25, autonomy: 'observe' } });
    await ops.runAll(1, 2);
    expect((await previewSettings(ops.ctx, { drain_timeout: '2h' })).sheds).toHaveLength(1);
    expect((await previewSettings(ops.ctx, { autonomy: 'auto' })).sheds).toHaveLength(2);
  });

  it.each([{ max_dph: 0.9 }, { max_instances: 1 }, { max_usd_per_day: 20 }])(
    'let through only the waiting creates that still fit after a change to %j',
    async (change) => {
      const ops = await operationsForTest();
      const [first, second] = [await ops.launch(1), await ops.launch(2)];
      await ops.set(change);
      expect((await sendCreate(ops.ctx, first.uuid)).kill_reason).toBeNull();
      expect((await sendCreate(ops.ctx, second.uuid)).kill_reason).toContain(Object.keys(change)[0]);
      expect(ops.market.requests('create')).toBe(1);
    },
  );

  it('settle at a size that max_usd_per_day can keep', async () => {
    const settings = { autonomy: 'auto', target_proofs_hr: 1000, max_usd_per_day: 50 };
    const ops = await operationsForTest({ settings });
    await runAgent(ops);
    const machines = await instancesOf(ops);
    for (const { uuid } of machines) await ops.walk(await sendCreate(ops.ctx, uuid));
    expect([machines.length, await runAgent(ops)]).toEqual([4, []]);
    await ops.set({ max_usd_per_day: 25 });
    await monitor(ops, 600);
    for (const each of machines) {
      if ((await ops.read(each)).state === 'draining') await ops.destroy(await ops.report(each, { step: 'drained' }));
    }
    await monitor(ops);
    expect([ops.market.live().length, await runAgent(ops)]).toEqual([2, []]);
  });

  it('hold a costly machine to max_usd_per_proof, and keep the agent from renting one', async () => {
    const market = { offers: offersAt(0.8, 0.8) };
    const ops = await operationsForTest({ market, settings: { max_usd_per_proof: 0.004 } });
    const machine = await ops.destroy(await ops.run(1));
    const ending = { kill_cause: 'bench_failed', bench_rate: 100, min_rate: 200 };
    expect(await showInstance(ops.ctx, machine.uuid)).toMatchObject(ending);
    expect(ops.rentalOf(machine).env.MIN_RATE).toBe('200');
    await ops.advance(1);
    await expect(ops.launch(2, { by: 'agent' })).rejects.toThrow(/max_usd_per_proof/);
    await expect(ops.launch(1, { by: 'agent' })).rejects.toThrow(/shunned/);
  });

  it('keep the agent from emptying the fleet, but not from stopping a surplus', async () => {
    const ops = await operationsForTest({ settings: { target_proofs_hr: 300, max_stops_per_hour: 1 } });
    const machines = await ops.runAll(1, 2, 3, 4);
    await ops.advance(600);
    const stop = ({ label }) => stopInstance(ops.ctx, { instance: label, reason: 'confused' });
    await stop(machines[0]);
    await stop(machines[1]);
    await expect(stop(machines[2])).rejects.toThrow(/max_stops_per_hour/);
    await killForOperator(ops.ctx, { instance: machines[2].uuid });
    expect((await ops.report(machines[1], { step: 'drained' })).kill_cause).toBe('stopped');
    await ops.advance(3600);
    expect((await stop(machines[3])).state).toBe('draining');
  });
});

describe('a price that rises within scale_down_delay of a mistyped limit', () => {
  it.each([
    ['the first listing', { max_dph: 0.1 }, 0],
    ['a later listing', { max_dph: 0.1 }, 1],
    ['a later listing', { max_usd_per_day: 1 }, 1],
  ])('waits and drains, when %s shows it and the slip is %j', async (_when, slip, listingsBefore) => {
    const ops = await operationsForTest();
    const machine = await ops.walk(await ops.rent(1, { by: 'agent' }));
    if (listingsBefore > 0) await monitor(ops);
    await ops.set(slip);
    reprice(ops, machine, 0.502);
    await monitor(ops, 599);
    expect(await ops.read(machine)).toMatchObject({ state: 'running', offer: { dph: 0.502 } });
    await monitor(ops, 1);
    expect(await ops.read(machine)).toMatchObject({ state: 'draining', drain_cause: 'budget' });
  });

  it('costs no machine when the slip is mended in time', async () => {
    const ops = await operationsForTest();
    const machine = await ops.run(1);
    await ops.set({ max_dph: 0.1 });
    reprice(ops, machine, 0.502);
    await monitor(ops);
    await ops.set({ max_dph: 10 });
    await monitor(ops, 3600);
    expect(await ops.states([machine])).toEqual(['running']);
  });
});

describe('when the market bills more than the offer said', () => {
  it('drover counts the real price', async () => {
    const ops = await operationsForTest({ settings: { max_dph: 1.9 } });
    ops.market.inject('create-overbilled', { priceFactor: 3 });
    const machine = await ops.run(1);
    await monitor(ops);
    expect(await committedDph(ops)).toBe(1.5);
    expect(await ops.read(machine)).toMatchObject({ state: 'running', quoted_dph: 0.5 });
    await expect(ops.launch(2)).rejects.toThrow(/bring the fleet to \$2.00\/h/);
  });

  it('drover drains the machine that breaks the budget at once, and spares one whose price rose a little', async () => {
    const ops = await operationsForTest({ settings: { max_dph: 2.5 } });
    const machines = await ops.runAll(1, 2, 3);
    await monitor(ops);
    reprice(ops, machines[1], 1.5);
    reprice(ops, machines[2], 0.52);
    await monitor(ops);
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['running', 'draining', 'running']);
    expect((await ops.read(machines[1])).drain_cause).toBe('budget');
  });
});
