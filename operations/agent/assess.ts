import { currentApprovals } from '../../adapters/postgres/agent/approvals.js';
import { describeSituation, type Situation } from '../../domain/agent/briefing.js';
import { withoutRejected } from '../../domain/agent/proposal.js';
import type { FleetFigures } from '../../domain/agent/steps.js';
import type { Approval } from '../../domain/agent/views.js';
import { limitUsage } from '../../domain/budget/usage.js';
import type { Offer } from '../../domain/market/offer.js';
import { letsAnyGo, mustGrow, plan } from '../../domain/planner/index.js';
import type { Plan } from '../../domain/planner/snapshot.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { type FleetSnapshot, fleetSnapshot, lastOffers, takeSnapshot, whatIsMissing } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** A rejection binds the agent for a day. */
export const readApprovals = (ctx: Deps): Promise<Approval[]> =>
  currentApprovals(ctx.db, toIso(ctx.clock.nowMs() - dayMs));

export interface Assessment {
  /** The offers that the proposal names, at the prices that it was made at. */
  proposedOffers: Offer[];
  situation: Situation;
  figures: FleetFigures;
  snapshot: FleetSnapshot;
  settings: Settings;
}

interface PlannedSnapshot {
  snapshot: FleetSnapshot;
  planned: Plan;
}

/** Null when the market must be asked. Offers shape the expected rates, so a stop is checked against the last search. */
async function planWithoutSearch(
  ctx: Deps,
  bare: PlannedSnapshot,
  planFor: (snapshot: FleetSnapshot) => PlannedSnapshot,
): Promise<PlannedSnapshot | null> {
  if (!letsAnyGo(bare.planned)) return bare;
  const offers = await lastOffers(ctx, bare.snapshot.config);
  const checked = offers && planFor({ ...bare.snapshot, offers });
  return checked && !mustGrow(checked.snapshot) && checked.planned.launch.length === 0 ? checked : null;
}

/**
 * The fleet as it stands, with the planner's proposal. `hurried` asks the market only if the fleet must grow, so that
 * news about a fleet on target does not wait for a search. The hunt for cheaper machines is then left to the timer.
 */
export async function assess(ctx: Deps, approvals: readonly Approval[], hurried = false): Promise<Assessment> {
  const planFor = (snapshot: FleetSnapshot): PlannedSnapshot => ({
    snapshot,
    planned: plan(withoutRejected(snapshot, approvals)),
  });
  const bare = await fleetSnapshot(ctx);
  const isCovered = !mustGrow(bare);
  const { snapshot, planned } =
    (hurried && isCovered ? await planWithoutSearch(ctx, planFor(bare), planFor) : null) ??
    planFor(await takeSnapshot(ctx, isCovered));
  const settings = snapshot.config;
  const missing = whatIsMissing(ctx, settings);
  return {
    snapshot,
    settings,
    figures: {
      goal_proofs_hr: planned.goal_proofs_hr,
      running_proofs_hr: planned.running_proofs_hr,
      dph: limitUsage(snapshot, settings).dph,
      max_dph: settings.max_dph,
    },
    proposedOffers: snapshot.offers.filter(({ offer_id }) => planned.launch.some((each) => each.offer_id === offer_id)),
    situation: describeSituation({ snapshot, settings, plan: planned, approvals, missing }),
  };
}
