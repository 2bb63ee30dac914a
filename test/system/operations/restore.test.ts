import { sql } from 'kysely';
import { describe, expect, it } from 'vitest';
import { type DumpRecord, dumpDatabase, loadDump } from '../../../adapters/postgres/dump.js';
import { NotYet } from '../../../domain/errors.js';
import { resume, storePanic } from '../../../operations/budget/pauses.js';
import { admitHardware } from '../../../operations/health/hardware.js';
import { findTokenOwner } from '../../../operations/instance/node-auth.js';
import { findRentedMachine, sendCreate } from '../../../operations/instance/rent.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { readSettings } from '../../../operations/settings.js';
import { adoptLost } from '../../../operations/takeover/adopt.js';
import { markRestored } from '../../../operations/takeover/restored.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest, type TestOperations } from '../../support/operations.js';
import { alertTexts, committedDph, instancesOf, matching, monitor, pauseKinds } from './steps.js';

/** Takes a backup, and answers with the function that restores it. `pg_dump` is a restore that drover is not told of. */
async function backUp(ops: TestOperations, tool: 'drover' | 'pg_dump' = 'drover') {
  const { db, clock } = ops.ctx;
  const records: DumpRecord[] = [];
  const takenAt = clock.now();
  await dumpDatabase(db, async (record) => void records.push(record));
  return async () => {
    await sql`delete from fleet`.execute(db);
    await loadDump(db, records[0].migrations, records.slice(1), async (tx) => {
      if (tool === 'drover') await markRestored(tx, 'a test', takenAt, clock.now());
    });
    await ops.advance(60, { away: true });
  };
}

const tools = ['drover', 'pg_dump'] as const;

describe.each(tools)('a restore by %s, after the fleet has grown', (tool) => {
  async function restored(settings = {}) {
    const ops = await operationsForTest({
      settings: { max_dph: 2, target_proofs_hr: 300, autonomy: 'auto', ...settings },
    });
    const [old] = await ops.runAll(1);
    const restore = await backUp(ops, tool);
    await ops.set({ max_dph: 2 });
    const newer = await ops.runAll(2, 3);
    await restore();
    return { ops, old, newer };
  }

  it('sends no create before a listing, and none while the newer machines are unadopted', async () => {
    const { ops, newer } = await restored();
    const early = await ops.launch(4, { by: 'agent' });
    await expect(sendCreate(ops.ctx, early.uuid)).rejects.toThrow(NotYet);

    ops.market.inject('list-empty', { times: 1 });
    await monitor(ops);
    expect(await ops.read(early)).toMatchObject({ kill_cause: 'stopped', market_id: null });
    expect(await committedDph(ops)).toBe(1.5);
    expect(await alertTexts(ops)).toEqual([matching(new RegExp(`${newer[0].label}, ${newer[1].label}.*drover adopt`))]);
    expect(await resume(ops.ctx)).toMatch(/2 machines.*drover adopt/);
    ops.market.inject('list-empty', { times: 1 });
    await monitor(ops);
    await expect(ops.launch(4)).rejects.toThrow(/paused[\s\S]*drover adopt/);
    expect(ops.market.live()).toHaveLength(3);
  });

  it('adopts them as they are, with their cost, and gives no runner id out again', async () => {
    const { ops, newer } = await restored();
    const { machines, warnings } = await adoptLost(ops.ctx, false);
    expect([machines.map(({ label }) => label), warnings]).toEqual([newer.map(({ label }) => label), []]);
    expect([await pauseKinds(ops), await alertTexts(ops), await committedDph(ops)]).toEqual([[], [], 1.5]);
    expect((await readSettings(ops.ctx)).autonomy).toBe('auto');
    expect((await instancesOf(ops)).map(({ cost_usd }) => cost_usd > 0.005)).toEqual([true, true, true]);
    await monitor(ops);
    expect((await ops.rent(4)).runner_id).toBeGreaterThan(newer[1].runner_id);
  });

  it("does not hold one that is still loading to today's disk_gb", async () => {
    const ops = await operationsForTest({ settings: { disk_gb: 500 }, market: { startupSeconds: 3600 } });
    const restore = await backUp(ops, tool);
    await ops.set({ disk_gb: 50 });
    const loading = await ops.rent(1);
    await restore();
    await adoptLost(ops.ctx, false);
    const adopted = await ops.read(loading);
    expect(adopted.state).toBe('loading');
    expect(await admitHardware(ops.ctx, adopted, { disk_bytes: 50e9, disk_free_bytes: 50e9 })).toBe(true);
  });

  it('rents again once they are gone, or relabelled to be kept outside', async () => {
    const { ops, newer } = await restored();
    await monitor(ops);
    await ops.ctx.markets.all[0].destroy(newer[0].market_id);
    await ops.ctx.markets.all[0].relabel(newer[1].market_id, 'notebook');
    await monitor(ops);
    expect([await pauseKinds(ops), await alertTexts(ops), await committedDph(ops)]).toEqual([[], [], 0.5]);
    expect((await ops.rent(4)).runner_id).toBeGreaterThan(newer[1].runner_id);
  });

  it('holds the restored limit for the whole bill, after scale_down_delay', async () => {
    const { ops, old } = await restored({ max_dph: 1, scale_down_delay: '10m' });
    await monitor(ops);
    expect((await adoptLost(ops.ctx, true)).warnings).toEqual([matching(/max_dph 1 .*config set max_dph=1.5/)]);
    await monitor(ops, 500);
    expect(await ops.states([old])).toEqual(['running']);
    await monitor(ops, 101);
    expect(await ops.states([old])).toEqual(['draining']);
  });
});

it.each(tools)(
  'a restore by %s blames no host, and sheds nothing, for machines that were replaced since',
  async (tool) => {
    const ops = await operationsForTest({ settings: { max_dph: 2, scale_down_delay: 0, max_failed_launches: 2 } });
    const [kept, ...replaced] = [await ops.run(1), await ops.run(2), await ops.rent(3), await ops.rent(4)];
    await monitor(ops);
    const restore = await backUp(ops, tool);
    for (const { market_id } of replaced) await ops.ctx.markets.all[0].destroy(market_id);
    await ops.set({ max_dph: 4 });
    await ops.runAll(5, 6, 7);
    await restore();

    const lookUps = ops.market.inject('show-502', { times: Infinity });
    await monitor(ops).catch(() => {});
    expect(await committedDph(ops)).toBe(2);
    lookUps.clear();
    await monitor(ops);
    expect(await ops.states([kept, ...replaced])).toEqual(['running', 'killed', 'killed', 'killed']);
    await adoptLost(ops.ctx, false);
    expect(await pauseKinds(ops)).toEqual([]);
    expect((await hostRecords(ops.ctx)).filter(({ shunned_until }) => shunned_until !== null)).toEqual([]);
  },
);

it('the loss of machines that were listed after a restore still pauses the fleet', async () => {
  const ops = await operationsForTest();
  const known = await ops.runAll(1, 2, 3);
  const restore = await backUp(ops);
  const newer = await ops.run(4);
  await restore();
  await monitor(ops);
  for (const { market_id } of [...known, newer]) await ops.ctx.markets.all[0].destroy(market_id);
  await monitor(ops);
  expect(await pauseKinds(ops)).toEqual(['mass_loss']);
});

it('a machine whose create was claimed just before a panic is killed', async () => {
  const ops = await operationsForTest();
  const [vast] = ops.ctx.markets.all;
  const { rent } = vast;
  vast.rent = (order, claim) => rent(order, () => claim().finally(() => storePanic(ops.ctx)));
  expect(await ops.rent(1)).toMatchObject({ state: 'killed', market_id: expect.any(String) });
});

describe('a create that was waiting at the backup', () => {
  it.each(tools)('keeps the machine that it made since, with its token, after a restore by %s', async (tool) => {
    const ops = await operationsForTest({ settings: { load_timeout: '10m' } });
    const launch = await ops.launch(1);
    const restore = await backUp(ops, tool);
    const { label } = await ops.walk(await sendCreate(ops.ctx, launch.uuid));
    await ops.advance(3600);
    await restore();

    await sendCreate(ops.ctx, launch.uuid).catch((error) => expect(error).toBeInstanceOf(NotYet));
    await watchMachines(ops.ctx);
    expect(await sendCreate(ops.ctx, launch.uuid)).toMatchObject({
      label,
      state: 'loading',
      runner_id: launch.runner_id,
    });
    expect((await findTokenOwner(ops.ctx, ops.rentalOf(launch).env.DROVER_NODE_TOKEN))?.uuid).toBe(launch.uuid);
    expect(await alertTexts(ops)).toEqual([matching(new RegExp(`${label} .*It is kept`))]);
    expect((await overview(ops.ctx)).spent_24h_usd).toBeGreaterThan(0.49);
    expect(ops.market.rentals()).toHaveLength(1);
  });

  it('is never sent if no machine shows, and counts against nobody', async () => {
    const ops = await operationsForTest();
    const launches = [await ops.launch(1), await ops.launch(2), await ops.launch(3)];
    await (await backUp(ops))();
    await monitor(ops, 200);
    for (const { uuid } of launches) {
      await sendCreate(ops.ctx, uuid);
      expect(await findRentedMachine(ops.ctx, uuid)).toMatchObject({ kill_cause: 'stopped' });
    }
    expect([ops.market.rentals(), await pauseKinds(ops), await alertTexts(ops)]).toEqual([[], [], []]);
  });
});

it('a worker that freezes after its claim sends no create, though the launch was given up and its budget used', async () => {
  const ops = await operationsForTest({ settings: { max_dph: 0.5, settle_time: '3m' } });
  const { uuid } = await ops.launch(1);
  const [vast] = ops.ctx.markets.all;
  const { rent } = vast;
  vast.rent = (order, claim) =>
    rent(order, async () => {
      const isClaimed = await claim();
      vast.rent = rent;
      await ops.advance(181);
      expect(await findRentedMachine(ops.ctx, uuid)).toMatchObject({ kill_cause: 'rent_failed' });
      await ops.rent(2);
      return isClaimed;
    });
  await expect(sendCreate(ops.ctx, uuid)).rejects.toThrow('waited too long');
  expect(ops.market.rentals().map(({ offer }) => offer.id)).toEqual([2]);
});
