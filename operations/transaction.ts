import type { Db } from '../adapters/postgres/database.js';
import { insertNotification } from '../adapters/postgres/notifications.js';
import type { Notice, Notification, Subject } from '../domain/agent/notification.js';
import { type Actor, actorName } from '../domain/audit/actor.js';
import { isFault } from '../domain/health/failures.js';
import { isStock, shownHost } from '../domain/market/offer.js';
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

export const whoActs = (actor: Actor): LogFields => ({ by: actorName(actor), via: actor.via });

function logFieldsOf(subject: Subject, actor: Actor): LogFields {
  const who = whoActs(actor);
  if (subject.kind === 'config') return { event: 'config', key: subject.key, ...who };
  if (subject.kind !== 'instance') return { event: subject.kind === 'operator' ? 'message' : 'news', ...who };
  const { uuid, label, from, to, cause } = subject;
  return { event: from === null ? 'launched' : to, instance: uuid, label, ...(cause && { cause }), ...who };
}

/** A machine's failure is a warning, and names where it happened. */
function logNotice(ctx: Needs, { text, subject }: Notice, changes: readonly ChangedInstance[]): void {
  const fields = logFieldsOf(subject, ctx.actor);
  const isFailure = subject.kind === 'instance' && subject.to === 'killed' && isFault(subject.cause);
  const offer = isFailure ? changes.find(({ row }) => row.uuid === subject.uuid)?.row.offer : undefined;
  if (offer === undefined) {
    ctx.log.info(text, fields);
  } else {
    const place = `offer ${offer.offer_id}${isStock(offer) ? '' : ` on host ${offer.machine_id}`}`;
    ctx.log.warn(`${text}, ${place}`, { ...fields, offer: offer.offer_id, host: shownHost(offer) });
  }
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
  for (const notice of stored) logNotice(ctx, notice, changes);
  return result;
}

export function notify(ctx: Needs, notice: Notice, key?: string): Promise<Notification> {
  return transact(ctx, (tx) => tx.notify(notice, key));
}
