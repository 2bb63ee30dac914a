import { sql } from 'kysely';
import type { InstanceLogLine, LogQuery } from '../../domain/health/vitals.js';
import type { Db } from './database.js';

export interface LogBatch {
  uuid: string;
  at: string;
  src: string;
  lines: readonly string[];
}

/** Keeps the instance's newest `keptLines`. Batches commit in the order of their numbers, so a follower misses none. */
export async function appendLog(db: Db, { uuid, at, src, lines }: LogBatch, keptLines: number): Promise<void> {
  const kept = lines.slice(-keptLines);
  if (kept.length === 0) return;
  await db.transaction().execute(async (tx) => {
    const { last_seq } = await tx
      .insertInto('log_heads')
      .values({ uuid, last_seq: kept.length })
      .onConflict((conflict) =>
        conflict.column('uuid').doUpdateSet({ last_seq: sql`log_heads.last_seq + excluded.last_seq` }),
      )
      .returning('last_seq')
      .executeTakeFirstOrThrow();
    await sql`
      with dropped as (delete from log_lines where uuid = ${uuid} and seq <= ${last_seq - keptLines})
      insert into log_lines
      select ${uuid}, ${last_seq - kept.length} + n, ${at}, ${src}, line
      from unnest(${kept}::text[]) with ordinality as pushed (line, n)`.execute(tx);
  });
}

/** Oldest first: the last `tail` lines, or with `after` the first `tail` that follow it. */
export async function readLog(
  db: Db,
  uuid: string,
  { tail = 1000, source, after }: LogQuery,
): Promise<InstanceLogLine[]> {
  let query = db.selectFrom('log_lines').selectAll().where('uuid', '=', uuid).limit(tail);
  if (source && source !== 'all') query = query.where('src', '=', source);
  const rows =
    after === undefined
      ? (await query.orderBy('seq', 'desc').execute()).reverse()
      : await query.where('seq', '>', after).orderBy('seq').execute();
  return rows.map(({ src, text, at, seq }) => ({ src, text, ts: Date.parse(at), seq }));
}

/** How many lines each instance has pushed, those no longer kept included. */
export async function logLengths(db: Db, uuids: readonly string[]): Promise<Map<string, number>> {
  const rows = await db.selectFrom('log_heads').selectAll().where(sql<boolean>`uuid = any(${uuids}::uuid[])`).execute();
  return new Map(rows.map((row) => [row.uuid, row.last_seq]));
}

/** Removes the logs and statuses of the instances that were destroyed before `cutoff`. */
export async function pruneLogs(db: Db, cutoff: string): Promise<void> {
  const gone = db.selectFrom('instances').select('uuid').where('destroyed_at', '<', cutoff);
  await db.deleteFrom('log_heads').where('uuid', 'in', gone).execute();
  await db.deleteFrom('worker_statuses').where('uuid', 'in', gone).execute();
}
