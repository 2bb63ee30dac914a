import { type Expression, type SqlBool, sql } from 'kysely';
import type { Alert, AlertEnding } from '../../domain/alerts/alert.js';
import type { Db } from './database.js';
import type { AlertsTable } from './tables.js';

const columns = ['id', 'key', 'severity', 'message', 'at', 'last_seen_at', 'resolved_at', 'ending', 'outcome'] as const;

/** Opens an alert, or refreshes the open one with that key. True when it is new. One that turns critical is sent again. */
export async function upsertAlert(
  db: Db,
  alert: Pick<AlertsTable, 'key' | 'severity' | 'message' | 'expires_at'>,
  at: string,
): Promise<boolean> {
  const isCritical = alert.severity === 'critical';
  const ifWasCritical = <T>(column: string, otherwise: T): Expression<T> =>
    sql`case when alerts.severity = 'critical' then ${sql.ref(`alerts.${column}`)} else ${otherwise} end`;
  const deliveries = isCritical
    ? {
        sent: ifWasCritical('sent', 'nothing' as const),
        send_at: ifWasCritical('send_at', at),
        page_at: ifWasCritical('page_at', at),
      }
    : { page_at: null, page_attempts: 0 };
  const row = await db
    .insertInto('alerts')
    .values({ ...alert, at, last_seen_at: at, send_at: at, page_at: isCritical ? at : null })
    .onConflict((conflict) =>
      conflict
        .column('key')
        .where('resolved_at', 'is', null)
        .doUpdateSet({ ...alert, ...deliveries, last_seen_at: at }),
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

/** Answers with the alerts that it closed, whose end is then due for each receiver that was to hear of them. */
export function closeAlerts(
  db: Db,
  which: AlertChoice,
  at: string,
  how: { ending: AlertEnding; outcome?: string },
): Promise<Alert[]> {
  return db
    .updateTable('alerts')
    .set({
      ...how,
      resolved_at: at,
      send_at: sql`coalesce(send_at, ${at})`,
      // A page that is being sent keeps its lease, and one that has failed keeps its wait.
      page_at: sql`case when page_attempts > 0 then page_at when page_at is not null or paged = 'raised' then ${at} end`,
    })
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
