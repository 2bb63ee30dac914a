import { sql } from 'kysely';
import { toIso } from '../../domain/time.js';
import type { Db } from './database.js';
import type { FleetTables } from './tables.js';

export type Role = 'api' | 'worker';

/** Records that a process of this role is at work. A silence longer than `gapMs` before it was an outage. */
export async function markPresent(db: Db, role: Role, nowMs: number, gapMs: number): Promise<void> {
  const now = toIso(nowMs);
  await db
    .insertInto('presence')
    .values({ role, seen_at: now, up_since: now })
    .onConflict((conflict) =>
      conflict.column('role').doUpdateSet({
        seen_at: sql`greatest(presence.seen_at, excluded.seen_at)`,
        up_since: sql`case when presence.seen_at < ${toIso(nowMs - gapMs)} then excluded.up_since else presence.up_since end`,
      }),
    )
    .execute();
}

export function presences(db: Db): Promise<FleetTables['presence'][]> {
  return db.selectFrom('presence').selectAll().execute();
}
