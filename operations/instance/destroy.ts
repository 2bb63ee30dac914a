import { readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { closeLedgerEntry } from '../../adapters/postgres/ledger.js';
import { DroverError, messageOf, NotYet } from '../../domain/errors.js';
import { resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { transact } from '../transaction.js';
import { findInstance } from './find.js';
import { resolveRental } from './rent.js';
import { remark } from './transition.js';

export const destroyAlertPrefix = 'destroy:';

/** Destroys a killed instance's machine. It throws until a direct look-up has shown the machine gone. */
export async function destroyMachine(ctx: Context, uuid: string): Promise<void> {
  const { state, label, destroyed_at } = await findInstance(ctx.db, uuid);
  if (state !== 'killed') throw new DroverError('refused', `${label} is ${state}, so its machine stays.`);
  if (destroyed_at !== null) return;
  const row = await resolveRental(ctx, uuid);
  if (row.vast_id !== null && row.destroyed_at === null) {
    await destroyAndLookUp(ctx, row, row.vast_id);
    await confirmGone(ctx, uuid);
  }
  await ctx.singletons.nudgeAgent(`${row.label} is gone, which frees its budget`);
}

async function destroyAndLookUp(ctx: Context, row: InstanceRow, vastId: number): Promise<void> {
  try {
    await ctx.market.destroy(vastId);
  } catch (error) {
    ctx.log.warn(`Destroying ${row.label} failed and will be tried again: ${messageOf(error)}`);
    // A look-up may not show a new machine yet, so its absence proves nothing beside a failed destroy.
    const ageMs = ctx.clock.nowMs() - Date.parse(row.create_sent_at ?? row.launched_at);
    if (row.kill_cause !== 'disappeared' && ageMs < (await readSettings(ctx.db)).settle_time * 1000) throw error;
  }
  if ((await ctx.market.lookUp(vastId, 'urgent')) !== null) throw new NotYet(`Vast still shows ${row.label}`);
}

async function confirmGone(ctx: Context, uuid: string): Promise<void> {
  const row = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, uuid);
    if (locked.destroyed_at !== null) return locked;
    const now = ctx.clock.now();
    await closeLedgerEntry(tx.db, uuid, now);
    await remark(tx, locked, 'Vast confirmed that the machine is gone');
    return updateInstance(tx.db, uuid, { destroyed_at: now });
  });
  await resolveAlert(ctx, destroyAlertPrefix + uuid);
  ctx.log.info(`Destroyed ${row.label}: it no longer bills`);
}
