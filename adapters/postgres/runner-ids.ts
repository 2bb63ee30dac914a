import { sql } from 'kysely';
import type { Db } from './database.js';

/** No runner id up to `highest` is handed out any more. Hold the fleet's lock, as every launch does. */
export async function reserveRunnerIds(db: Db, highest: number): Promise<void> {
  await sql`
    select setval(name, greatest(${highest}::bigint, pg_sequence_last_value(name), 1))
    from (select pg_get_serial_sequence('instances', 'runner_id')::regclass as name) as runner_ids`.execute(db);
}
