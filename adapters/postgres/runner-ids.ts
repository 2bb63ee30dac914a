import { sql } from 'kysely';
import type { Db } from './database.js';

/** The ids that a database has lost are unknown. They counted up from 1 or from a backup's last, so new ones start far beyond. */
const lostIdGap = 3000;

/** The highest runner id that a machine which the database does not know may hold. */
export async function highestLostRunnerId(db: Db): Promise<number> {
  const newest = await db
    .selectFrom('instances')
    .select('runner_id')
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return (newest?.runner_id ?? 0) + lostIdGap;
}

/** No runner id up to `highest` is handed out any more. Hold the fleet's lock, as every launch does. */
export async function reserveRunnerIds(db: Db, highest: number): Promise<void> {
  await sql`
    select setval(name, greatest(${highest}::bigint, pg_sequence_last_value(name), 1))
    from (select pg_get_serial_sequence('instances', 'runner_id')::regclass as name) as runner_ids`.execute(db);
}
