import { countPending } from '../../adapters/postgres/notifications.js';
import { liveWithVitals } from '../../adapters/postgres/vitals.js';
import { limitUsage } from '../../domain/budget/usage.js';
import { type Instance, isBilling } from '../../domain/instance/instance.js';
import { type State, states } from '../../domain/instance/lifecycle.js';
import { plan } from '../../domain/planner/index.js';
import { runwayHours } from '../../domain/spend/runway.js';
import { toReleasedPause } from '../../domain/views/released.js';
import type { Overview } from '../../domain/views/replies.js';
import { listAlerts } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { fleetSnapshot, whatIsMissing } from '../planner/snapshot.js';
import { type MarketStatus, marketStatuses } from './markets.js';
import { workOverview } from './work.js';

type Deps = Needs<'dataDir' | 'demo' | 'fleet' | 'llm' | 'markets' | 'node' | 'temporalUiUrl' | 'webhook' | 'workload'>;

/** The credit of all markets together, and the runway of the one that runs out first. */
function creditOf(
  markets: readonly MarketStatus[],
  billing: readonly Instance[],
): Pick<Overview, 'credit_usd' | 'runway_hours'> {
  const dphOn = (name: string): number =>
    billing.reduce((dph, each) => dph + (each.market === name ? each.offer.dph : 0), 0);
  const credits = markets.flatMap(({ creditUsd }) => creditUsd ?? []);
  const runways = markets.flatMap(({ market, creditUsd }) => runwayHours(creditUsd, dphOn(market.name)) ?? []);
  return {
    credit_usd: credits.length === 0 ? null : credits.reduce((sum, usd) => sum + usd),
    runway_hours: runways.length === 0 ? null : Math.min(...runways),
  };
}

/** The oldest listing of any market, and every market's problem. */
function freshnessOf(markets: readonly MarketStatus[], staleBeforeMs: number): Overview['vast'] {
  const [listed_at = null] = markets.flatMap(({ listedAt }) => listedAt ?? []).sort();
  return {
    listed_at,
    stale:
      markets.some((each) => each.isListingFailing) || (listed_at !== null && Date.parse(listed_at) < staleBeforeMs),
    offers_problem: markets.flatMap(({ allowance }) => allowance.problem ?? []).join(' ') || null,
  };
}

/** The fleet at a glance, from the database alone. */
export async function overview(ctx: Deps): Promise<Overview> {
  const [snapshot, machines, markets, alerts, pending] = await Promise.all([
    fleetSnapshot(ctx),
    liveWithVitals(ctx.db),
    marketStatuses(ctx),
    listAlerts(ctx, { limit: 100, open: true }),
    countPending(ctx.db),
  ]);
  const { config, now } = snapshot;
  const { goal_proofs_hr, running_proofs_hr, projected_proofs_hr } = plan(snapshot);
  const { dph, pauses } = limitUsage(snapshot, config);
  const billing = snapshot.instances.filter(isBilling);
  const counts = states.map((state) => [state, billing.filter((each) => each.state === state).length]);
  const staleAfterMs = Math.max(120, 3 * config.monitor_interval) * 1000;
  return {
    now,
    fleet: ctx.fleet,
    demo: ctx.demo,
    llm_model: ctx.llm?.model ?? null,
    autonomy: config.autonomy,
    scaling: config.scaling,
    target_proofs_hr: config.target_proofs_hr,
    goal_proofs_hr,
    running_proofs_hr,
    projected_proofs_hr,
    dph,
    max_dph: config.max_dph,
    spent_24h_usd: snapshot.spent_24h_usd ?? 0,
    max_usd_per_day: config.max_usd_per_day,
    usd_per_proof: running_proofs_hr > 0 ? dph / running_proofs_hr : null,
    ...creditOf(markets, billing),
    instances: Object.fromEntries(counts) as Record<State, number>,
    pauses: pauses.map(toReleasedPause),
    missing: whatIsMissing(ctx, config),
    alerts,
    pending_notifications: pending.count,
    ...workOverview(machines, snapshot.demand),
    vast: freshnessOf(markets, Date.parse(now) - staleAfterMs),
    temporal_ui_url: ctx.temporalUiUrl,
  };
}
