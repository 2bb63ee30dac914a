import { sql } from 'kysely';
import { describe, expect, it } from 'vitest';
import { type DumpRecord, dumpDatabase, loadDump } from '../../../adapters/postgres/dump.js';
import { dayMs, hourMs } from '../../../domain/time.js';
import { withdrawApprovals } from '../../../operations/agent/approvals.js';
import { listApprovals } from '../../../operations/agent/views.js';
import { warnOfShortfall } from '../../../operations/health/shortfall.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { Monitor } from '../../../operations/monitor/passes.js';
import { followSchedule } from '../../../operations/monitor/schedule.js';
import { readSettings, settingsHistory, undoSettings } from '../../../operations/settings.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest, type TestOperations } from '../../support/operations.js';
import { queueForTest } from './queue.js';
import { alertTexts, endedAlerts, instancesOf, matching, runAgent } from './steps.js';

const at = (hour: number, set: object) => ({ cron: `0 ${hour} * * *`, zone: 'UTC', set });
const [night, morning] = [at(22, { target_proofs_hr: 200 }), at(6, { target_proofs_hr: 500 })];

/** Moves the clock to the next time that it is this hour in UTC. */
const until = (ops: TestOperations, hour: number) =>
  ops.advance((dayMs - ((ops.ctx.clock.nowMs() - hour * hourMs) % dayMs)) / 1000);

/** At noon, with a target of 500. */
async function scheduled(schedule = [night, morning], settings = {}) {
  const ops = await operationsForTest();
  await until(ops, 12);
  await ops.set({ target_proofs_hr: 500, schedule, ...settings });
  return ops;
}

async function targetAfterPass({ ctx }: TestOperations) {
  await followSchedule(ctx);
  return (await readSettings(ctx)).target_proofs_hr;
}

const scheduleChanges = async ({ ctx }: TestOperations) =>
  (await settingsHistory(ctx, { limit: 100 }))
    .filter(({ by }) => by === 'schedule')
    .flatMap(({ changes }) => changes.map(({ to }) => to));

describe('an entry', () => {
  it('is applied by the monitor at its time, in the name of the schedule, and notifies', async () => {
    const ops = await scheduled();
    expect((await overview(ops.ctx)).next_change).toEqual({ at: matching(/T22:00:00/), set: night.set });
    await until(ops, 21.99);
    expect(await targetAfterPass(ops)).toBe(500);
    await until(ops, 22);
    await new Monitor(ops.ctx).run('tendFleet');
    expect(await settingsHistory(ops.ctx, { limit: 1 })).toMatchObject([
      { by: 'schedule', reason: matching(/^At 22:00 \(UTC\), due at .*T22:00/), changes: [{ from: 500, to: 200 }] },
    ]);
    expect((await ops.notifications()).map(({ text }) => text)).toContain(
      '[Config changed] target_proofs_hr: 500 → 200 (set by schedule)',
    );
    await ops.set({ schedule: null });
    expect(await overview(ops.ctx)).not.toHaveProperty('next_change');
  });

  it('fires once among several workers, and stays undone until its next time', async () => {
    const ops = await scheduled([night]);
    await until(ops, 22);
    await Promise.all([1, 2, 3].map(() => followSchedule(ops.ctx)));
    await undoSettings(ops.ctx);
    await ops.advance(-5);
    await ops.set({ max_dph: 9 });
    await ops.advance(60);
    expect([await targetAfterPass(ops), await scheduleChanges(ops)]).toEqual([500, [200]]);
    await until(ops, 22);
    expect(await targetAfterPass(ops)).toBe(200);
  });

  it('is neither half applied nor lost when recording it fails', async () => {
    const ops = await scheduled();
    await until(ops, 22);
    const refusal = sql`alter table facts add constraint refused check (key <> 'schedule_applied_ms') not valid`;
    await refusal.execute(ops.ctx.db);
    await expect(followSchedule(ops.ctx)).rejects.toThrow(/refused/);
    expect(await scheduleChanges(ops)).toEqual([]);
    await sql`alter table facts drop constraint refused`.execute(ops.ctx.db);
    expect([await targetAfterPass(ops), await scheduleChanges(ops)]).toEqual([200, [200]]);
  });

  it("has no past when it is new, and its coming loses no other entry's time", async () => {
    const ops = await scheduled([night]);
    await until(ops, 23.5);
    await ops.set({ schedule: [night, at(23, { target_proofs_hr: 0 })] });
    await ops.advance(20);
    expect(await targetAfterPass(ops)).toBe(200);
  });
});

describe('after an outage', () => {
  it('of days each entry is applied once, in the order of their last times', async () => {
    const ops = await scheduled([night, at(1, { scaling: 'demand' }), at(6, { target_proofs_hr: 600 })]);
    await ops.advance(9 * 86_400);
    await until(ops, 3);
    expect([await targetAfterPass(ops), await scheduleChanges(ops)]).toEqual([200, [600, 200, 'demand']]);
  });

  it.each([300, 500])("a person's later target of %i stands, and the other keys catch up", async (target_proofs_hr) => {
    const ops = await scheduled([at(22, { target_proofs_hr: 200, min_proofs_hr: 50 })]);
    await until(ops, 23);
    await ops.set({ target_proofs_hr });
    expect(await targetAfterPass(ops)).toBe(target_proofs_hr);
    expect((await readSettings(ops.ctx)).min_proofs_hr).toBe(50);
  });

  it('a restored backup catches up from when it was taken', async () => {
    const ops = await scheduled();
    const records: DumpRecord[] = [];
    await dumpDatabase(ops.ctx.db, async (record) => void records.push(record));
    await until(ops, 23);
    await ops.set({ schedule: null, target_proofs_hr: 1 });
    await sql`delete from fleet`.execute(ops.ctx.db);
    await loadDump(ops.ctx.db, records[0].migrations, records.slice(1));
    expect(await targetAfterPass(ops)).toBe(200);
  });
});

describe('a raise at 06:00', () => {
  /** At 03:00, with two machines of 100 that took an hour to start. */
  async function beforeDawn(settings = {}) {
    const ops = await scheduled([], { target_proofs_hr: 200, shortfall_patience: '5m' });
    const machines = [await ops.rent(19), await ops.rent(20)];
    await ops.advance(3600);
    for (const each of machines) await ops.walk(each);
    await until(ops, 3);
    await ops.set({ schedule: [at(6, { target_proofs_hr: 490 })], ...settings });
    expect(await runAgent(ops)).toEqual([]);
    await until(ops, 4.5);
    return { ops, machines, actions: await runAgent(ops) };
  }

  it('is rented for early, raises no alert meanwhile, and keeps its machines while the monitor is late', async () => {
    const { ops, actions } = await beforeDawn();
    expect(actions).toMatchObject(Array(3).fill({ tool: 'launch_instance', outcome: 'done' }));
    for (const { uuid } of await instancesOf(ops)) await sendCreate(ops.ctx, uuid);
    for (const hour of [4.6, 5.5]) {
      await until(ops, hour);
      await warnOfShortfall(ops.ctx);
    }
    expect(await alertTexts(ops)).toEqual([]);
    expect(await overview(ops.ctx)).toMatchObject({ goal_proofs_hr: 200, next_change: { at: matching(/T06:00/) } });

    for (const each of await instancesOf(ops)) await ops.walk(each);
    await until(ops, 6.01);
    expect(await runAgent(ops)).toEqual([]);
    await followSchedule(ops.ctx);
    expect(await overview(ops.ctx)).toMatchObject({ goal_proofs_hr: 490, running_proofs_hr: 500 });
  });

  it('rations the stops that would undo it', async () => {
    const { ops } = await beforeDawn({ max_stops_per_hour: 0 });
    const early = (await instancesOf(ops)).find(({ state }) => state === 'loading');
    await expect(stopInstance(ops.ctx, { instance: early.uuid, reason: 'for a test' })).rejects.toThrow(
      /max_stops_per_hour/,
    );
  });

  it('keeps its approvals until it is taken off the schedule', async () => {
    const { ops } = await beforeDawn({ autonomy: 'approve' });
    const statesAfterPass = async () => {
      await withdrawApprovals(ops.ctx);
      return (await listApprovals(ops.ctx, { limit: 100 })).map(({ state }) => state);
    };
    expect(await statesAfterPass()).toEqual(Array(3).fill('waiting'));
    await ops.set({ schedule: null });
    expect(await statesAfterPass()).toEqual(Array(3).fill('expired'));
  });

  it("does not hold the night's work against the morning's goal", async () => {
    const { ops, queue } = await queueForTest({ settings: { target_proofs_hr: 120, shortfall_patience: '8m' } });
    await until(ops, 5.8);
    await ops.set({ schedule: [at(6, { target_proofs_hr: 360 })] });
    queue.document = { pending: 50, running: 3 };
    await queue.fleet(1, { completed: 2 });
    await queue.play(12, 2);
    for (const offer of [2, 3]) queue.set(await ops.run(offer, 120), { completed: 2 });
    expect(await targetAfterPass(ops)).toBe(360);
    await warnOfShortfall(ops.ctx);
    await queue.play(4, 2);
    expect([await alertTexts(ops), await endedAlerts(ops)]).toEqual([[], []]);
  });
});
