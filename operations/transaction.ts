import type { Db } from '../adapters/postgres/database.js';
import { insertNotification } from '../adapters/postgres/notifications.js';
import type { Notice, Notification } from '../domain/notification.js';
import type { Context } from './context.js';

export interface Transaction {
  db: Db;
  redact(text: string): string;
  /** Stores a notification, which is signalled to the agent after the commit. A `key` makes a repeat harmless. */
  notify(notice: Notice, key?: string): Promise<Notification>;
}

/** `work` may use neither `ctx.db` nor the network. */
export async function transact<T>(ctx: Context, work: (tx: Transaction) => Promise<T>): Promise<T> {
  const stored: Notification[] = [];
  const result = await ctx.db.transaction().execute((db) =>
    work({
      db,
      redact: ctx.redact,
      async notify(notice, key) {
        const notification = await insertNotification(db, { ...notice, text: ctx.redact(notice.text) }, key ?? null);
        stored.push(notification);
        return notification;
      },
    }),
  );
  ctx.singletons.announce(stored);
  for (const { text } of stored) ctx.log.info(text);
  return result;
}

export function notify(ctx: Context, notice: Notice, key?: string): Promise<Notification> {
  return transact(ctx, (tx) => tx.notify(notice, key));
}
