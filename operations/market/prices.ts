import { json } from '../../adapters/postgres/database.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { renewLedgerEntry, repriceLedgerEntry } from '../../adapters/postgres/ledger.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { refusePrice, shownPrice } from '../../domain/budget/agreed-price.js';
import { formatDph } from '../../domain/format.js';
import { isBid } from '../../domain/instance/instance.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import { priceOf } from '../../domain/market/offer.js';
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
  if (dph === null || dph <= 0 || Math.abs(dph - priceOf(row)) < roundingDph) return;
  // A machine that is not running may show only its disk's price.
  if (dph < priceOf(row) && condition !== 'up') return;

  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const before = await lockInstance(tx.db, row.uuid);
    if (before.destroyed_at !== null) return;
    const news = `${market.words.title} bills ${formatDph(dph)}, not ${formatDph(priceOf(before))}`;
    const change = isBid(before) ? { bid_dph: dph } : { offer: json({ ...before.offer, dph }) };
    const after = await revise(tx, before, change, news);

    // The first price that the market shows has held since the rental. A later one holds from now.
    const isFirstPrice = (await readMachines(tx.db, [row.uuid])).size === 0;
    await (isFirstPrice ? repriceLedgerEntry(tx.db, after) : renewLedgerEntry(tx.db, after, tx.clock.now()));

    if (isLeaving(before.state)) return;
    // The first listings of a machine that is still loading may not show its full price.
    const agreed = isFirstPrice || before.state === 'loading' ? before.agreed_price : null;
    const broken = agreed && refusePrice(dph, agreed);
    if (broken) await endInstance(tx, row.uuid, { cause: 'rent_failed', reason: broken, drain: true });
    else if (refusePrice(dph, shownPrice(priceOf(before))) !== null)
      await tx.notify(fleetNotice(`${row.label}: ${news}`));
  });
}
