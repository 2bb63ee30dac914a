import { sql } from 'kysely';
import type { Notification } from '../../../domain/agent/notification.js';
import type { AgentNotification } from '../../../domain/agent/views.js';
import type { Db } from '../database.js';
import type { PageOfRows } from './runs.js';

const columns = ['id', 'at', 'text', 'consumed_by_run'] as const;
const among = (ids: readonly number[]) => sql<boolean>`id = any(${ids}::bigint[])`;

/** The oldest pending notifications, but the operator's messages before all others. */
export async function pendingIds(db: Db, limit: number): Promise<number[]> {
  const rows = await db
    .selectFrom('notifications')
    .select('id')
    .where('consumed_by_run', 'is', null)
    .orderBy(sql`subject->>'kind' <> 'operator'`)
    .orderBy('id')
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

/** Oldest first. */
export async function notificationsByIds(db: Db, ids: readonly number[]): Promise<Notification[]> {
  if (ids.length === 0) return [];
  return db
    .selectFrom('notifications')
    .select([...columns, 'subject'])
    .where(among(ids))
    .orderBy('id')
    .execute();
}

export async function consume(db: Db, ids: readonly number[], run: number): Promise<void> {
  if (ids.length === 0) return;
  await db
    .updateTable('notifications')
    .set({ consumed_by_run: run })
    .where(among(ids))
    .where('consumed_by_run', 'is', null)
    .execute();
}

export async function pageOfInbox(db: Db, page: PageOfRows & { pending?: boolean }): Promise<AgentNotification[]> {
  let query = db.selectFrom('notifications').select(columns).orderBy('id', 'desc').limit(page.limit);
  if (page.before !== undefined) query = query.where('id', '<', page.before);
  if (page.pending) query = query.where('consumed_by_run', 'is', null);
  return (await query.execute()).reverse();
}

/** The first `each` that every run from `first` to `last` consumed. */
export async function consumedByRuns(db: Db, first: number, last: number, each: number): Promise<AgentNotification[]> {
  const { rows } = await sql<AgentNotification>`
    select consumed.* from agent_runs, lateral (
      select id, at, text, consumed_by_run from notifications where consumed_by_run = run order by id limit ${each}
    ) consumed
    where run between ${first} and ${last} and notifications_consumed > 0
    order by consumed.id`.execute(db);
  return rows;
}
