import type { Notice, Notification } from '../../domain/agent/notification.js';
import { type Db, json } from './database.js';

const columns = ['id', 'at', 'text', 'subject', 'consumed_by_run'] as const;

/** With a `key` that is stored already, it answers with that row. */
export function insertNotification(db: Db, notice: Notice, key: string | null, at: string): Promise<Notification> {
  return db
    .insertInto('notifications')
    .values({ at, text: notice.text, subject: json(notice.subject), key })
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ key }))
    .returning(columns)
    .executeTakeFirstOrThrow();
}

export async function hasNotification(db: Db, key: string): Promise<boolean> {
  return (await db.selectFrom('notifications').select('id').where('key', '=', key).executeTakeFirst()) !== undefined;
}

/** Oldest first. */
export function pendingNotifications(db: Db, limit: number): Promise<Notification[]> {
  return db
    .selectFrom('notifications')
    .select(columns)
    .where('consumed_by_run', 'is', null)
    .orderBy('id')
    .limit(limit)
    .execute();
}

export function countPending(db: Db): Promise<{ count: number; oldest_at: string | null }> {
  return db
    .selectFrom('notifications')
    .select(({ fn }) => [fn.countAll<number>().as('count'), fn.min<string | null>('at').as('oldest_at')])
    .where('consumed_by_run', 'is', null)
    .executeTakeFirstOrThrow();
}

export async function pageOfNotifications(
  db: Db,
  page: { limit: number; before?: number | undefined },
): Promise<Notification[]> {
  let query = db.selectFrom('notifications').select(columns).orderBy('id', 'desc').limit(page.limit);
  if (page.before !== undefined) query = query.where('id', '<', page.before);
  return (await query.execute()).reverse();
}
