import { sql } from 'kysely';
import { dayMs, toIso } from '../../domain/time.js';
import { pruneAudit } from './audit.js';
import { deleteInBatches } from './batches.js';
import type { Db } from './database.js';
import { pruneLogs } from './instance-logs.js';

const ownLogLines = 5000;

/** Removes what ended before `cutoff`. The ledger, the bad hosts and whatever is still open or pending stay. */
export async function pruneFleetTables(db: Db, cutoff: string, nowMs: number): Promise<void> {
  await pruneLogs(db, cutoff);
  await deleteInBatches(db, 'instances', sql`destroyed_at < ${cutoff}`, 100);
  await deleteInBatches(db, 'notifications', sql`consumed_by_run is not null and at < ${cutoff}`);
  await deleteInBatches(db, 'alerts', sql`resolved_at < ${cutoff}`);
  await db.deleteFrom('refused_offers').where('until', '<', toIso(nowMs)).execute();
  await db
    .deleteFrom('searches')
    .where('searched_at', '<', toIso(nowMs - dayMs))
    .execute();
  await db
    .deleteFrom('host_rates')
    .where('measured_at', '<', toIso(nowMs - 730 * dayMs))
    .execute();
  await pruneAudit(db);
  await sql`delete from own_log where id <= (select max(id) from own_log) - ${ownLogLines}::bigint`.execute(db);
}
