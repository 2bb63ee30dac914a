import { currentApprovals } from '../../adapters/postgres/agent/approvals.js';
import { type Situation, situationOf } from '../../domain/agent/briefing.js';
import { withoutRejected } from '../../domain/agent/proposal.js';
import type { Approval } from '../../domain/agent/views.js';
import { plan } from '../../domain/planner/index.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Plan } from '../../domain/snapshot.js';
import { dayMs, isoOf } from '../../domain/time.js';
import type { Context } from '../context.js';
import { type FleetSnapshot, fleetSnapshot, takeSnapshot, whatIsMissing } from '../snapshot.js';

/** A rejection binds the agent for a day. */
export const readApprovals = (ctx: Context): Promise<Approval[]> => currentApprovals(ctx.db, isoOf(Date.now() - dayMs));

export interface Assessment {
  situation: Situation;
  snapshot: FleetSnapshot;
  settings: Settings;
}

const needsNoOffers = (planned: Plan): boolean =>
  planned.projected_proofs_hr >= planned.goal_proofs_hr && planned.stop.length === 0;

/**
 * The fleet as it stands, with the planner's proposal. `hurried` asks the market only if the fleet must change, so that
 * news about a fleet on target does not wait for a search. The hunt for cheaper machines is then left to the timer.
 */
export async function assess(ctx: Context, approvals: readonly Approval[], hurried = false): Promise<Assessment> {
  const planFor = (snapshot: FleetSnapshot): { snapshot: FleetSnapshot; planned: Plan } => ({
    snapshot,
    planned: plan(withoutRejected(snapshot, approvals)),
  });
  const glance = hurried ? planFor(await fleetSnapshot(ctx)) : null;
  const { snapshot, planned } = glance && needsNoOffers(glance.planned) ? glance : planFor(await takeSnapshot(ctx));
  const settings = snapshot.config;
  const missing = whatIsMissing(ctx, settings);
  return { snapshot, settings, situation: situationOf({ snapshot, settings, plan: planned, approvals, missing }) };
}
