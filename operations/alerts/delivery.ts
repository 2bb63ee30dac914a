import type { AlertMessage } from '../../adapters/alerts/webhook.js';
import {
  claimDelivery,
  type Delivery,
  dropDeliveries,
  hastenDeliveries,
  markEndSent,
  markRaised,
  mostAttempts,
  postponeDelivery,
} from '../../adapters/postgres/alert-deliveries.js';
import { alertText } from '../../domain/alerts/alert.js';
import { pageEveryMs, type Receiver } from '../../domain/alerts/receivers.js';
import { messageOf } from '../../domain/errors.js';
import { dayMs, hourMs, minuteMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { raiseAlert, resolveAlert } from './alerts.js';

type Deps = Needs<'fleet' | 'pager' | 'webhook'>;

const leaseMs = 20_000;
/** These take about a minute. */
const attemptsBeforeAlert = 7;

const undeliveredKey = (to: Receiver): string => `undelivered:${to}`;

function messageFor({ fleet }: Deps, to: Receiver, { alert, isKnown }: Delivery): AlertMessage {
  const ending = isKnown && alert.resolved_at !== null ? (alert.ending ?? 'ended') : null;
  const severity = to === 'pager' ? 'critical' : alert.severity;
  return { fleet, key: alert.key, severity, ending, text: ending === null ? alert.message : alertText(alert) };
}

async function retryLater(ctx: Deps, to: Receiver, { alert, attempts }: Delivery, error: unknown): Promise<void> {
  ctx.log.warn(messageOf(error));
  const nowMs = ctx.clock.nowMs();
  const waitMs = Math.min(1000 * 2 ** (attempts - 1), 10 * minuteMs);
  const isHopeless = alert.resolved_at !== null && nowMs - Date.parse(alert.resolved_at) > dayMs;
  await postponeDelivery(ctx.db, to, alert.id, isHopeless ? null : toIso(nowMs + waitMs));
  if (attempts < attemptsBeforeAlert) return;
  const message = `Alerts are not arriving. ${messageOf(error)} Read them with: drover alerts, and check with: drover doctor`;
  await raiseAlert(ctx, { key: undeliveredKey(to), severity: 'critical', message, expiresInMs: hourMs });
}

async function recordSent(ctx: Deps, to: Receiver, { alert, attempts }: Delivery, isEnd: boolean): Promise<void> {
  const { db, clock } = ctx;
  const repeatAt = to === 'pager' ? toIso(clock.nowMs() + pageEveryMs) : null;
  await (isEnd ? markEndSent(db, to, alert.id) : markRaised(db, to, alert.id, clock.now(), repeatAt));
  if (attempts > 1) await hastenDeliveries(db, to, toIso(clock.nowMs() + leaseMs));
  if ((await mostAttempts(db, to)) < attemptsBeforeAlert) await resolveAlert(ctx, undeliveredKey(to));
}

/** Sends a receiver what is due, at least once. A message that fails is tried until a day after its alert's end. */
export async function deliverAlerts(ctx: Deps, to: Receiver): Promise<void> {
  const receiver = ctx[to];
  // Another process may have the URL that this one lacks, so it gets time to take them.
  if (receiver === null) return dropDeliveries(ctx.db, to, toIso(ctx.clock.nowMs() - 10 * minuteMs));
  for (let count = 0; count < 10; count += 1) {
    const nowMs = ctx.clock.nowMs();
    const delivery = await claimDelivery(ctx.db, to, toIso(nowMs), toIso(nowMs + leaseMs));
    if (delivery === null) return;
    const message = messageFor(ctx, to, delivery);
    try {
      await receiver.send(message);
    } catch (error) {
      return retryLater(ctx, to, delivery, error);
    }
    await recordSent(ctx, to, delivery, message.ending !== null);
  }
}
