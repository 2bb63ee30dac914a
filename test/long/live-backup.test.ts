import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { sql } from 'kysely';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectDatabase, type Db, ping } from '../../adapters/postgres/database.js';
import { checkpoint } from '../../adapters/postgres/dump.js';
import { ensureFleet } from '../../adapters/postgres/fleet.js';
import { migrate } from '../../adapters/postgres/migrate.js';
import { backUp } from '../../workers/backup.js';
import { lockDataDir, whileLocked } from '../../workers/embedded/data-lock.js';
import { copyLiveDatabase } from '../../workers/embedded/live-copy.js';
import { servePglite } from '../../workers/embedded/pglite-server.js';
import { reclaimSpace } from '../../workers/embedded/pglite-upkeep.js';
import { embeddedDatabaseDir, socketUrl, startEmbeddedPostgres } from '../../workers/embedded/postgres.js';
import { readEnvironment } from '../../workers/environment.js';
import { visitSnapshot } from '../../workers/visit-database.js';
import { spawnDrover } from '../support/drover-process.js';
import { isolatedVariables } from '../support/isolated.js';
import { dataDirWithDatabase, scratchDir } from '../support/servers.js';

/** An embedded database that is held as a running drover holds it. */
async function runningDatabase() {
  const dataDir = await dataDirWithDatabase();
  const lock = await lockDataDir(dataDir);
  const server = await startEmbeddedPostgres({ dataDir });
  const db = connectDatabase(server.url);
  onTestFinished(() => db.destroy().then(server.stop).then(lock.release));
  await migrate(db);
  await ensureFleet(db, 'default');
  return { db, dataDir, environment: readEnvironment(isolatedVariables(dataDir), dataDir) };
}

/** Repeats `step` until `work` has ended. */
async function during<T>(work: Promise<T>, step: () => Promise<unknown>): Promise<T> {
  let isOver = false;
  const end = () => (isOver = true);
  work.then(end, end);
  while (!isOver) await step();
  return work;
}

const scratchIn = (dir: string): string[] => readdirSync(dir).filter((name) => /partial|restoring/.test(name));

describe('a snapshot of a running embedded database', () => {
  it('is of one moment although transactions go on, and leaves the session free', async () => {
    const { db, dataDir, environment } = await runningDatabase();
    await sql`
      create table accounts as select n as id, 0 as balance, repeat('x', 900) as filler from generate_series(0, 49999) n;
      alter table accounts add primary key (id);
      create table transfers (id serial primary key)`.execute(db);
    let transfers = 0;
    const transfer = () =>
      db.transaction().execute(async (tx) => {
        await sql`update accounts set balance = balance + 1 where id in (select (random() * 400)::int * 100 + n from generate_series(0, 19) n)`.execute(
          tx,
        );
        await sql`insert into transfers default values`.execute(tx);
        transfers += 1;
      });
    const figures = async (from: Db) => {
      const { rows } = await sql<{ accounts: number; moved: number; transfers: number }>`
        select count(*) as accounts, sum(balance) as moved, (select count(*) from transfers) as transfers from accounts`.execute(
        from,
      );
      return rows[0];
    };
    for (const _round of [1, 2, 3]) {
      await transfer();
      const transfersBefore = transfers;
      const snapshot = visitSnapshot(environment, (copy) =>
        // On the database itself, the ping would wait for this transaction.
        copy.transaction().execute((tx) => figures(tx).finally(() => ping(db))),
      );
      const seen = await during(snapshot, transfer);
      expect(seen).toEqual({ accounts: 50_000, moved: 20 * seen.transfers, transfers: seen.transfers });
      expect(seen.transfers).toBeGreaterThanOrEqual(transfersBefore);
    }
    expect(scratchIn(dataDir)).toEqual([]);
  });

  it('is not taken from files between which a checkpoint came', async () => {
    const { db, dataDir } = await runningDatabase();
    const copy = join(scratchDir(), 'copy');
    const copying = copyLiveDatabase(embeddedDatabaseDir(dataDir), copy, () => checkpoint(db));
    expect(await during(copying, () => checkpoint(db))).toBe(false);
    expect(existsSync(copy)).toBe(false);
  });
});

it('reclaims dead rows in the upkeep, and answers a client before that has ended', async () => {
  const dataDir = await dataDirWithDatabase();
  const pglite = await PGlite.create(embeddedDatabaseDir(dataDir));
  const server = await servePglite(pglite, join(dataDir, '.s.PGSQL.5432'));
  const db = connectDatabase(socketUrl(dataDir));
  onTestFinished(() =>
    db
      .destroy()
      .then(server.close)
      .then(() => pglite.close()),
  );
  await sql`create table "Dead" as select generate_series(1, 5000); delete from "Dead"`.execute(db);
  let answers = 0;
  await during(reclaimSpace(server), () => ping(db).then(() => (answers += 1)));
  expect(answers).toBeGreaterThan(5);
  expect((await sql`select pg_relation_size('"Dead"') as bytes`.execute(db)).rows).toEqual([{ bytes: 0 }]);
});

describe.each(['SIGINT', 'SIGTERM', 'SIGKILL'] as const)('after %s', (signal) => {
  /** Only SIGKILL leaves something for the next command to remove. */
  async function interrupt(args: string[], dataDir: string, watched: string[]): Promise<void> {
    const child = spawnDrover(args, isolatedVariables(dataDir));
    await vi.waitUntil(() => watched.every((dir) => scratchIn(dir).length > 0), { timeout: 60_000, interval: 10 });
    child.signal(signal);
    expect((await child.ended).code).toBeNull();
    expect(watched.flatMap(scratchIn)).toHaveLength(signal === 'SIGKILL' ? watched.length : 0);
  }

  it('a backup leaves nothing behind that the next does not remove', async () => {
    const { dataDir, environment } = await runningDatabase();
    const folder = scratchDir();
    await interrupt(['backup', folder], dataDir, [folder, dataDir]);
    writeFileSync(join(folder, 'download.partial'), "somebody else's");
    await backUp(environment, join(folder, 'next.gz'));
    expect([readdirSync(folder).sort(), scratchIn(dataDir)]).toEqual([['download.partial', 'next.gz'], []]);
  });

  it('a restore leaves nothing behind that the next start does not remove', async () => {
    const dataDir = scratchDir();
    await interrupt(['restore', join(import.meta.dirname, '../fixtures/releases/0.1.0/backup.gz')], dataDir, [dataDir]);
    await whileLocked(dataDir, async () => expect(readdirSync(dataDir)).toEqual(['run']));
  });
});
