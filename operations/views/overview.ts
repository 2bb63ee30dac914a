import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { countPending } from '../../adapters/postgres/notifications.js';
import { leverFigures } from '../../adapters/postgres/spend.js';
import { liveWithVitals } from '../../adapters/postgres/vitals.js';
import { limitUsage } from '../../domain/budget/usage.js';
import { expectedRate } from '../../domain/health/symptoms.js';
import { deadlineMs } from '../../domain/instance/deadline.js';
import {
  currentDph,
  type Instance,
  isBilling,
  isHeld,
  reservedDph,
  unbilledDph,
} from '../../domain/instance/instance.js';
import { isInterrupted, isStopped, states } from '../../domain/instance/lifecycle.js';
import { plan, presentGoal } from '../../domain/planner/index.js';
import { sumOf } from '../../domain/planner/statistics.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs, toIso } from '../../domain/time.js';
import { releasedMarket, toReleasedPause } from '../../domain/views/released.js';
import type { MarketOverview, Overview, StoppedMachine } from '../../domain/views/replies.js';
import { listAlerts } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { readRecentWork } from '../demand/recent-work.js';
import { fleetSnapshot, whatIsMissing } from '../planner/snapshot.js';
import { earningsOverview } from '../spend/earnings.js';
import { marketOverviews } from './markets.js';
import { workOverview } from './work.js';

type Deps = Needs<'dataDir' | 'demo' | 'fleet' | 'llm' | 'markets' | 'node' | 'temporalUiUrl' | 'webhook' | 'workload'>;

function creditOf(markets: readonly MarketOverview[]): Pick<Overview, 'credit_usd' | 'runway_hours'> {
  const credits = markets.flatMap(({ credit_usd }) => credit_usd ?? []);
  const runways = markets.flatMap(({ runway_hours }) => runway_hours ?? []);
  return {
    credit_usd: credits.length === 0 ? null : credits.reduce((sum, usd) => sum + usd),
    runway_hours: runways.length === 0 ? null : Math.min(...runways),
  };
}

function releasedFreshness(markets: readonly MarketOverview[]): Overview['vast'] {
  const market = markets.find(({ name }) => name === releasedMarket);
  const { listed_at = null, stale = false, offers_problem = null } = market ?? {};
  return { listed_at, stale, offers_problem };
}

const usesLevers = (settings: Settings): boolean => settings.max_bid_instances + settings.max_parked > 0;

/** A fleet without bids and parking has only the basic states. */
function countByState(billing: readonly Instance[], settings: Settings): Overview['instances'] {
  const counts = states
    .map((state) => [state, billing.filter((each) => each.state === state).length] as const)
    .filter(([state, count]) => count > 0 || usesLevers(settings) || !isInterrupted(state));
  return Object.fromEntries(counts) as Overview['instances'];
}

function describeStopped(row: InstanceRow, settings: Settings): StoppedMachine[] {
  const { label, state } = row;
  if (!isStopped(state)) return [];
  const dueMs = deadlineMs(row, settings);
  return [
    {
      label,
      state,
      dph: currentDph(row),
      reserved_dph: reservedDph(row),
      deadline_at: dueMs === null ? null : toIso(dueMs),
    },
  ];
}

/** The fleet at a glance, from the database alone. */
export async function overview(ctx: Deps): Promise<Overview> {
  const [snapshot, machines, alerts, pending, recentWork] = await Promise.all([
    fleetSnapshot(ctx),
    liveWithVitals(ctx.db),
    listAlerts(ctx, { limit: 100, open: true }),
    countPending(ctx.db),
    readRecentWork(ctx.db),
  ]);
  const { config, now } = snapshot;
  const planned = plan(snapshot);
  const { running_proofs_hr, projected_proofs_hr } = planned;
  const [next_change] = snapshot.scheduled_changes ?? [];
  const { dph, pauses } = limitUsage(snapshot, config);
  const billing = snapshot.instances.filter(isBilling);
  const nowMs = Date.parse(now);
  const held = billing.filter((each) => isHeld(each, nowMs));
  const heldDph = sumOf(held, currentDph);
  const billed_dph = dph - unbilledDph(billing);
  const markets = await marketOverviews(ctx, config, billing);
  // A machine that fails its tasks keeps its place in the capacity until it is judged, but makes no proof cheaper.
  const failing = machines.filter(
    ({ instance }) => instance.state === 'running' && instance.symptom?.kind === 'failing' && !isHeld(instance, nowMs),
  );
  const working = running_proofs_hr - sumOf(failing, (each) => each.instance.observed_rate ?? expectedRate(each) ?? 0);
  return {
    now,
    fleet: ctx.fleet,
    demo: ctx.demo,
    llm_model: ctx.llm?.model ?? null,
    autonomy: config.autonomy,
    scaling: config.scaling,
    target_proofs_hr: config.target_proofs_hr,
    goal_proofs_hr: presentGoal(planned),
    ...(next_change && { next_change }),
    running_proofs_hr,
    projected_proofs_hr,
    dph,
    billed_dph,
    max_dph: config.max_dph,
    spent_24h_usd: snapshot.spent_24h_usd ?? 0,
    max_usd_per_day: config.max_usd_per_day,
    usd_per_proof: working > 1e-6 ? (billed_dph - heldDph) / working : null,
    ...(await earningsOverview(ctx, config)),
    ...creditOf(markets),
    instances: countByState(billing, config),
    stopped: machines.flatMap(({ instance }) => describeStopped(instance, config)),
    ...(held.length > 0 && { held: { machines: held.length, dph: heldDph } }),
    ...(usesLevers(config) && { savings: await leverFigures(ctx.db, { fromMs: nowMs - dayMs, toMs: nowMs }) }),
    pauses: pauses.map(toReleasedPause),
    missing: whatIsMissing(ctx, config),
    alerts,
    pending_notifications: pending.count,
    ...workOverview(machines, snapshot.demand, recentWork),
    markets,
    vast: releasedFreshness(markets),
    temporal_ui_url: ctx.temporalUiUrl,
  };
}
