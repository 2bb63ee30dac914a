import { sql } from 'kysely';
import { expect, it } from 'vitest';
import { pruneFleetTables } from '../../../adapters/postgres/retention.js';
import type { SpendReport } from '../../../domain/spend/report.js';
import { addInstances } from '../../support/large-fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { serveOperations } from '../../support/without-worker.js';

it('sums a long ledger in full, whether or not its rows are limited', async () => {
  const ops = await operationsForTest();
  const { api } = await serveOperations(ops);
  await addInstances(ops.ctx.db, 600);
  await sql`update ledger set ended_at = started_at + interval '30 min'`.execute(ops.ctx.db);
  const { rows } = await sql<{ usd: number }>`select sum(gpu_dph) / 2 as usd from ledger`.execute(ops.ctx.db);

  const all = await api.request<SpendReport>('GET', '/api/spend');
  expect(all.total).toMatchObject({ rentals: 600, hours: 300, usd: expect.closeTo(rows[0].usd, 5) });
  expect(all.by.instance).toHaveLength(600);
  expect(all).not.toHaveProperty('omitted');

  const { day, instance = [], host = [], gpu = [] } = all.by;
  expect(await api.request('GET', '/api/spend', { query: { limit: 2 } })).toEqual({
    ...all,
    by: { day, instance: instance.slice(0, 2), host: host.slice(0, 2), gpu: gpu.slice(0, 2) },
    omitted: { day: 0, instance: 598, host: 598, gpu: 3 },
  });
});

it('prunes more ended instances and log lines than one statement takes, and nothing else', async () => {
  const { db, clock } = (await operationsForTest()).ctx;
  await addInstances(db, 260);
  await sql`
    update instances set destroyed_at = launched_at where seq > 10;
    insert into log_heads select uuid, 50 from instances;
    insert into log_lines select uuid, n, now(), 'run', 'text' from instances, generate_series(1, 50) n`.execute(db);
  await pruneFleetTables(db, clock.now(), clock.nowMs());
  const { rows } = await sql`
    select (select count(*) from instances) as instances, (select count(*) from log_lines) as lines`.execute(db);
  expect(rows).toEqual([{ instances: 10, lines: 500 }]);
});
