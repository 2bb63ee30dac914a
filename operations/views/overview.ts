import { creditFact, listingFact } from '../../adapters/postgres/facts.js';
import { countPending } from '../../adapters/postgres/notifications.js';
import { limitUsage } from '../../domain/budget/usage.js';
import { isBilling } from '../../domain/instance/instance.js';
import { type State, states } from '../../domain/instance/lifecycle.js';
import { plan } from '../../domain/planner/index.js';
import { runwayHours } from '../../domain/spend/runway.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { Overview } from '../../domain/views/replies.js';
import { listAlerts } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { fleetSnapshot, whatIsMissing } from '../planner/snapshot.js';

/** The fleet at a glance, from the database alone. */
export async function overview(ctx: Context): Promise<Overview> {
  const [snapshot, credit, listing, alerts, pending, allowance] = await Promise.all([
    fleetSnapshot(ctx),
    creditFact(releasedMarket).read(ctx.db),
    listingFact(releasedMarket).read(ctx.db),
    listAlerts(ctx, { limit: 100, open: true }),
    countPending(ctx.db),
    ctx.markets.named(releasedMarket).searchAllowance(),
  ]);
  const { config, now } = snapshot;
  const { goal_proofs_hr, running_proofs_hr, projected_proofs_hr } = plan(snapshot);
  const { dph, pauses } = limitUsage(snapshot, config);
  const billing = snapshot.instances.filter(isBilling);
  const counts = states.map((state) => [state, billing.filter((each) => each.state === state).length]);
  const listed_at = listing?.listed_at ?? null;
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
    credit_usd: credit?.credit_usd ?? null,
    runway_hours: runwayHours(credit?.credit_usd ?? null, dph),
    instances: Object.fromEntries(counts) as Record<State, number>,
    pauses: [...pauses],
    missing: whatIsMissing(ctx, config),
    alerts,
    pending_notifications: pending.count,
    vast: {
      listed_at,
      stale:
        listing?.failing_since != null ||
        (listed_at !== null && Date.parse(now) - Date.parse(listed_at) > staleAfterMs),
      offers_problem: allowance.problem,
    },
    temporal_ui_url: ctx.temporalUiUrl,
  };
}
