import { randomUUID } from 'node:crypto';
import { json } from '../../adapters/postgres/database.js';
import {
  type InstanceRow,
  insertInstance,
  instanceOfMachine,
  lockInstance,
  updateInstance,
} from '../../adapters/postgres/instances.js';
import { addDownloadCost, openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { describeRental } from '../../domain/agent/notification.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { hostId, hostName } from '../../domain/market/offer.js';
import type { Needs } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { revise, transition } from './transition.js';

type MachineIdentity = { market_id: string; label: string };

/**
 * Records that a machine exists under an instance's label. If the instance has another machine, or has given up on
 * its create, the machine gets a killed instance of its own, which counts its cost and destroys it.
 */
export async function recordMachine(
  ctx: Needs<'markets'>,
  uuid: string,
  id: string,
  failureToStart?: string,
): Promise<InstanceRow> {
  const { row, isNews } = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, uuid);
    const machine = { market_id: id, label: ctx.markets.named(locked.market).machineName(id) };
    const isKnown = (await instanceOfMachine(tx.db, locked.market, id)) !== null;
    const isWanted = locked.market_id === null && locked.destroyed_at === null;
    if (!isKnown && !isWanted) {
      await ownStray(tx, locked, machine);
      return { row: locked, isNews: false };
    }
    let row = isKnown ? locked : await attach(tx, locked, machine);
    if (failureToStart !== undefined && row.state !== 'killed') {
      row = await transition(tx, row, { to: 'killed', cause: 'rent_failed', reason: failureToStart });
    }
    return { row, isNews: !isKnown };
  });
  if (isNews) ctx.log.info(`Rented ${row.label}: ${describeRental(row)} on host ${hostName(hostId(row.offer))}`);
  return row;
}

async function attach(tx: Transaction, row: InstanceRow, machine: MachineIdentity): Promise<InstanceRow> {
  const rentedAt = row.create_sent_at ?? tx.clock.now();
  const attached = await revise(tx, row, { ...machine, create_sent_at: rentedAt }, `rented as ${machine.label}`);
  await openLedgerEntry(tx.db, attached, rentedAt);
  // A machine can register before the answer to its create arrives.
  if (row.state !== 'loading' && row.state !== 'killed') await addDownloadCost(tx.db, attached, row.state_since);
  return attached;
}

async function ownStray(tx: Transaction, origin: InstanceRow, machine: MachineIdentity): Promise<InstanceRow> {
  const now = tx.clock.now();
  const reason =
    origin.market_id === null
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
    market: origin.market,
    ...machine,
    launched_at: origin.launched_at,
    state_since: now,
    blameless: true,
  });
  await openLedgerEntry(tx.db, row, origin.create_sent_at ?? now);
  return transition(tx, row, { to: 'killed', cause: 'rent_failed', reason });
}

/** Ends a locked instance that has no machine, which frees its budget. */
export async function closeUnrented(
  tx: Transaction,
  row: InstanceRow,
  cause: KillCause,
  reason: string,
): Promise<InstanceRow> {
  if (row.market_id !== null || row.destroyed_at !== null) return row;
  if (row.state !== 'killed') await transition(tx, row, { to: 'killed', cause, reason });
  return updateInstance(tx.db, row.uuid, { destroyed_at: tx.clock.now() });
}
