import { insertAuditEntry, pageOfAudit } from '../../adapters/postgres/audit.js';
import { type Actor, actorName } from '../../domain/audit/actor.js';
import type { AuditAction, AuditEntry, SettingChange } from '../../domain/audit/entry.js';
import { oneLine } from '../../domain/format.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { Needs } from '../context.js';

type Writer = Pick<Needs, 'actor' | 'clock' | 'db' | 'redact'>;

/** The same context or transaction, with its writes put down to `actor`, whose words may be anybody's. */
export function actingAs<T extends Pick<Writer, 'actor' | 'redact'>>(
  ctx: T,
  { by, via, user, reason, request }: Actor,
): T {
  const clean = (text: string, length: number): string => oneLine(ctx.redact(text), length);
  const actor: Actor = {
    by: clean(by, 100),
    via,
    request,
    ...(user && { user: clean(user, 100) }),
    ...(reason && { reason: clean(reason, 500) }),
  };
  return { ...ctx, actor };
}

/** The request's write was made before. Throwing this takes the repeat back with its transaction. */
export class AlreadyApplied extends Error {}

/** Records a write. Call it in the write's transaction, so that neither is kept without the other. */
export async function audit(
  { actor, clock, db, redact }: Writer,
  action: AuditAction,
  target: string | Pick<Instance, 'label' | 'uuid'>,
  { reason, changes }: { reason?: string | undefined; changes?: readonly SettingChange[] } = {},
): Promise<void> {
  const isInstance = typeof target !== 'string';
  const entry = {
    at: clock.now(),
    by: actorName(actor),
    via: actor.via,
    user: actor.user ?? null,
    action,
    target: oneLine(isInstance ? target.label : target),
    instance: isInstance ? target.uuid : null,
    reason: oneLine(redact([reason, actor.reason].filter(Boolean).join(': ')), 1000) || null,
    key: actor.request === undefined ? null : `${actor.request} ${action}`,
  };
  if (!(await insertAuditEntry(db, entry, changes))) throw new AlreadyApplied('It has been applied already');
}

export const listAudit = (ctx: Needs, page: Parameters<typeof pageOfAudit>[1]): Promise<AuditEntry[]> =>
  pageOfAudit(ctx.db, page);
