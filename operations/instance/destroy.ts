import { readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { closeLedgerEntry } from '../../adapters/postgres/ledger.js';
import { DroverError, messageOf, NotYet } from '../../domain/errors.js';
import { resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { requestDestroy } from '../market/destroy-right.js';
import { transact } from '../transaction.js';
import { findInstance } from './find.js';
import { resolveRental } from './rent.js';
import { remark } from './transition.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

export const destroyAlertPrefix = 'destroy:';

/** Destroys a killed instance's machine. It throws until a direct look-up has shown the machine gone. */
export async function destroyMachine(ctx: Deps, uuid: string): Promise<InstanceRow> {
  const killed = await findInstance(ctx, uuid);
  if (killed.state !== 'killed')
    throw new DroverError('refused', `${killed.label} is ${killed.state}, so its machine stays.`);
  if (killed.destroyed_at !== null) return killed;
  const row = await resolveRental(ctx, uuid);
  if (row.market_id !== null && row.destroyed_at === null) {
    await destroyAndLookUp(ctx, row, row.market_id);
    await confirmGone(ctx, uuid);
  }
  await ctx.singletons.nudgeAgent(`${row.label} is gone, which frees its budget`);
  return findInstance(ctx, uuid);
}

async function destroyAndLookUp(ctx: Deps, row: InstanceRow, id: string): Promise<void> {
  const market = ctx.markets.named(row.market);
  try {
    await requestDestroy(ctx, market, id);
  } catch (error) {
    ctx.log.warn(`Destroying ${row.label} failed and will be tried again: ${messageOf(error)}`);
    // A look-up may not show a new machine yet, so its absence proves nothing beside a failed destroy.
    const ageMs = ctx.clock.nowMs() - Date.parse(row.create_sent_at ?? row.launched_at);
    if (row.kill_cause !== 'disappeared' && ageMs < (await readSettings(ctx.db)).settle_time * 1000) throw error;
  }
  if ((await market.lookUp(id, 'urgent')) !== null) throw new NotYet(`${market.words.title} still shows ${row.label}`);
}

async function confirmGone(ctx: Deps, uuid: string): Promise<void> {
  const row = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, uuid);
    if (locked.destroyed_at !== null) return locked;
    const now = ctx.clock.now();
    await closeLedgerEntry(tx.db, uuid, now);
    await remark(tx, locked, `${ctx.markets.named(locked.market).words.title} confirmed that the machine is gone`);
    return updateInstance(tx.db, uuid, { destroyed_at: now });
  });
  await resolveAlert(ctx, destroyAlertPrefix + uuid);
  ctx.log.info(`Destroyed ${row.label}: it no longer bills`, { event: 'destroyed', instance: uuid, label: row.label });
}
