import {
  type AlertChoice,
  claimAlert,
  closeAlerts,
  markSent,
  pageOfAlerts,
  postponeAlert,
  upsertAlert,
} from '../../adapters/postgres/alerts.js';
import type { Db } from '../../adapters/postgres/database.js';
import type { Alert, Severity } from '../../domain/alerts/alert.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { dayMs, minuteMs, toIso } from '../../domain/time.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';

type Deps = Needs<'fleet' | 'webhook'>;

export interface NewAlert {
  /** Names the cause, such as `destroy:<uuid>`. Raising an open key again only refreshes it. */
  key: string;
  severity: Severity;
  /** What is wrong, then the command to run next. */
  message: string;
  /** For an event, whose cause has no end that drover could see. */
  expiresInMs?: number;
}

export async function raiseAlert(
  ctx: Deps,
  { key, severity, expiresInMs, ...alert }: NewAlert,
  db: Db = ctx.db,
): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  const message = oneLine(ctx.redact(alert.message), 2000);
  const expires_at = expiresInMs === undefined ? null : toIso(nowMs + expiresInMs);
  const isNew = await upsertAlert(
    db,
    { key: oneLine(ctx.redact(key), 200), severity, message, expires_at },
    toIso(nowMs),
  );
  if (isNew)
    ctx.log[severity === 'critical' ? 'error' : 'warn'](`Alert: ${message}`, { event: 'alert', key, severity });
}

/** Takes a key, or any other choice of alerts. True if one was open. */
export async function resolveAlert(ctx: Deps, which: string | AlertChoice): Promise<boolean> {
  const choice = typeof which === 'string' ? { key: which } : which;
  const closed = await closeAlerts(ctx.db, choice, ctx.clock.now());
  for (const alert of closed) ctx.log.info(`Resolved: ${alert.message}`, { event: 'resolved', key: alert.key });
  return closed.length > 0;
}

/** The operator closes an alert. It is raised again if its cause lasts. */
export async function dismissAlert(ctx: Deps, id: number): Promise<void> {
  await transact(ctx, async (tx) => {
    if (await resolveAlert({ ...ctx, db: tx.db }, { id })) await audit(tx, 'dismiss_alert', `alert ${id}`);
  });
}

/** Makes `alerts` the only open ones whose key starts with `prefix`. */
export async function keepAlerts(ctx: Deps, prefix: string, alerts: readonly NewAlert[]): Promise<void> {
  for (const alert of alerts) await raiseAlert(ctx, alert);
  await resolveAlert(ctx, { prefix, except: alerts.map((alert) => alert.key) });
}

export function listAlerts(ctx: Deps, page: Parameters<typeof pageOfAlerts>[1]): Promise<Alert[]> {
  return pageOfAlerts(ctx.db, page);
}

/** Sends what is due to the webhook, at least once. A failed one is tried until a day after its end. */
export async function deliverAlerts(ctx: Deps): Promise<void> {
  for (let sent = 0; sent < 10; sent += 1) {
    const nowMs = ctx.clock.nowMs();
    const alert = await claimAlert(ctx.db, toIso(nowMs), toIso(nowMs + 20_000));
    if (alert === null) return;
    const { id, key, severity, message: text } = alert;
    const resolved = alert.sent !== 'nothing';
    try {
      await ctx.webhook?.send({ key, severity, text, resolved, fleet: ctx.fleet });
    } catch (error) {
      ctx.log.warn(messageOf(error));
      const waitMs = Math.min(1000 * 2 ** (alert.send_attempts - 1), 10 * minuteMs);
      const isHopeless = alert.resolved_at !== null && nowMs - Date.parse(alert.resolved_at) > dayMs;
      await postponeAlert(ctx.db, id, isHopeless ? null : toIso(ctx.clock.nowMs() + waitMs));
      return;
    }
    await markSent(ctx.db, id, resolved ? 'resolved' : 'raised', ctx.clock.now());
  }
}
