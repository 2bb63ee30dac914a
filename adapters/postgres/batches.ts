import { type RawBuilder, sql } from 'kysely';
import type { Db, Tables } from './database.js';

/** Many short statements, between which others get the embedded database's one session. For rows that no longer change. */
export async function deleteInBatches(
  db: Db,
  table: keyof Tables,
  condition: RawBuilder<unknown>,
  rowsAtOnce = 2000,
): Promise<void> {
  const batch = sql`
    delete from ${sql.id(table)}
    where ctid = any(array(select ctid from ${sql.id(table)} where ${condition} limit ${rowsAtOnce}))`;
  while (Number((await batch.execute(db)).numAffectedRows) === rowsAtOnce);
}
