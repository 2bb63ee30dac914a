import { randomUUID } from 'node:crypto';
import { json } from '../../adapters/postgres/database.js';
import {
  type InstanceRow,
  insertInstance,
  instanceBy,
  lockInstance,
  updateInstance,
} from '../../adapters/postgres/instances.js';
import { bookDownload, openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { describeRental } from '../../domain/agent/notification.js';
import { instanceLabel } from '../../domain/instance/instance.js';
import type { Context } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { revise, transition } from './transition.js';

/**
 * Records that a machine exists under an instance's label. If the instance has another machine, or has given up on
 * its create, the machine gets a killed instance of its own, which counts its cost and destroys it.
 */
export async function recordMachine(
  ctx: Context,
  uuid: string,
  vastId: number,
  failureToStart?: string,
): Promise<InstanceRow> {
  const { row, isNews } = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, uuid);
    const isKnown = (await instanceBy(tx.db, 'vast_id', vastId)) !== null;
    const isWanted = locked.vast_id === null && locked.destroyed_at === null;
    if (!isKnown && !isWanted) {
      await ownStray(tx, locked, vastId);
      return { row: locked, isNews: false };
    }
    let row = isKnown ? locked : await attach(tx, locked, vastId);
    if (failureToStart !== undefined && row.state !== 'killed') {
      row = await transition(tx, row, { to: 'killed', cause: 'rent_failed', reason: failureToStart });
    }
    return { row, isNews: !isKnown };
  });
  if (isNews) ctx.log.info(`Rented ${row.label}: ${describeRental(row)} on host ${row.offer.machine_id}`);
  return row;
}

async function attach(tx: Transaction, row: InstanceRow, vastId: number): Promise<InstanceRow> {
  const rentedAt = row.create_sent_at ?? tx.clock.now();
  const attached = await revise(
    tx,
    row,
    { vast_id: vastId, create_sent_at: rentedAt },
    `rented as ${instanceLabel(row.uuid, vastId)}`,
  );
  await openLedgerEntry(tx.db, attached, vastId, rentedAt);
  // A machine can register before the answer to its create arrives.
  if (row.state !== 'loading' && row.state !== 'killed') await bookDownload(tx.db, attached, row.state_since);
  return attached;
}

async function ownStray(tx: Transaction, origin: InstanceRow, vastId: number): Promise<InstanceRow> {
  const now = tx.clock.now();
  const reason =
    origin.vast_id === null
      ? `it turned up after the launch ${origin.uuid} had been given up`
      : `it is a second machine under the label of ${origin.label}`;
  const row = await insertInstance(tx.db, {
    uuid: randomUUID(),
    launched_by: 'monitor',
    launch_reason: reason,
    state: 'loading',
    offer: json(origin.offer),
    quoted_dph: origin.quoted_dph,
    spec: json(origin.spec),
    download_usd: 0,
    vast_id: vastId,
    launched_at: origin.launched_at,
    state_since: now,
    blameless: true,
  });
  await openLedgerEntry(tx.db, row, vastId, origin.create_sent_at ?? now);
  return transition(tx, row, { to: 'killed', cause: 'rent_failed', reason });
}

/** Ends a locked instance that has no machine, which frees its budget. */
export async function closeUnrented(tx: Transaction, row: InstanceRow, reason: string): Promise<InstanceRow> {
  if (row.vast_id !== null || row.destroyed_at !== null) return row;
  if (row.state !== 'killed') await transition(tx, row, { to: 'killed', cause: 'rent_failed', reason });
  return updateInstance(tx.db, row.uuid, { destroyed_at: tx.clock.now() });
}
