import { fact } from '../../adapters/postgres/facts.js';
import { fleetSettings, lockFleet, readFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances, markBlameless } from '../../adapters/postgres/instances.js';
import { removePauses } from '../../adapters/postgres/pauses.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { formatDph, formatDuration } from '../../domain/format.js';
import { failurePause, failureStreak } from '../../domain/health/failures.js';
import { minuteMs } from '../../domain/time.js';
import { isTrial } from '../../domain/trial/trial.js';
import { keepAlerts, type NewAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { pausesInForce } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { destroyAlertPrefix } from '../instance/destroy.js';
import { release } from '../instance/holds.js';
import { readFleetRecords } from '../planner/snapshot.js';
import { readSettings } from '../settings.js';
import { transact } from '../transaction.js';
import { reachability } from './presence.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const holdWarningMs = 15 * minuteMs;
const probeAnnounced = fact<string>('probe_announced');

export async function tendPauses(ctx: Deps): Promise<void> {
  const { expired, inForce } = await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const expired = await removePauses(tx.db, { expiredBy: ctx.clock.now() });
    if (expired.some((pause) => pause.kind === 'operator'))
      await tx.notify(fleetNotice("The operator's pause has ended"));
    return { expired, inForce: await pausesInForce(ctx, tx.db) };
  });
  if (expired.some((pause) => pause.kind === 'refused')) await ctx.singletons.nudgeAgent('launches may be tried again');
  const alerts = inForce
    .filter((pause) => pause.kind === 'panic' || pause.kind === 'mass_loss')
    .map(({ kind, reason }): NewAlert => {
      const message = `Nothing is launched, because ${reason}. When all is well again, run: drover resume`;
      return { key: `pause:fleet:${kind}`, severity: 'critical', message };
    });
  await keepAlerts(ctx, 'pause:fleet:', alerts);
}

export async function tendHolds(ctx: Deps): Promise<void> {
  const alerts: NewAlert[] = [];
  for (const row of await billingInstances(ctx.db)) {
    const { uuid, label, held_until, offer } = row;
    if (held_until === null || isTrial(row)) continue;
    const leftMs = Date.parse(held_until) - ctx.clock.nowMs();
    if (leftMs <= 0) await release(ctx, uuid, ctx.clock.now());
    else if (leftMs < holdWarningMs) {
      const message = `The hold on ${label} (${formatDph(offer.dph)}) ends at ${held_until}, and it may then be destroyed. Keep it with: drover hold ${label} --for 4h`;
      alerts.push({ key: `hold:${uuid}`, severity: 'warning', message });
    }
  }
  await keepAlerts(ctx, 'hold:', alerts);
}

/** The guard does the pausing. This tells the operator, clears the hosts, and wakes the agent when it may probe. */
export async function warnOfFailedLaunches(ctx: Deps): Promise<void> {
  const key = 'pause:failed_launches';
  const fleet = await readFleet(ctx.db);
  const settings = fleetSettings(fleet);
  const { instances, failures_forgiven_at } = await readFleetRecords(ctx, ctx.db, fleet);
  const pause = failurePause(instances, settings, ctx.clock.nowMs(), failures_forgiven_at);
  if (pause === null) {
    if (await resolveAlert(ctx, key)) await ctx.singletons.nudgeAgent('the pause after failed launches has ended');
    return;
  }
  const streak = failureStreak(instances, settings, ctx.clock.nowMs(), failures_forgiven_at);
  await markBlameless(
    ctx.db,
    streak.filter((each) => !each.blameless).map((each) => each.uuid),
  );
  const last = streak.at(-1)?.label ?? '';
  const probe =
    pause.until === null ? 'One machine at a time is being tried' : `One machine is tried at ${pause.until}`;
  const message = `Launching is paused: ${pause.reason}. ${probe}. Read: drover logs ${last}, and after a fix run: drover resume`;
  await raiseAlert(ctx, { key, severity: 'critical', message });
  if (!pause.mayProbe || (await probeAnnounced.read(ctx.db)) === last) return;
  await ctx.singletons.nudgeAgent('one machine may be tried after the failed launches');
  await probeAnnounced.write(ctx.db, last);
}

export async function warnOfSlowDestroys(ctx: Deps): Promise<void> {
  const { destroy_patience } = await readSettings(ctx);
  const alerts = (await billingInstances(ctx.db)).flatMap(({ uuid, label, market, killed_at, offer }): NewAlert[] => {
    const seconds = killed_at === null ? 0 : (ctx.clock.nowMs() - Date.parse(killed_at)) / 1000;
    if (seconds <= destroy_patience) return [];
    const message = `${label} was killed ${formatDuration(seconds)} ago but may still bill ${formatDph(offer.dph)}. drover keeps trying; you can also destroy it on ${ctx.markets.named(market).words.site}. See: drover instances ${label}`;
    return [{ key: destroyAlertPrefix + uuid, severity: 'critical', message }];
  });
  await keepAlerts(ctx, destroyAlertPrefix, alerts);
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
