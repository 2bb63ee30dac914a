import { mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { startEmbeddedPostgres } from '../../workers/embedded/postgres.js';
import {
  databaseEngines,
  dataDirWithDatabase,
  execute,
  freshDatabase,
  scratchDir,
  type TestDatabase,
} from '../support/servers.js';

describe.each(databaseEngines)('a pool of connections to %s', (engine) => {
  let database: TestDatabase;
  let pool: pg.Pool;
  beforeAll(async () => {
    database = await freshDatabase(engine);
    pool = new pg.Pool({ connectionString: database.url, max: 6 }).on('error', () => {});
    await pool.query('create table counter (id int primary key, n int); insert into counter values (1, 0), (2, 0)');
  });
  afterAll(async () => {
    await pool.end();
    await database.drop();
  });

  async function increment(): Promise<void> {
    const client = await pool.connect();
    await client.query('begin');
    const { rows } = await client.query('select n from counter where id = $1 for update', [1]);
    await client.query('update counter set n = $1 where id = 1', [rows[0].n + 1]);
    await client.query('commit');
    client.release();
  }

  it('gives each query its own answer amid transactions and failures', async () => {
    const numbers = Array.from({ length: 200 }, (_, index) => index);
    const answers = numbers.map(async (n) => {
      const [sum, failure] = await Promise.all([
        pool.query(`select $1::int + ${n * 1000} as sum`, [n]),
        pool.query('select 1 / $1::int', [0]).catch((error) => error.code),
        increment(),
      ]);
      return [sum.rows[0].sum, failure];
    });
    expect(await Promise.all(answers)).toEqual(numbers.map((n) => [n * 1001, '22012']));
    expect((await pool.query('select n from counter where id = 1')).rows).toEqual([{ n: 200 }]);
  });

  it('carries values of megabytes in both directions at once', async () => {
    const texts = ['a', 'é', 'c'].map((letter) => letter.repeat(3_000_000));
    const echoes = await Promise.all(texts.map((text) => pool.query('select $1::text as text', [text])));
    expect(echoes.map(({ rows }, index) => rows[0].text === texts[index])).toEqual([true, true, true]);
  });

  it('rolls back the transaction of a connection that goes away', async () => {
    const client = await pool.connect();
    await client.query('begin');
    await client.query('update counter set n = 99 where id = 2');
    const waiting = pool.query('select n from counter where id = 2 for update');
    client.release(true);
    expect((await waiting).rows).toEqual([{ n: 0 }]);
  });

  it('goes on after thousands of failed statements', async () => {
    const client = await pool.connect();
    for (let n = 0; n < 3000; n += 1) {
      const code = await client.query('insert into counter values ($1, 0)', [1]).catch((error) => error.code);
      expect(code).toBe('23505');
    }
    client.release();
  });
});

describe('the embedded database', () => {
  it('keeps its rows over a restart, privately, in a deep folder with spaces where a first start was cut short', async () => {
    const dataDir = join(scratchDir(), 'Application Support', 'x'.repeat(120));
    mkdirSync(join(dataDir, 'postgres-new-abc'), { recursive: true });
    const first = await startEmbeddedPostgres({ dataDir });
    await execute(first.url, 'create table kept as select 42 as n');
    await first.stop();

    const second = await startEmbeddedPostgres({ dataDir });
    expect(await execute(second.url, 'select n from kept')).toEqual([{ n: 42 }]);
    await second.stop();
    expect(readdirSync(dataDir).sort()).toEqual(['postgres', 'run']);
    for (const name of ['postgres', 'run']) expect(statSync(join(dataDir, name)).mode & 0o077).toBe(0);
  });

  it('writes no new database over one that has lost its version file', async () => {
    const dataDir = await dataDirWithDatabase();
    const first = await startEmbeddedPostgres({ dataDir });
    await execute(first.url, 'create table kept as select 42 as n');
    await first.stop();
    const [file, away] = [join(dataDir, 'postgres', 'PG_VERSION'), join(dataDir, 'away')];
    renameSync(file, away);
    await expect(startEmbeddedPostgres({ dataDir })).rejects.toThrow('PG_VERSION is missing');

    renameSync(away, file);
    const second = await startEmbeddedPostgres({ dataDir });
    expect(await execute(second.url, 'select n from kept').finally(second.stop)).toEqual([{ n: 42 }]);
  });

  it('goes on after an error that only quotes a crash', async () => {
    const onProgress = vi.fn();
    const { url, stop } = await startEmbeddedPostgres({ dataDir: await dataDirWithDatabase(), onProgress });
    onTestFinished(stop);
    await expect(execute(url, "select 'PANIC:  a\nPANIC:  b\rFATAL:  c'::int")).rejects.toThrow('invalid input');
    expect(await execute(url, 'select 1 as n')).toEqual([{ n: 1 }]);
    expect(onProgress).not.toHaveBeenCalled();
  });

  it('names a damaged folder and the way out', async () => {
    const dataDir = scratchDir();
    mkdirSync(join(dataDir, 'postgres'));
    writeFileSync(join(dataDir, 'postgres', 'PG_VERSION'), '9\n');
    await expect(startEmbeddedPostgres({ dataDir })).rejects.toThrow(/Cannot open the embedded.*drover restore/s);
  });
});
