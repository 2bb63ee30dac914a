import { type InstanceRow, lockInstance, markWoken } from '../adapters/postgres/instances.js';
import { messageOf } from '../domain/errors.js';
import { describeRental } from '../domain/notification.js';
import type { Context } from './context.js';
import { transact } from './transaction.js';
import { transition } from './transition.js';

/** Tells the instance's workflow that its row has changed, and starts one if none is running. */
export async function wakeInstance(ctx: Context, row: InstanceRow): Promise<void> {
  if (row.destroyed_at !== null) return;
  if (!(await ctx.instanceWorkflows.wake(row.uuid))) await restoreWorkflow(ctx, row);
  await markWoken(ctx.db, row.uuid, row.revision);
}

/** For changes that are safely stored. The monitor wakes whichever of them this misses. */
export async function tryToWake(ctx: Context, rows: readonly InstanceRow[]): Promise<void> {
  try {
    for (const row of rows) await wakeInstance(ctx, row);
  } catch (error) {
    ctx.log.warn(`A workflow could not be told of a change, which the monitor will repeat: ${messageOf(error)}`);
  }
}

/** Gives an instance a workflow again. A terminated one means "end this"; a missing one means nothing. */
export async function restoreWorkflow(ctx: Context, row: InstanceRow): Promise<void> {
  const fate = await ctx.instanceWorkflows.fate(row.uuid);
  if (fate === 'running') {
    // It may have started, and read the row, between the caller's failed attempt and now.
    await ctx.instanceWorkflows.wake(row.uuid);
    return;
  }
  const current = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, row.uuid);
    if (fate !== 'terminated' || locked.state === 'killed') return locked;
    return transition(tx, locked, { to: 'killed', cause: 'manual', reason: 'its workflow was terminated' });
  });
  if (current.destroyed_at === null) await startWorkflow(ctx, current);
}

export function startWorkflow(ctx: Context, row: InstanceRow): Promise<void> {
  return ctx.instanceWorkflows.start(row.uuid, `${describeRental(row)} on host ${row.offer.machine_id}`);
}
