import { lockFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { removePauses } from '../../adapters/postgres/pauses.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { formatDph, formatDuration } from '../../domain/format.js';
import { currentDph, reservedDph } from '../../domain/instance/instance.js';
import { marketTitle } from '../../domain/market/markets.js';
import { dayMs, minuteMs } from '../../domain/time.js';
import { isTrial } from '../../domain/trial/trial.js';
import { marketAlertKey, releasedMarket } from '../../domain/views/released.js';
import { keepAlerts, type NewAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { pauseAlertKey, pausesInForce } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { destroyAlertPrefix } from '../instance/destroy.js';
import { findInstance } from '../instance/find.js';
import { release } from '../instance/holds.js';
import { readSettings } from '../settings.js';
import { transact } from '../transaction.js';
import { reachability } from './presence.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const holdWarningMs = 15 * minuteMs;

export async function tendPauses(ctx: Deps): Promise<void> {
  const { expired, inForce } = await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const expired = await removePauses(tx.db, { expiredBy: ctx.clock.now() });
    if (expired.some((pause) => pause.kind === 'operator'))
      await tx.notify(fleetNotice("The operator's pause has ended"));
    return { expired, inForce: await pausesInForce(ctx, tx.db) };
  });
  if (expired.some((pause) => pause.kind === 'refused')) await ctx.singletons.nudgeAgent('launches may be tried again');
  const alerts = inForce.flatMap(({ kind, market, reason, since, until }): NewAlert[] => {
    const key = marketAlertKey(market ?? releasedMarket, pauseAlertKey(kind));
    const message = `Nothing is launched${market === undefined ? '' : ` on ${marketTitle(market)}`}, because ${reason}. When all is well again, run: drover resume`;
    if (kind === 'panic' || kind === 'mass_loss') return [{ key, severity: 'critical', message }];
    if (kind !== 'operator' || until !== null || ctx.clock.nowMs() - Date.parse(since) < dayMs) return [];
    const forgotten = `The fleet has been paused since ${since} (${reason}), so failed machines bill on and none is replaced. End that with: drover resume`;
    return [{ key, severity: 'warning', message: forgotten }];
  });
  await keepAlerts(ctx, 'pause:fleet:', alerts, (key) =>
    key === pauseAlertKey('operator') ? 'A new pause has taken its place' : 'The fleet was resumed',
  );
}

export async function tendHolds(ctx: Deps): Promise<void> {
  const alerts: NewAlert[] = [];
  for (const row of await billingInstances(ctx.db)) {
    const { uuid, label, held_until } = row;
    if (held_until === null || isTrial(row)) continue;
    const leftMs = Date.parse(held_until) - ctx.clock.nowMs();
    if (leftMs <= 0) await release(ctx, uuid, ctx.clock.now());
    else if (leftMs < holdWarningMs) {
      const message = `The hold on ${label} (${formatDph(currentDph(row))}) ends at ${held_until}, and it may then be destroyed. Keep it with: drover hold ${label} --for 4h`;
      alerts.push({ key: `hold:${uuid}`, severity: 'warning', message });
    }
  }
  await keepAlerts(ctx, 'hold:', alerts, async (key) => {
    const { label, held_until, kill_reason } = await findInstance(ctx, key.slice('hold:'.length));
    if (held_until !== null) return null;
    return kill_reason === null
      ? `${label} is no longer held, and may be destroyed`
      : `${label} was killed: ${kill_reason}`;
  });
}

export async function warnOfSlowDestroys(ctx: Deps): Promise<void> {
  const { destroy_patience } = await readSettings(ctx);
  const billing = await billingInstances(ctx.db);
  const alerts = billing.flatMap((row): NewAlert[] => {
    const { uuid, label, market, killed_at } = row;
    const seconds = killed_at === null ? 0 : (ctx.clock.nowMs() - Date.parse(killed_at)) / 1000;
    if (seconds <= destroy_patience) return [];
    const message = `${label} was killed ${formatDuration(seconds)} ago but may still bill ${formatDph(reservedDph(row))}. drover keeps trying; you can also destroy it on ${ctx.markets.named(market).words.site}. See: drover instances ${label}`;
    return [{ key: destroyAlertPrefix + uuid, severity: 'critical', message }];
  });
  await keepAlerts(ctx, destroyAlertPrefix, alerts, (key) =>
    billing.some(({ uuid }) => destroyAlertPrefix + uuid === key)
      ? 'It may still bill, but destroy_patience was raised'
      : null,
  );
}

export async function warnOfUnreachableApi(ctx: Deps): Promise<void> {
  const key = 'node_api_down';
  const { absent, sinceMs } = await reachability(ctx);
  if (!absent.includes('api')) await resolveAlert(ctx, key);
  else if (!absent.includes('worker') && ctx.clock.nowMs() - sinceMs > 30_000) {
    const message =
      'No node API is running, so machines cannot report and timeouts do not kill. Start one with: drover api';
    await raiseAlert(ctx, { key, severity: 'critical', message });
  }
}
