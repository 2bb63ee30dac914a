import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { sql } from 'kysely';
import { describe, expect, it, type TestContext } from 'vitest';
import { openCurioDatabase } from '../../adapters/curio/connection.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { packageRoot } from '../../workers/package-files.js';
import { eventually, type FleetOptions, startFleet } from '../support/fleet.js';
import { holdLock } from '../support/held-lock.js';
import { execute, freshDatabase, hasRealPostgres, temporalAddress } from '../support/servers.js';
import { tcpProxy } from '../support/tcp-proxy.js';

// These wait for drover's real timeouts, and so run side by side.

async function fleetFor(test: TestContext, env: FleetOptions['env'] = {}) {
  const fleet = await startFleet({ market: { machines: 'manual' }, settings: { monitor_interval: '10s' }, env });
  test.onTestFailed(() => console.error(fleet.log.slice(-80).join('\n')));
  test.onTestFinished(() => fleet.close(), 60_000);
  return fleet;
}

async function proxyFor(test: TestContext, target: string) {
  const proxy = await tcpProxy(target);
  test.onTestFinished(proxy.close);
  return proxy;
}

async function databaseFor(test: TestContext): Promise<string> {
  const { url, drop } = await freshDatabase();
  test.onTestFinished(drop);
  return url;
}

describe
  .skipIf(!hasRealPostgres)
  .concurrent('when a proxy leaves old connections open and silent (needs Postgres)', () => {
    it.for(['DATABASE_URL', 'TEMPORAL_ADDRESS'])('to %s, a kill is carried out with no restart', async (name, test) => {
      const proxy = await proxyFor(test, name === 'DATABASE_URL' ? await databaseFor(test) : temporalAddress());
      const fleet = await fleetFor(test, { [name]: proxy.url });
      const [killed, starting] = [await fleet.walk(await fleet.launch()), await fleet.launch()];
      await Promise.all(Array.from({ length: 10 }, () => sql`select pg_sleep(0.2)`.execute(fleet.ctx.db)));
      // The session that this leaves on the server holds the fleet's lock.
      const holder = await fleet.ctx.db.startTransaction().execute();
      await lockFleet(holder);
      if (name !== 'DATABASE_URL') await holder.commit().execute();
      proxy.silenceOpenConnections();
      const stuck = Array.from({ length: 12 }, () => fleet.api.config());
      void Promise.allSettled([...stuck, name === 'DATABASE_URL' && holder.rollback().execute()]);

      await eventually(() => fleet.api.kill(killed.uuid));
      await eventually(() => fleet.api.setConfig({ min_rate: 31 }));
      await Promise.all([
        eventually(() => expect(fleet.market.live()).toHaveLength(1)),
        // Temporal may lose two of its workflow's tasks, at 30 s each, to the polls of the dead connection.
        eventually(() => fleet.walk(starting, 'registered'), 120_000),
      ]);
      await eventually(async () => expect((await fetch(`${fleet.url}/readyz`)).status).toBe(200));
    });

    it("to Curio's database, the row that a write had locked is freed, and the next write works", async (test) => {
      const url = await databaseFor(test);
      await execute(url, 'create schema curio; create table curio.node as select 0 as beats');
      const proxy = await proxyFor(test, url);
      const curio = openCurioDatabase(proxy.url);
      test.onTestFinished(curio.close);

      const lost = curio.write(async (query) => {
        await query('update node set beats = 1');
        proxy.silenceOpenConnections();
      });
      await expect(lost).rejects.toThrow("Curio's database");
      expect(await curio.write((query) => query('update node set beats = beats + 2 returning beats'))).toEqual([
        { beats: 2 },
      ]);
    });
  });

describe.skipIf(!hasRealPostgres).concurrent("the fleet's lock (needs Postgres)", () => {
  const twelveWrites = (fleet) => Array.from({ length: 12 }, (_, i) => fleet.api.setConfig({ min_rate: i + 1 }));

  it.for([
    ['between two statements', ''],
    [
      'while a large result is on its way',
      `void db.selectNoFrom(({ fn, val }) => fn('repeat', [val('x'), val(5e7)]).as('x')).execute(); await new Promise(setImmediate);`,
    ],
  ])('is taken from a process that freezes %s, and the writes that waited succeed', async ([, meanwhile], test) => {
    const fleet = await fleetFor(test);
    const built = (name: string) => pathToFileURL(join(packageRoot, 'dist/adapters/postgres', name));
    const script = `
      import { connectDatabase } from '${built('database.js')}';
      import { lockFleet } from '${built('fleet.js')}';
      const db = await connectDatabase(process.argv[1]).startTransaction().execute();
      await lockFleet(db);
      ${meanwhile}
      console.log('locked');
      process.kill(process.pid, 'SIGSTOP');`;
    const frozen = spawn(process.execPath, ['--input-type=module', '-e', script, fleet.env.DATABASE_URL]);
    test.onTestFinished(() => void frozen.kill('SIGKILL'));
    expect(String((await frozen.stdout[Symbol.asyncIterator]().next()).value)).toBe('locked\n');

    await Promise.all(twelveWrites(fleet));
  });

  it('makes writes answer 503, naming the lock, while a session that is not of drover keeps it', async (test) => {
    const fleet = await fleetFor(test);
    test.onTestFinished(await holdLock(fleet.env.DATABASE_URL, lockFleet));
    const refusal = { reason: { status: 503, message: expect.stringContaining('holds a lock in Postgres') } };
    expect(await Promise.allSettled(twelveWrites(fleet))).toMatchObject(Array(12).fill(refusal));
  });
});
