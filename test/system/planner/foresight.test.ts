import { describe, expect, it } from 'vitest';
import { toIso } from '../../../domain/time.js';
import { previewSettings } from '../../../operations/planner/preview.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { offerRow } from '../../../sim/vast/index.js';
import { operationsForTest } from '../../support/operations.js';
import { monitor, offersAt, runAgent, startNextDay } from '../operations/steps.js';

const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
const endingAt = (...dates) => dates.map((end_date, at) => offerRow({ id: at + 1, fields: { end_date } }));

describe('a contract that ends', () => {
  it('drains its machine in time, kills a starting one at its end, and blames no host', async () => {
    const end = inSeconds(3600);
    const ops = await operationsForTest({ market: { offers: endingAt(end, end) }, settings: { load_timeout: '2h' } });
    const machines = [await ops.run(1), await ops.rent(2)];
    await monitor(ops, 2600);
    expect(await ops.states(machines)).toEqual(['running', 'loading']);
    await monitor(ops, 200);
    expect(await ops.states(machines)).toEqual(['draining', 'loading']);
    await monitor(ops, 900);
    expect(await Promise.all(machines.map((each) => ops.read(each)))).toMatchObject(
      machines.map(() => ({ kill_cause: 'stopped', kill_reason: expect.stringContaining(toIso(end * 1000)) })),
    );
    expect(await ops.alerts()).toEqual([]);
  });

  it('is followed when the host extends it', async () => {
    const ops = await operationsForTest({ market: { offers: endingAt(inSeconds(3600)) } });
    const machine = await ops.run(1);
    ops.rentalOf(machine).offer.end_date = inSeconds(9000);
    await monitor(ops);
    await monitor(ops, 4000);
    expect(await ops.states([machine])).toEqual(['running']);
  });

  it('in 5 minutes is refused to the agent', async () => {
    const ops = await operationsForTest({ market: { offers: endingAt(inSeconds(300)) } });
    await expect(ops.launch(1, { by: 'agent' })).rejects.toThrow(/its contract ends at/);
  });
});

describe("a lowered target's preview", () => {
  it('names what goes once a start runs, says that this may change, and comes true', async () => {
    const settings = { autonomy: 'auto', target_proofs_hr: 400 };
    const ops = await operationsForTest({ market: { offers: offersAt(0.9, 0.8, 0.3, 1) }, settings });
    const machines = [...(await ops.runAll(1, 2)), await ops.rent(3), await ops.rent(4)];
    await ops.advance(1);
    const { sheds, may_change } = await previewSettings(ops.ctx, { target_proofs_hr: 60 });
    expect(may_change).toMatch(/Others may go.* 4 new or suspect machines/);
    await ops.set({ target_proofs_hr: 60, scale_down_delay: 0, probation: 0 });
    await runAgent(ops);
    await ops.walk(machines[2]);
    await monitor(ops, 1);
    await runAgent(ops);
    const states = await ops.states(machines);
    expect(states).toEqual(['draining', 'draining', 'running', 'killed']);
    expect(sheds.map(({ uuid }) => uuid)).toEqual([0, 1, 3].map((at) => machines[at].uuid));
  });
});

it('a search that only looks for savings serves longer than one for a fleet that is short', async () => {
  const ops = await operationsForTest({ pacing: true });
  await startNextDay(ops);
  await takeSnapshot(ops.ctx);
  await ops.advance((1.5 * (await ops.ctx.markets.all[0].searchAllowance()).cacheMs) / 1000);
  await takeSnapshot(ops.ctx, true);
  expect(ops.market.requests('search')).toBe(1);
  await takeSnapshot(ops.ctx);
  expect(ops.market.requests('search')).toBe(2);
});
