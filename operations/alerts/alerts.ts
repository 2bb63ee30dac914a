import {
  type AlertChoice,
  closeAlerts,
  openAlerts,
  pageOfAlerts,
  upsertAlert,
} from '../../adapters/postgres/alerts.js';
import type { Db } from '../../adapters/postgres/database.js';
import { type Alert, type AlertEnding, alertText, type Severity } from '../../domain/alerts/alert.js';
import { oneLine } from '../../domain/format.js';
import { toIso } from '../../domain/time.js';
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

/** What happened to the alert with this key, or null if its trouble is over. */
type OutcomeOf = (key: string) => string | null | Promise<string | null>;

export async function closeOthers(
  ctx: Deps,
  others: { prefix: string; except: readonly string[] },
  outcomeOf: OutcomeOf,
): Promise<void> {
  const except = others.except.map((key) => storedKey(ctx, key));
  for (const { id, key } of await openAlerts(ctx.db, { ...others, except })) {
    const outcome = await outcomeOf(key);
    await (outcome === null ? resolveAlert(ctx, { id }) : endAlert(ctx, { id }, outcome));
  }
}

/** Makes `alerts` the only open ones whose key starts with `prefix`. */
export async function keepAlerts(
  ctx: Deps,
  prefix: string,
  alerts: readonly NewAlert[],
  outcomeOf: OutcomeOf = () => null,
): Promise<void> {
  for (const alert of alerts) await raiseAlert(ctx, alert);
  await closeOthers(ctx, { prefix, except: alerts.map(({ key }) => key) }, outcomeOf);
}

export function listAlerts(ctx: Deps, page: Parameters<typeof pageOfAlerts>[1]): Promise<Alert[]> {
  return pageOfAlerts(ctx.db, page);
}
