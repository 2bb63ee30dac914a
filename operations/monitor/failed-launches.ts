import { fact } from '../../adapters/postgres/facts.js';
import { fleetSettings, readFleet } from '../../adapters/postgres/fleet.js';
import { markBlameless } from '../../adapters/postgres/instances.js';
import { appliesTo, type Pause } from '../../domain/budget/pauses.js';
import { failurePauses, failureStreak, onMarket } from '../../domain/health/failures.js';
import { isRentedOn, marketTitle } from '../../domain/market/markets.js';
import { keepAlerts, type NewAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { readFleetRecords } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** The last failures after which the agent has been told that it may probe. */
const probeAnnounced = fact<string>('probe_announced');
const alertKey = 'pause:failed_launches';

function alertFor({ market, reason, until }: Pause, last: string): NewAlert {
  const probe = until === null ? 'One machine at a time is being tried' : `One machine is tried at ${until}`;
  const where = market === undefined ? '' : ` on ${marketTitle(market)}`;
  const message = `Launching is paused${where}: ${reason}. ${probe}. Read: drover logs ${last}, and after a fix run: drover resume`;
  return { key: market === undefined ? alertKey : `${alertKey}:${market}`, severity: 'critical', message };
}

/** The guard does the pausing. This tells the operator, clears the hosts, and wakes the agent when it may probe. */
export async function warnOfFailedLaunches(ctx: Deps): Promise<void> {
  const fleet = await readFleet(ctx.db);
  const [settings, nowMs] = [fleetSettings(fleet), ctx.clock.nowMs()];
  const { instances, failures_forgiven_at, pauses: stored = [] } = await readFleetRecords(ctx, ctx.db, fleet);
  const pauses = failurePauses(instances, settings, nowMs, failures_forgiven_at).filter(
    ({ market }) => market === undefined || isRentedOn(settings, market),
  );
  const alerts: NewAlert[] = [];
  const probes: string[] = [];
  for (const pause of pauses) {
    const streak = failureStreak(onMarket(instances, pause.market), settings, nowMs, failures_forgiven_at);
    await markBlameless(
      ctx.db,
      streak.filter((each) => !each.blameless).map((each) => each.uuid),
    );
    const { label = '', market = '' } = streak.at(-1) ?? {};
    // These have an alert of their own, and the resume that ends them forgives the failures too.
    if (stored.some((each) => (each.kind === 'panic' || each.kind === 'mass_loss') && appliesTo(each, market)))
      continue;
    alerts.push(alertFor(pause, label));
    if (pause.mayProbe) probes.push(label);
  }

  let hasEnded = false;
  await keepAlerts(ctx, alertKey, alerts, (key) => {
    hasEnded = true;
    const market = key.slice(alertKey.length + 1) || undefined;
    if (failureStreak(onMarket(instances, market), settings, nowMs).length === 0) return null;
    // The failures were only forgiven, a setting was changed, or another pause has taken over.
    const goesOn = pauses.length === 0 && (market === undefined || isRentedOn(settings, market));
    return `${goesOn ? 'Launches go on. ' : ''}No new rental has shown yet that the cause is gone`;
  });
  if (hasEnded) await ctx.singletons.nudgeAgent('the pause after failed launches has ended');
  if (probes.length === 0 || (await probeAnnounced.read(ctx.db)) === probes.join()) return;
  await ctx.singletons.nudgeAgent('one machine may be tried after the failed launches');
  await probeAnnounced.write(ctx.db, probes.join());
}
