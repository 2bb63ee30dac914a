import { json } from '../../adapters/postgres/database.js';
import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { closeLedgerEntry, openLedgerEntry, repriceLedgerEntry } from '../../adapters/postgres/ledger.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { exceeds } from '../../domain/budget/guard.js';
import { formatDph, formatUsd } from '../../domain/format.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import type { Machine } from '../../domain/market/provider.js';
import type { Context } from '../context.js';
import { revise, transition } from '../instance/transition.js';
import { type Transaction, transact } from '../transaction.js';

/** Vast rounds its prices differently in different replies. */
const roundingDph = 0.0005;

/** Counts a machine at the price that Vast bills, and destroys it if a rise breaks the budget. */
export async function followPrice(ctx: Context, row: InstanceRow, { dph, condition, vastId }: Machine): Promise<void> {
  if (dph === null || dph <= 0 || Math.abs(dph - row.offer.dph) < roundingDph) return;
  // A machine that is not running may show only its disk's price.
  if (dph < row.offer.dph && condition !== 'up') return;

  await transact(ctx, async (tx) => {
    const { max_dph } = fleetSettings(await lockFleet(tx.db));
    const locked = await lockInstance(tx.db, row.uuid);
    if (locked.destroyed_at !== null) return locked;
    const news = `Vast bills ${formatDph(dph)}, not ${formatDph(locked.offer.dph)}`;
    const revised = await reprice(tx, locked, vastId, dph, news);
    const staying = (await billingInstances(tx.db)).filter((each) => !isLeaving(each.state));
    const fleetDph = staying.reduce((sum, each) => sum + each.offer.dph, 0);
    if (dph > locked.offer.dph && !isLeaving(locked.state) && exceeds(fleetDph, max_dph)) {
      const reason = `${news}, which brings the fleet to ${formatDph(fleetDph)}, over max_dph ${formatUsd(max_dph)}`;
      return transition(tx, revised, { to: 'killed', cause: 'budget', reason });
    }
    if (dph > locked.offer.dph * 1.02 && !isLeaving(locked.state))
      await tx.notify(fleetNotice(`${row.label}: ${news}`));
    return revised;
  });
}

/** The first price that Vast shows has held since the rental. A later one holds from now. */
async function reprice(
  tx: Transaction,
  row: InstanceRow,
  vastId: number,
  dph: number,
  news: string,
): Promise<InstanceRow> {
  const revised = await revise(tx, row, { offer: json({ ...row.offer, dph }) }, news);
  if ((await readMachines(tx.db, [row.uuid])).size === 0) await repriceLedgerEntry(tx.db, row.uuid, dph);
  else {
    const now = tx.clock.now();
    await closeLedgerEntry(tx.db, row.uuid, now);
    await openLedgerEntry(tx.db, revised, vastId, now);
  }
  return revised;
}
