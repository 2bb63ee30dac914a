import type { Db } from '../adapters/postgres/database.js';
import { insertNotification } from '../adapters/postgres/notifications.js';
import type { Notice, Notification, Subject } from '../domain/agent/notification.js';
import { type Actor, actorName } from '../domain/audit/actor.js';
import type { Clock } from '../domain/time.js';
import type { ChangedInstance, LogFields, Needs } from './context.js';

export interface Transaction {
  actor: Actor;
  db: Db;
  clock: Clock;
  redact(text: string): string;
  /** Stores a notification, which is signalled to the agent after the commit. A `key` makes a repeat harmless. */
  notify(notice: Notice, key?: string): Promise<Notification>;
  /** Wakes the instance's workflow after the commit. */
  wake(change: ChangedInstance): void;
}

function logFieldsOf(subject: Subject, actor: Actor): LogFields {
  const who = { by: actorName(actor), via: actor.via };
  if (subject.kind === 'config') return { event: 'config', key: subject.key, ...who };
  if (subject.kind !== 'instance') return { event: subject.kind === 'operator' ? 'message' : 'news', ...who };
  const { uuid, label, from, to, cause } = subject;
  return { event: from === null ? 'launched' : to, instance: uuid, label, ...(cause && { cause }), ...who };
}

/** `work` may use neither `ctx.db` nor the network. */
export async function transact<T>(ctx: Needs, work: (tx: Transaction) => Promise<T>): Promise<T> {
  const stored: Notification[] = [];
  const changes: ChangedInstance[] = [];
  const result = await ctx.db.transaction().execute((db) =>
    work({
      actor: ctx.actor,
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
  for (const { text, subject } of stored) ctx.log.info(text, logFieldsOf(subject, ctx.actor));
  return result;
}

export function notify(ctx: Needs, notice: Notice, key?: string): Promise<Notification> {
  return transact(ctx, (tx) => tx.notify(notice, key));
}
