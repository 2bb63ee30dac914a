import { type Expression, type Selectable, type SqlBool, sql } from 'kysely';
import type { Alert, AlertEnding } from '../../domain/alerts/alert.js';
import type { Db } from './database.js';
import type { AlertsTable } from './tables.js';

const columns = ['id', 'key', 'severity', 'message', 'at', 'last_seen_at', 'resolved_at', 'ending', 'outcome'] as const;

/** Opens an alert, or refreshes the open one with that key. True when it is new. */
export async function upsertAlert(
  db: Db,
  alert: Pick<AlertsTable, 'key' | 'severity' | 'message' | 'expires_at'>,
  at: string,
): Promise<boolean> {
  const row = await db
    .insertInto('alerts')
    .values({ ...alert, at, last_seen_at: at, send_at: at })
    .onConflict((conflict) =>
      conflict
        .column('key')
        .where('resolved_at', 'is', null)
        .doUpdateSet({ ...alert, last_seen_at: at }),
    )
    .returning(sql<boolean>`xmax = 0`.as('inserted'))
    .executeTakeFirstOrThrow();
  return row.inserted;
}

export type AlertChoice =
  { id: number } | { key: string } | { prefix: string; except: readonly string[] } | { expiredBy: string };

function isOpenAnd(which: AlertChoice): Expression<SqlBool> {
  const open = (condition: Expression<unknown>): Expression<SqlBool> => sql`resolved_at is null and ${condition}`;
  if ('expiredBy' in which) return open(sql`expires_at <= ${which.expiredBy}`);
  if ('id' in which) return open(sql`id = ${which.id}`);
  if ('key' in which) return open(sql`key = ${which.key}`);
  return open(sql`starts_with(key, ${which.prefix}) and key <> all(${which.except}::text[])`);
}

export function openAlerts(db: Db, which: AlertChoice): Promise<Alert[]> {
  return db.selectFrom('alerts').select(columns).where(isOpenAnd(which)).orderBy('id').execute();
}

/** Answers with the alerts that it closed, whose end is then due for the webhook. */
export function closeAlerts(
  db: Db,
  which: AlertChoice,
  at: string,
  how: { ending: AlertEnding; outcome?: string },
): Promise<Alert[]> {
  return db
    .updateTable('alerts')
    .set({ ...how, resolved_at: at, send_at: sql`coalesce(send_at, ${at})` })
    .where(isOpenAnd(which))
    .returning(columns)
    .execute();
}

export async function pageOfAlerts(
  db: Db,
  page: { limit: number; before?: number | undefined; open?: boolean | undefined },
): Promise<Alert[]> {
  let query = db.selectFrom('alerts').select(columns).orderBy('id', 'desc').limit(page.limit);
  if (page.before !== undefined) query = query.where('id', '<', page.before);
  if (page.open) query = query.where('resolved_at', 'is', null);
  return (await query.execute()).reverse();
}

export type AlertRow = Selectable<AlertsTable>;

/** Takes the oldest alert that is due for the webhook. No other process gets it before `leaseUntil`. */
export async function claimAlert(db: Db, now: string, leaseUntil: string): Promise<AlertRow | null> {
  const due = db.selectFrom('alerts').select('id').where('send_at', '<=', now).orderBy('id').limit(1);
  const row = await db
    .updateTable('alerts')
    .set({ send_at: leaseUntil, send_attempts: sql`send_attempts + 1` })
    .where('id', '=', due.forUpdate().skipLocked())
    .returningAll()
    .executeTakeFirst();
  return row ?? null;
}

export async function postponeAlert(db: Db, id: number, sendAt: string | null): Promise<void> {
  await db.updateTable('alerts').set({ send_at: sendAt }).where('id', '=', id).execute();
}

/** An alert that was resolved while its raising was under way stays due. */
export async function markSent(db: Db, id: number, sent: 'raised' | 'resolved', now: string): Promise<void> {
  const sendAt =
    sent === 'raised' ? sql<string | null>`case when resolved_at is not null then ${now}::timestamptz end` : null;
  await db.updateTable('alerts').set({ sent, send_attempts: 0, send_at: sendAt }).where('id', '=', id).execute();
}
