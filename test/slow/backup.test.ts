import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { sql } from 'kysely';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { type Db, json } from '../../adapters/postgres/database.js';
import { hasFleet } from '../../adapters/postgres/dump.js';
import { ensureFleet } from '../../adapters/postgres/fleet.js';
import { appliedMigrations, migrate } from '../../adapters/postgres/migrate.js';
import { migrations } from '../../adapters/postgres/migrations/index.js';
import { backUp, restore } from '../../workers/backup.js';
import { type Environment, readEnvironment } from '../../workers/environment.js';
import { visitDatabase, visitEmbedded } from '../../workers/visit-database.js';
import { dataDirWithDatabase, freshDatabase, scratchDir } from '../support/servers.js';

const awkward = ['', 'NULL', '"quoted", (a,b) {c} \\ \\\\', "it's", 'line\nbreak\u2028\r\t', '🐑 é', ' padded '];

const environmentWith = (env: NodeJS.ProcessEnv): Environment =>
  readEnvironment({ DROVER_DATA_DIR: scratchDir(), ...env }, scratchDir());

async function emptyServer(): Promise<Environment> {
  const database = await freshDatabase();
  onTestFinished(database.drop);
  return environmentWith({ DATABASE_URL: database.url });
}

/** A fleet on the first release's schema. */
async function fill(db: Db): Promise<void> {
  await migrate(db, Object.fromEntries(Object.entries(migrations).slice(0, 1)));
  await ensureFleet(db, 'default');
  for (const [index, text] of awkward.entries()) {
    await sql`insert into notifications (at, text, subject) values (now(), ${text}, ${json({ text })})`.execute(db);
    await sql`insert into host_rates values (${index}, ${text}, 1, ${0.1 + index / 3}, null, now())`.execute(db);
  }
  await sql`insert into facts values ('a null', 'null')`.execute(db);
  await sql`insert into own_log (at, level, text) select now(), 'info', n from generate_series(1, 1201) n`.execute(db);
}

async function contents(db: Db): Promise<unknown[]> {
  const tables = ['fleet', 'notifications', 'host_rates', 'facts', 'own_log'];
  return Promise.all(
    // A restore adds its own mark.
    tables.map(async (name) =>
      (await sql`select * from ${sql.id(name)} order by 1`.execute(db)).rows.filter(({ key }) => key !== 'restore'),
    ),
  );
}

describe('a backup of the embedded database', () => {
  let source: Environment;
  let file: string;
  let saved: unknown[];
  beforeAll(async () => {
    source = environmentWith({ DROVER_DATA_DIR: await dataDirWithDatabase() });
    saved = await visitDatabase(source, (db) => fill(db).then(() => contents(db)));
    file = join(scratchDir(), 'backup.jsonl.gz');
    await backUp(source, file);
  });

  function edited(change: (text: string) => string): string {
    const path = join(scratchDir(), 'edited');
    writeFileSync(path, gzipSync(change(gunzipSync(readFileSync(file)).toString())));
    return path;
  }

  it('is private, and is never overwritten', async () => {
    expect(statSync(file).mode & 0o077).toBe(0);
    await expect(backUp(source, file)).rejects.toThrow('already exists');
  });

  it('restores every value exactly into a server, where ids carry on and newer migrations follow', async () => {
    const target = await emptyServer();
    await restore(target, file, false);
    await visitDatabase(target, async (db) => {
      expect(await contents(db)).toEqual(saved);
      const next = await sql`insert into own_log (at, level, text) values (now(), '', '') returning id`.execute(db);
      expect(next.rows).toEqual([{ id: 1202 }]);
      await migrate(db);
      expect((await appliedMigrations(db)).sort()).toEqual(Object.keys(migrations).sort());
    });
    await expect(restore(target, file, true)).rejects.toThrow('already holds a fleet');
  });

  it('loads nothing from a file that is cut short, foreign or from a newer drover', async () => {
    const target = await emptyServer();
    const cut = edited((text) => text.replace('{"kind":"end"}\n', ''));
    const newer = edited((text) => text.replace('"migrations":[', '"migrations":["9999-future",'));
    await expect(restore(target, cut, false)).rejects.toThrow('ends too soon');
    await expect(restore(target, newer, false)).rejects.toThrow('from a newer drover (migration 9999-future)');
    await expect(restore(target, import.meta.filename, false)).rejects.toThrow('as a whole drover backup');
    await expect(restore(target, `${file}.missing`, false)).rejects.toThrow('no such file');
    expect(await visitDatabase(target, hasFleet)).toBe(false);
    expect(await restore(target, file, false)).toMatchObject({ fleet: 'default' });
  });

  it('replaces an embedded database only when told to, and keeps the old one', async () => {
    await visitDatabase(source, (db) => db.deleteFrom('facts').execute());
    await expect(restore(source, file, false)).rejects.toThrow('Add --replace');
    const { setAsideIn } = await restore(source, file, true);
    expect(await visitDatabase(source, contents)).toEqual(saved);
    expect(await visitEmbedded(setAsideIn ?? '', (db) => db.selectFrom('facts').selectAll().execute())).toEqual([]);
  });

  it('leaves no file behind when there is nothing to back up, or nowhere to write', async () => {
    const dir = scratchDir();
    await expect(backUp(await emptyServer(), join(dir, 'a'))).rejects.toThrow('holds no fleet');
    await expect(backUp(environmentWith({}), join(dir, 'b'))).rejects.toThrow('There is no database in');
    await expect(backUp(source, join(dir, 'none', 'c'))).rejects.toThrow('Cannot write');
    expect([readdirSync(dir), existsSync(join(dir, 'none'))]).toEqual([[], false]);
  });
});
