import { sql } from 'kysely';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connectDatabase, type Db, isDatabaseDown, ping } from '../../../adapters/postgres/database.js';
import { lockFleet } from '../../../adapters/postgres/fleet.js';
import { lockInstance } from '../../../adapters/postgres/instances.js';
import { listProcesses } from '../../../adapters/postgres/processes.js';
import { checkDatabase } from '../../../scripts/doctor/servers.js';
import { readEnvironment } from '../../../workers/environment.js';
import { eventually, fleetForTest } from '../../support/fleet.js';
import { holdLock } from '../../support/held-lock.js';
import { operationsForTest } from '../../support/operations.js';
import { execute, hasRealPostgres, privatePostgres } from '../../support/servers.js';
import { tcpProxy } from '../../support/tcp-proxy.js';

const manual = { machines: 'manual' } as const;
const times = <T>(count: number, call: (index: number) => Promise<T>) =>
  Array.from({ length: count }, (_, i) => call(i));
const fillPool = (db: Db) => Promise.all(times(10, () => sql`select pg_sleep(0.1)`.execute(db)));
const lockingFleet = (db: Db) => db.transaction().execute(lockFleet);

function connected(url: string, timeouts = {}): Db {
  const db = connectDatabase(url, { silenceMs: 60_000, lockWaitMs: 60_000, answerMs: 60_000, ...timeouts });
  onTestFinished(() => db.destroy());
  return db;
}

describe.skipIf(!hasRealPostgres)('a read-only Postgres (needs Postgres)', () => {
  it('is named by writes and by the doctor, fails /readyz, and still serves reads', async () => {
    const postgres = await privatePostgres();
    onTestFinished(postgres.remove);
    const fleet = await fleetForTest({ market: manual, env: { DATABASE_URL: postgres.url } });
    const instance = await fleet.walk(await fleet.launch(), 'registered');
    const doctor = () => checkDatabase(readEnvironment(fleet.env, fleet.env.DROVER_DATA_DIR));
    const readyz = async () => (await fetch(`${fleet.url}/readyz`)).json();
    await postgres.setReadOnly(true);

    const named = expect.stringContaining('read-only');
    await expect(fleet.api.setConfig({ min_rate: 31 })).rejects.toMatchObject({ status: 503, message: named });
    await expect(fleet.api.kill(instance.uuid)).rejects.toMatchObject({ status: 503, message: named });
    expect(await fleet.report(instance, '/heartbeat')).toMatchObject({ status: 503, body: { error: named } });
    expect((await fleet.report(instance, '/param-done')).status).toBe(503);
    expect((await fleet.api.instance(instance.uuid)).state).toBe('registered');
    expect((await readyz()).down).toEqual(['postgres']);
    expect(await doctor()).toMatchObject({ verdict: 'failed', detail: named });

    await postgres.setReadOnly(false);
    expect((await fleet.walk(instance)).state).toBe('running');
    await eventually(async () => expect(await readyz()).toEqual({ ok: true }));
    expect((await doctor()).verdict).toBe('ok');
    // The watch for outages is running: each of its checks records the process.
    await eventually(async () => expect(await listProcesses(fleet.ctx.db)).toMatchObject([{ reaches_temporal: true }]));
  });

  it('costs one failed write after it is writable again, however many read-only sessions are pooled', async () => {
    const { databaseUrl } = await operationsForTest();
    const alter = (change: string) =>
      execute(
        new URL('/postgres', databaseUrl).href,
        `alter database ${new URL(databaseUrl).pathname.slice(1)} ${change}`,
      );
    await alter('set default_transaction_read_only = on');
    const db = connected(databaseUrl);
    await fillPool(db);
    await alter('reset default_transaction_read_only');

    await expect(lockingFleet(db)).rejects.toSatisfy(isDatabaseDown);
    await Promise.all(times(10, () => db.deleteFrom('pauses').execute()));
  });
});

describe.skipIf(!hasRealPostgres)('connections that have gone silent (needs Postgres)', () => {
  it.each([
    ['statement', ping],
    ['transaction', lockingFleet],
  ])('are all replaced once one %s has gone unanswered', async (_what, use) => {
    const proxy = await tcpProxy((await operationsForTest()).databaseUrl);
    onTestFinished(proxy.close);
    const db = connected(proxy.url, { answerMs: 2000 });
    await fillPool(db);
    proxy.silenceOpenConnections();

    await expect(use(db)).rejects.toSatisfy(isDatabaseDown);
    await Promise.all(times<unknown>(10, () => use(db)));
  });

  it('commit nothing of a transaction that goes on after an unanswered statement', async () => {
    const { databaseUrl, ctx } = await operationsForTest();
    const work = connected(databaseUrl, { answerMs: 1000 })
      .transaction()
      .execute(async (tx) => {
        await tx.updateTable('fleet').set({ name: 'changed' }).execute();
        await sql`select pg_sleep(3)`.execute(tx).catch(() => {});
      });
    await expect(work).rejects.toSatisfy(isDatabaseDown);
    expect((await lockingFleet(ctx.db)).name).toBe(ctx.fleet);
  });
});

describe.skipIf(!hasRealPostgres)('a lock that another process holds (needs Postgres)', () => {
  it.each(['fleet', 'instance'])("holds up only the writes that need it: the %s's", async (locked) => {
    const fleet = await fleetForTest({ market: manual });
    const [first, second] = [await fleet.walk(await fleet.launch()), await fleet.launch()];
    const lock = locked === 'fleet' ? lockFleet : (db: Db) => lockInstance(db, first.uuid);
    const release = await holdLock(fleet.env.DATABASE_URL, lock);
    onTestFinished(release);

    let answered = 0;
    const write = (i: number) =>
      locked === 'fleet' ? fleet.api.setConfig({ min_rate: i }) : fleet.api.kill(first.uuid);
    const writes = Promise.all(times(30, (i) => write(i).finally(() => answered++)));
    const blocked = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    await eventually(async () => expect(await execute(fleet.env.DATABASE_URL, blocked)).not.toEqual([]));

    expect((await fleet.walk(second)).state).toBe('running');
    expect((await fleet.report(first, '/heartbeat')).status).toBe(200);
    expect((await fleet.api.instances()).length).toBe(2);
    expect(answered).toBe(0);
    await release();
    await writes;
  });

  it('fails all who wait for it together when the wait runs out, and nobody afterwards', async () => {
    const { databaseUrl } = await operationsForTest();
    const release = await holdLock(databaseUrl, lockFleet);
    onTestFinished(release);
    const db = connected(databaseUrl, { lockWaitMs: 300 });

    const waits = times(12, () => lockingFleet(db).catch((error) => error));
    await waits[0];
    await release();
    expect((await Promise.all(waits)).map((each) => each.code)).toEqual(Array(12).fill('55P03'));
    await lockingFleet(db);
  });

  it('fails nobody in a queue that moves, however long the queue takes', async () => {
    const db = connected((await operationsForTest()).databaseUrl, { lockWaitMs: 100 });
    const slowly = async (tx: Db) => [await lockFleet(tx), await sql`select pg_sleep(0.15)`.execute(tx)];
    await Promise.all(times(6, () => db.transaction().execute(slowly)));
  });
});
