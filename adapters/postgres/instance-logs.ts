import { type RawBuilder, sql } from 'kysely';
import type { InstanceLogLine, LogQuery } from '../../domain/health/vitals.js';
import { deleteInBatches } from './batches.js';
import type { Db } from './database.js';

export interface LogBatch {
  uuid: string;
  at: string;
  src: string;
  lines: readonly string[];
}

export interface LogLimits {
  lines: number;
  bytes: number;
}

/** Few enough that a transaction holds the embedded database's one session for only milliseconds. */
const linesAtOnce = 250;

type Head = { kept_bytes: number };

const bytesIn = (lines: string): RawBuilder<number> =>
  sql`(select coalesce(sum(octet_length(text)), 0) from ${sql.id(lines)})`;

/** Keeps the instance's newest lines. They commit in the order of their numbers, so a follower misses none. */
export async function appendLog(db: Db, batch: LogBatch, kept: LogLimits): Promise<void> {
  for (let start = 0; start < batch.lines.length; start += linesAtOnce) {
    const lines = batch.lines.slice(start, start + linesAtOnce);
    let head = await db.transaction().execute((tx) => insertLines(tx, { ...batch, lines }, kept.lines));
    while (head.kept_bytes > kept.bytes) {
      head = await db.transaction().execute((tx) => dropOldest(tx, batch.uuid, kept.bytes));
    }
  }
}

async function insertLines(tx: Db, { uuid, at, src, lines }: LogBatch, keptLines: number): Promise<Head> {
  const { last_seq } = await tx
    .insertInto('log_heads')
    .values({ uuid, last_seq: lines.length })
    .onConflict((conflict) =>
      conflict.column('uuid').doUpdateSet({ last_seq: sql`log_heads.last_seq + excluded.last_seq` }),
    )
    .returning('last_seq')
    .executeTakeFirstOrThrow();
  const { rows } = await sql<Head>`
    with dropped as (delete from log_lines where uuid = ${uuid} and seq <= ${last_seq - keptLines} returning text),
    added as (
      insert into log_lines
      select ${uuid}, ${last_seq - lines.length} + n, ${at}, ${src}, line
      from unnest(${lines}::text[]) with ordinality as pushed (line, n) where n > ${lines.length - keptLines}
      returning text
    )
    update log_heads set kept_bytes = kept_bytes + ${bytesIn('added')} - ${bytesIn('dropped')}
    where uuid = ${uuid} returning kept_bytes`.execute(tx);
  return rows[0] ?? { kept_bytes: 0 };
}

/** Drops the oldest lines, as far as the log is over `keptBytes`. */
async function dropOldest(tx: Db, uuid: string, keptBytes: number): Promise<Head> {
  const head = await tx
    .selectFrom('log_heads')
    .select('kept_bytes')
    .where('uuid', '=', uuid)
    .forUpdate()
    .executeTakeFirst();
  const { rows } = await sql<Head>`
    with oldest as (
      select seq, sum(bytes) over (order by seq) - bytes as bytes_before
      from (select seq, octet_length(text) as bytes from log_lines where uuid = ${uuid} order by seq limit ${linesAtOnce}) as first
    ),
    dropped as (
      delete from log_lines where uuid = ${uuid}
        and seq <= (select max(seq) from oldest where bytes_before < ${(head?.kept_bytes ?? 0) - keptBytes})
      returning text
    )
    update log_heads set kept_bytes = case when exists (select from oldest) then kept_bytes - ${bytesIn('dropped')} else 0 end
    where uuid = ${uuid} returning kept_bytes`.execute(tx);
  return rows[0] ?? { kept_bytes: 0 };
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
  const rows = await db
    .selectFrom('log_heads')
    .select(['uuid', 'last_seq'])
    .where(sql<boolean>`uuid = any(${uuids}::uuid[])`)
    .execute();
  return new Map(rows.map((row) => [row.uuid, row.last_seq]));
}

const logsAtOnce = 50;

/** Removes the logs and statuses of the instances that were destroyed before `cutoff`. */
export async function pruneLogs(db: Db, cutoff: string): Promise<void> {
  const gone = sql<string>`select uuid from instances where destroyed_at < ${cutoff}`;
  const { rows } = await sql<{ uuid: string }>`select uuid from log_heads where uuid in (${gone})`.execute(db);
  for (let start = 0; start < rows.length; start += logsAtOnce) {
    const uuids = rows.slice(start, start + logsAtOnce).map(({ uuid }) => uuid);
    const isTheirs = sql<boolean>`uuid = any(${uuids}::uuid[])`;
    await deleteInBatches(db, 'log_lines', isTheirs);
    await db.deleteFrom('log_heads').where(isTheirs).execute();
  }
  await deleteInBatches(db, 'worker_statuses', sql`uuid in (${gone})`, 200);
}
