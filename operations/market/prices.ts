import { json } from '../../adapters/postgres/database.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { closeLedgerEntry, openLedgerEntry, repriceLedgerEntry } from '../../adapters/postgres/ledger.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { refusePrice, shownPrice } from '../../domain/budget/agreed-price.js';
import { formatDph } from '../../domain/format.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import { revise } from '../instance/transition.js';
import { transact } from '../transaction.js';

/** A market rounds its prices differently in different replies. */
const roundingDph = 0.0005;

/**
 * Counts a machine at the price that its market bills. A rise that breaks a limit is left to shedding, which waits and
 * drains as it does for any other excess.
 */
export async function followPrice(ctx: Needs, market: Provider, row: InstanceRow, machine: Machine): Promise<void> {
  const { dph, condition } = machine;
  if (dph === null || dph <= 0 || Math.abs(dph - row.offer.dph) < roundingDph) return;
  // A machine that is not running may show only its disk's price.
  if (dph < row.offer.dph && condition !== 'up') return;

  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const before = await lockInstance(tx.db, row.uuid);
    if (before.destroyed_at !== null) return;
    const news = `${market.words.title} bills ${formatDph(dph)}, not ${formatDph(before.offer.dph)}`;
    const after = await revise(tx, before, { offer: json({ ...before.offer, dph }) }, news);

    // The first price that the market shows has held since the rental. A later one holds from now.
    const isFirstPrice = (await readMachines(tx.db, [row.uuid])).size === 0;
    if (isFirstPrice) await repriceLedgerEntry(tx.db, row.uuid, dph);
    else {
      const now = tx.clock.now();
      await closeLedgerEntry(tx.db, row.uuid, now);
      await openLedgerEntry(tx.db, after, now);
    }

    if (isLeaving(before.state)) return;
    // The first listings of a machine that is still loading may not show its full price.
    const agreed = isFirstPrice || before.state === 'loading' ? before.agreed_price : null;
    const broken = agreed && refusePrice(dph, agreed);
    if (broken) await endInstance(tx, row.uuid, { cause: 'rent_failed', reason: broken, drain: true });
    else if (refusePrice(dph, shownPrice(before.offer.dph)) !== null)
      await tx.notify(fleetNotice(`${row.label}: ${news}`));
  });
}
