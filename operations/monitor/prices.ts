import { json } from '../../adapters/postgres/database.js';
import { lockFleet, settingsOf } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance, reviseInstance } from '../../adapters/postgres/instances.js';
import { closeStretch, openStretch, repriceStretch } from '../../adapters/postgres/ledger.js';
import { machinesOf } from '../../adapters/postgres/machines.js';
import { formatDph, formatUsd } from '../../domain/format.js';
import { exceeds } from '../../domain/guard.js';
import { isLeaving } from '../../domain/lifecycle.js';
import { fleetNotice } from '../../domain/notification.js';
import type { Machine } from '../../domain/provider.js';
import type { Context } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { remark, transition } from '../transition.js';
import { tryToWake } from '../wake.js';

/** Vast rounds its prices differently in different replies. */
const roundingDph = 0.0005;

/** Counts a machine at the price that Vast bills, and destroys it if a rise breaks the budget. */
export async function followPrice(ctx: Context, row: InstanceRow, { dph, condition, vastId }: Machine): Promise<void> {
  if (dph === null || dph <= 0 || Math.abs(dph - row.offer.dph) < roundingDph) return;
  // A machine that is not running may show only its disk's price.
  if (dph < row.offer.dph && condition !== 'up') return;

  const repriced = await transact(ctx, async (tx) => {
    const { max_dph } = settingsOf(await lockFleet(tx.db));
    const locked = await lockInstance(tx.db, row.uuid);
    if (locked.destroyed_at !== null) return locked;
    const revised = await reprice(tx, locked, vastId, dph);
    const news = `Vast bills ${formatDph(dph)}, not ${formatDph(locked.offer.dph)}`;
    const staying = (await billingInstances(tx.db)).filter((each) => !isLeaving(each.state));
    const fleetDph = staying.reduce((sum, each) => sum + each.offer.dph, 0);
    if (dph > locked.offer.dph && !isLeaving(locked.state) && exceeds(fleetDph, max_dph)) {
      const reason = `${news}, which brings the fleet to ${formatDph(fleetDph)}, over max_dph ${formatUsd(max_dph)}`;
      return transition(tx, revised, { to: 'killed', cause: 'budget', reason });
    }
    await remark(tx, revised, news);
    if (dph > locked.offer.dph * 1.02 && !isLeaving(locked.state))
      await tx.notify(fleetNotice(`${row.label}: ${news}`));
    return revised;
  });
  await tryToWake(ctx, [repriced]);
}

/** The first price that Vast shows has held since the rental. A later one holds from now. */
async function reprice(tx: Transaction, row: InstanceRow, vastId: number, dph: number): Promise<InstanceRow> {
  const revised = await reviseInstance(tx.db, row.uuid, { offer: json({ ...row.offer, dph }) });
  if ((await machinesOf(tx.db, [row.uuid])).size === 0) await repriceStretch(tx.db, row.uuid, dph);
  else {
    const now = new Date().toISOString();
    await closeStretch(tx.db, row.uuid, now);
    await openStretch(tx.db, revised, vastId, now);
  }
  return revised;
}
