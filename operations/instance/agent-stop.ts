import { lockFleet } from '../../adapters/postgres/fleet.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { toolUser } from '../../domain/audit/actor.js';
import { refuseStop } from '../../domain/budget/guard.js';
import { limitUsage } from '../../domain/budget/usage.js';
import { DroverError } from '../../domain/errors.js';
import { isHeld } from '../../domain/instance/instance.js';
import { isLeaving, isStopped } from '../../domain/instance/lifecycle.js';
import { plan } from '../../domain/planner/index.js';
import type { Needs } from '../context.js';
import { type FleetSnapshot, fleetSnapshot } from '../planner/snapshot.js';
import { type Transaction, transact } from '../transaction.js';
import { endInstance } from './end.js';
import { findInstance } from './find.js';
import { guardPark, park } from './parking.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

export interface StopRequest {
  /** A label, a market's id or a uuid. */
  instance: string | number;
  /** Keep its disk. */
  park?: boolean;
}

function leavesLessThanGoal(snapshot: FleetSnapshot, row: InstanceRow, loweredAt: string | null): boolean {
  if (isStopped(row.state)) return false;
  // A lowered target may be a slip, so until it has stood the stops that it invites are rationed too.
  if (loweredAt !== null && Date.parse(snapshot.now) - Date.parse(loweredAt) < snapshot.config.scale_down_delay * 1000)
    return true;
  const instances = snapshot.instances.map((each) =>
    each.uuid === row.uuid ? { ...each, state: 'draining' as const } : each,
  );
  const after = plan({ ...snapshot, instances });
  return (row.state === 'running' ? after.running_proofs_hr : after.projected_proofs_hr) < after.goal_proofs_hr;
}

/** Throws what `stopWithinGuard` would throw. It changes nothing. */
export async function guardStop(
  ctx: Deps,
  tx: Transaction,
  request: StopRequest,
): Promise<{ row: InstanceRow; isShort: boolean }> {
  const fleet = await lockFleet(tx.db);
  const found = await findInstance(ctx, request.instance, tx.db);
  const row = request.park ? await guardPark(ctx, tx, found.uuid) : found;
  if (isLeaving(row.state)) return { row, isShort: false };
  const cannot = (why: string): DroverError =>
    new DroverError('refused', `Cannot ${request.park ? 'park' : 'stop'} ${row.label}: ${why}.`);
  if (isHeld(row, ctx.clock.nowMs())) throw cannot(`the operator holds it until ${row.held_until}`);
  const snapshot = await fleetSnapshot(ctx, tx.db);
  const isShort = leavesLessThanGoal(snapshot, row, fleet.target_lowered_at);
  const refusal = refuseStop(limitUsage(snapshot, snapshot.config), isShort, snapshot.config, row.market);
  if (refusal !== null) throw cannot(refusal.reason);
  return { row, isShort };
}

/** The agent's stop or park, within holds, pauses and `max_stops_per_hour`. One that is leaving already is left as it is. */
export async function stopWithinGuard(
  ctx: Deps,
  tx: Transaction,
  request: StopRequest & { reason: string },
): Promise<InstanceRow> {
  const { row, isShort } = await guardStop(ctx, tx, request);
  const change = isShort ? { short_stop_at: ctx.clock.now() } : {};
  const why = `by ${toolUser(tx.actor)}: ${request.reason}`;
  if (request.park) return park(tx, row, `parked ${why}`, change);
  return endInstance(tx, row.uuid, { cause: 'stopped', reason: `stopped ${why}`, drain: true, change });
}

export const stopInstance = (ctx: Deps, request: StopRequest & { reason: string }): Promise<InstanceRow> =>
  transact(ctx, (tx) => stopWithinGuard(ctx, tx, request));
