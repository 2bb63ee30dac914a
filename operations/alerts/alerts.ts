import {
  type AlertChoice,
  claimAlert,
  closeAlerts,
  markSent,
  openAlerts,
  pageOfAlerts,
  postponeAlert,
  upsertAlert,
} from '../../adapters/postgres/alerts.js';
import type { Db } from '../../adapters/postgres/database.js';
import { type Alert, type AlertEnding, alertText, type Severity } from '../../domain/alerts/alert.js';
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

const storedKey = (ctx: Deps, key: string): string => oneLine(ctx.redact(key), 200);

export async function raiseAlert(
  ctx: Deps,
  { key, severity, expiresInMs, ...alert }: NewAlert,
  db: Db = ctx.db,
): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  const message = oneLine(ctx.redact(alert.message), 2000);
  const expires_at = expiresInMs === undefined ? null : toIso(nowMs + expiresInMs);
  const isNew = await upsertAlert(db, { key: storedKey(ctx, key), severity, message, expires_at }, toIso(nowMs));
  if (isNew)
    ctx.log[severity === 'critical' ? 'error' : 'warn'](`Alert: ${message}`, { event: 'alert', key, severity });
}

/** A key, or any other choice of alerts. */
type Which = string | AlertChoice;

const logWords: Record<AlertEnding, string> = {
  resolved: 'Resolved',
  ended: 'Alert ended',
  dismissed: 'Alert dismissed',
  expired: 'Alert expired',
};

async function close(ctx: Deps, db: Db, which: Which, ending: AlertEnding, outcome?: string): Promise<boolean> {
  const choice = typeof which === 'string' ? { key: storedKey(ctx, which) } : which;
  const how = { ending, ...(outcome !== undefined && { outcome: oneLine(ctx.redact(outcome), 500) }) };
  const closed = await closeAlerts(db, choice, ctx.clock.now(), how);
  for (const alert of closed) {
    const fields = { event: ending, key: alert.key };
    ctx.log[ending === 'ended' ? 'warn' : 'info'](`${logWords[ending]}: ${alertText(alert)}`, fields);
  }
  return closed.length > 0;
}

/** Only for trouble that is over. True if an alert was open. */
export function resolveAlert(ctx: Deps, which: Which, db: Db = ctx.db): Promise<boolean> {
  return close(ctx, db, which, 'resolved');
}

/** For trouble that grew worse or was overtaken. `outcome` says what happened: "destroyed 3 machines; capacity is 0". */
export function endAlert(ctx: Deps, which: Which, outcome: string, db: Db = ctx.db): Promise<boolean> {
  return close(ctx, db, which, 'ended', outcome);
}

/** The operator closes an alert. It is raised again if its cause lasts. False if no such alert was open. */
export function dismissAlert(ctx: Deps, id: number): Promise<boolean> {
  return transact(ctx, async (tx) => {
    const wasOpen = await close(ctx, tx.db, { id }, 'dismissed');
    if (wasOpen) await audit(tx, 'dismiss_alert', `alert ${id}`);
    return wasOpen;
  });
}

export async function expireAlerts(ctx: Deps): Promise<void> {
  await close(ctx, ctx.db, { expiredBy: ctx.clock.now() }, 'expired');
}

/**
 * Makes `alerts` the only open ones whose key starts with `prefix`. Each of the others ends with the outcome that
 * `outcomeOf` gives for its key, or is resolved if that is null.
 */
export async function keepAlerts(
  ctx: Deps,
  prefix: string,
  alerts: readonly NewAlert[],
  outcomeOf: (key: string) => string | null | Promise<string | null> = () => null,
): Promise<void> {
  for (const alert of alerts) await raiseAlert(ctx, alert);
  for (const { id, key } of await openAlerts(ctx.db, {
    prefix,
    except: alerts.map(({ key }) => storedKey(ctx, key)),
  })) {
    const outcome = await outcomeOf(key);
    await (outcome === null ? resolveAlert(ctx, { id }) : endAlert(ctx, { id }, outcome));
  }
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
    const { id, key, severity } = alert;
    const ending = alert.sent === 'nothing' ? null : (alert.ending ?? 'ended');
    const text = ending === null ? alert.message : alertText(alert);
    try {
      await ctx.webhook?.send({ key, severity, text, ending, fleet: ctx.fleet });
    } catch (error) {
      ctx.log.warn(messageOf(error));
      const waitMs = Math.min(1000 * 2 ** (alert.send_attempts - 1), 10 * minuteMs);
      const isHopeless = alert.resolved_at !== null && nowMs - Date.parse(alert.resolved_at) > dayMs;
      await postponeAlert(ctx.db, id, isHopeless ? null : toIso(ctx.clock.nowMs() + waitMs));
      return;
    }
    await markSent(ctx.db, id, ending === null ? 'raised' : 'resolved', ctx.clock.now());
  }
}
