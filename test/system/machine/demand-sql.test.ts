import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { createDocumentWorkload } from '../../../adapters/demand/index.js';
import { checkDemand } from '../../../scripts/doctor/services.js';
import { readEnvironment } from '../../../workers/environment.js';
import { packageRoot } from '../../../workers/package-files.js';
import { execute, freePort, freshDatabase, hasRealPostgres, type TestDatabase } from '../../support/servers.js';
import { tempDir } from '../../support/temp-dir.js';

describe.skipIf(!hasRealPostgres)('DEMAND_SQL (needs Postgres)', () => {
  let database: TestDatabase;
  beforeAll(async () => {
    database = await freshDatabase();
    await execute(
      database.url,
      `create table jobs (state text, worker text);
       insert into jobs values ('queued', null), ('queued', null), ('running', 'C.1'), ('done', 'C.1');
       create function purge() returns int language sql as 'delete from jobs returning 0'`,
    );
  });
  afterAll(() => database.drop());

  const read = (query: string, timeoutMs?: number) =>
    createDocumentWorkload({ kind: 'sql', url: database.url, query }, timeoutMs).read(null);
  const doctor = (dotEnv: string) => checkDemand(readEnvironment({}, tempDir({ '.env': dotEnv })));

  it("reads the manual's jobs table", async () => {
    const DEMAND_SQL = /^DEMAND_SQL=.*/m.exec(readFileSync(join(packageRoot, 'docs/demand.md'), 'utf8'))?.[0];
    expect(await doctor(`DEMAND_SQL_URL=${database.url}\n${DEMAND_SQL}`)).toEqual({
      verdict: 'ok',
      detail: expect.stringContaining('2 pending, 1 running'),
    });
  });

  it.each([
    'select 3 as pending;',
    'SELECT 3 AS PENDING -- waiting',
    '-- waiting\r\nwith given as (select 3.0 as pending, null as failed_last_hour)\r\nselect * from given ; -- all\r\n',
    `select '{"n":3}'::json#>>'{n}' as pending, ';' as given`,
  ])('reads %j', async (query) => {
    expect((await read(query)).figures).toMatchObject({ pending: 3, running: 0 });
  });

  it('takes lists from arrays and JSON', async () => {
    const { figures, provers } = await read(`select 1 as pending, array[4, 5]::bigint[] as arrivals,
      (select json_agg(m) from (select worker as name, count(*) as completed from jobs where state = 'done' group by 1) m) as machines`);
    expect([figures.arrivals, provers]).toMatchObject([[4, 5], [{ name: 'C.1', completed: 1 }]]);
  });

  it.each([
    ['select 0 as pending where false', 'no row'],
    ['select generate_series(1, 1e12) as pending', 'more than one row'],
    ['select sum(1) as pending from jobs where false', 'pending is NULL'],
    ['select 1 as pending, null as running', 'running is NULL'],
    [`select 'NaN'::float8 as pending`, 'pending must be a number'],
    ['select -1 as pending', 'pending must be a number'],
    ['select count(*) from jobs', 'no column is named pending'],
    [`select 1 as pending, repeat('x', 2000000) as padding`, 'over 1 MiB'],
    ['select count(*) as pending from nothing', '"nothing" does not exist'],
  ])('takes %j as unknown, never as zero', async (query, problem) => {
    await expect(read(query)).rejects.toThrow(problem);
  });

  it.each([
    ['select purge() as pending', 'read-only transaction'],
    ['delete from jobs returning 0 as pending', 'syntax error'],
    ['select 1 as pending; delete from jobs', 'syntax error'],
  ])('writes nothing for %j', async (query, problem) => {
    await expect(read(query)).rejects.toThrow(problem);
    expect(await execute(database.url, 'select * from jobs')).toHaveLength(4);
  });

  it('gives up on a slow query, and leaves it running nowhere', async () => {
    await expect(read('select 1 as pending, pg_sleep(60)', 500)).rejects.toThrow(
      /no answer in 500ms|statement timeout/,
    );
    const sessions = `select from pg_stat_activity where datname = current_database() and application_name = 'drover'`;
    await vi.waitFor(async () => expect(await execute(database.url, sessions)).toEqual([]), 5000);
  });

  it('names a server that is away without its password', async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const { verdict, detail } = await doctor(`DEMAND_SQL_URL=postgres://me:hunter2@${host}/app\nDEMAND_SQL=select 1`);
    expect([verdict, detail]).toEqual(['failed', expect.stringContaining(`Cannot read DEMAND_SQL at ${host}`)]);
    expect(detail).not.toContain('hunter2');
  });
});
