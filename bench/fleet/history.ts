import { sql } from 'kysely';
import type { Db } from '../../adapters/postgres/database.js';
import { addInstances } from '../../test/support/large-fleet.js';

/** Instances that were rented over five days and have ended, with their timelines, news, charges and a few log lines. */
export async function addEndedInstances(db: Db, count: number): Promise<void> {
  await addInstances(db, count);
  const added = sql`(select * from instances where token_hash is null) as added`;
  const statements = [
    sql`update instances set state = 'killed', kill_cause = 'operator', kill_reason = 'No longer needed',
      killed_at = launched_at + interval '50 min', destroyed_at = launched_at + interval '50 min',
      unacknowledged_since = null where token_hash is null`,
    sql`update ledger set ended_at = destroyed_at, ran = running_at is not null from ${added} where ledger.uuid = added.uuid`,
    sql`insert into events (uuid, at, to_state, reason)
      select uuid, launched_at, 'running', 'It reported step ' || n from ${added}, generate_series(1, 6) n`,
    sql`insert into notifications (at, text, subject, consumed_by_run)
      select launched_at, '[Instance ' || label || '] step ' || n, '{"kind":"fleet"}', 0 from ${added}, generate_series(1, 3) n`,
    sql`insert into charges (market, day, label, usd) select 'vast', to_char(launched_at, 'YYYY-MM-DD'), label, 0.2 from ${added}`,
    sql`insert into log_heads (uuid, last_seq) select uuid, 10 from ${added}`,
    sql`insert into log_lines (uuid, seq, at, src, text)
      select uuid, n, launched_at, 'run', repeat(md5(label || n), 3) from ${added}, generate_series(1, 10) n`,
    sql`vacuum analyze`,
  ];
  for (const statement of statements) await statement.execute(db);
}
