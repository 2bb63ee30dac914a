import { type Selectable, sql } from 'kysely';
import type { Receiver } from '../../domain/alerts/receivers.js';
import type { Db } from './database.js';
import type { AlertsTable } from './tables.js';

// Each receiver has columns of its own, so one that fails neither delays nor repeats the other's messages.
const columnsOf = {
  webhook: { told: 'sent', attempts: 'send_attempts', due: 'send_at' },
  pager: { told: 'paged', attempts: 'page_attempts', due: 'page_at' },
} as const;

export interface Delivery {
  alert: Selectable<AlertsTable>;
  /** The receiver has heard that the alert is open. */
  isKnown: boolean;
  /** This one included. */
  attempts: number;
}

/** Takes the oldest alert that is due for a receiver. No other process gets it before `leaseUntil`. */
export async function claimDelivery(db: Db, to: Receiver, now: string, leaseUntil: string): Promise<Delivery | null> {
  const { told, attempts, due } = columnsOf[to];
  const oldest = db.selectFrom('alerts').select('id').where(due, '<=', now).orderBy('id').limit(1);
  const alert = await db
    .updateTable('alerts')
    .set({ [due]: leaseUntil, [attempts]: sql`${sql.ref(attempts)} + 1` })
    .where('id', '=', oldest.forUpdate().skipLocked())
    .returningAll()
    .executeTakeFirst();
  return alert === undefined ? null : { alert, isKnown: alert[told] !== 'nothing', attempts: alert[attempts] };
}

/** Null gives it up. */
export async function postponeDelivery(db: Db, to: Receiver, id: number, until: string | null): Promise<void> {
  await db.updateTable('alerts').set(columnsOf[to].due, until).where('id', '=', id).execute();
}

/** No delivery that has failed waits longer than `until`. */
export async function hastenDeliveries(db: Db, to: Receiver, until: string): Promise<void> {
  const { attempts, due } = columnsOf[to];
  await db.updateTable('alerts').set(due, until).where(due, '>', until).where(attempts, '>', 0).execute();
}

/** An alert that was closed while it was being sent is due again at once. */
export async function markRaised(
  db: Db,
  to: Receiver,
  id: number,
  now: string,
  repeatAt: string | null,
): Promise<void> {
  const { told, attempts, due } = columnsOf[to];
  const next = sql`case when resolved_at is null then ${repeatAt}::timestamptz else ${now}::timestamptz end`;
  await db
    .updateTable('alerts')
    .set({ [told]: 'raised', [attempts]: 0, [due]: next })
    .where('id', '=', id)
    .execute();
}

export async function markEndSent(db: Db, to: Receiver, id: number): Promise<void> {
  const { told, attempts, due } = columnsOf[to];
  await db
    .updateTable('alerts')
    .set({ [told]: 'resolved', [attempts]: 0, [due]: null })
    .where('id', '=', id)
    .execute();
}

/** Gives up the closed alerts that no process has taken since `dueBefore`. */
export async function dropDeliveries(db: Db, to: Receiver, dueBefore: string): Promise<void> {
  const { due } = columnsOf[to];
  await db
    .updateTable('alerts')
    .set(due, null)
    .where(due, '<', dueBefore)
    .where('resolved_at', 'is not', null)
    .execute();
}

/** The most attempts that any waiting delivery has had. */
export async function mostAttempts(db: Db, to: Receiver): Promise<number> {
  const { attempts, due } = columnsOf[to];
  const waiting = db.selectFrom('alerts').where(due, 'is not', null);
  return (await waiting.select((row) => row.fn.max(attempts).as('most')).executeTakeFirst())?.most ?? 0;
}
