import type { Db } from '../adapters/postgres/database.js';
import { insertNotification } from '../adapters/postgres/notifications.js';
import type { Notice, Notification } from '../domain/agent/notification.js';
import type { Clock } from '../domain/time.js';
import type { ChangedInstance, Needs } from './context.js';

export interface Transaction {
  db: Db;
  clock: Clock;
  redact(text: string): string;
  /** Stores a notification, which is signalled to the agent after the commit. A `key` makes a repeat harmless. */
  notify(notice: Notice, key?: string): Promise<Notification>;
  /** Wakes the instance's workflow after the commit. */
  wake(change: ChangedInstance): void;
}

/** `work` may use neither `ctx.db` nor the network. */
export async function transact<T>(ctx: Needs, work: (tx: Transaction) => Promise<T>): Promise<T> {
  const stored: Notification[] = [];
  const changes: ChangedInstance[] = [];
  const result = await ctx.db.transaction().execute((db) =>
    work({
      db,
      clock: ctx.clock,
      redact: ctx.redact,
      wake: (change) => void changes.push(change),
      async notify(notice, key) {
        const clean = { ...notice, text: ctx.redact(notice.text) };
        const notification = await insertNotification(db, clean, key ?? null, ctx.clock.now());
        stored.push(notification);
        return notification;
      },
    }),
  );
  ctx.singletons.announce(stored);
  ctx.wake(changes);
  for (const { text } of stored) ctx.log.info(text);
  return result;
}

export function notify(ctx: Needs, notice: Notice, key?: string): Promise<Notification> {
  return transact(ctx, (tx) => tx.notify(notice, key));
}
