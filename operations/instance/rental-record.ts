import { randomUUID } from 'node:crypto';
import { json } from '../../adapters/postgres/database.js';
import {
  type InstanceRow,
  insertInstance,
  instanceOfMachine,
  lockInstance,
  updateInstance,
} from '../../adapters/postgres/instances.js';
import { openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { storedPauses } from '../../adapters/postgres/pauses.js';
import { describeRental } from '../../domain/agent/notification.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { mayMove } from '../../domain/instance/lifecycle.js';
import { hostId, hostName } from '../../domain/market/offer.js';
import type { Machine } from '../../domain/market/provider.js';
import { dayMs, toIso } from '../../domain/time.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { bookEarlyDownload } from './download-cost.js';
import { revise, transition } from './transition.js';

type MachineIdentity = { market_id: string; label: string };
/** A create's answer has only the id. */
type Sighting = Pick<Machine, 'id'> & Partial<Pick<Machine, 'nodeTokenHash' | 'startedAtMs'>>;

/**
 * Records that a machine exists under an instance's label. If the instance has another machine, or has given up on
 * its create, the machine gets a killed instance of its own, which counts its cost and destroys it.
 */
export async function recordMachine(
  ctx: Needs<'fleet' | 'markets' | 'webhook'>,
  uuid: string,
  sighting: Sighting,
  failureToStart?: string,
): Promise<InstanceRow> {
  const { id } = sighting;
  const { row, isNews } = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, uuid);
    const machine = { market_id: id, label: ctx.markets.named(locked.market).machineName(id) };
    const isKnown = (await instanceOfMachine(tx.db, locked.market, id)) !== null;
    const isWanted = locked.market_id === null && locked.destroyed_at === null;
    if (!isKnown && !isWanted) {
      await ownStray(tx, locked, machine);
      return { row: locked, isNews: false };
    }
    let row = isKnown ? locked : await attach(tx, locked, machine, sighting);
    if (!isKnown && row.state !== 'killed' && (locked.token_hash === null || locked.token_hash !== row.token_hash)) {
      const message = `${row.label} was rented for a launch whose create this database does not know of, probably after the backup that was restored. It is kept, and needs no adopting. See: drover instances ${row.label}`;
      await raiseAlert(ctx, { key: `recovered:${uuid}`, severity: 'warning', message, expiresInMs: dayMs }, tx.db);
    }
    if (failureToStart !== undefined && row.state !== 'killed') {
      row = await endUnstarted(tx, row, failureToStart);
    }
    // Its create was under way when drover panic looked for machines.
    const isLate = !isKnown && locked.token_hash !== null && row.state !== 'killed';
    if (isLate && (await storedPauses(tx.db, tx.clock.now())).some(({ kind }) => kind === 'panic')) {
      row = await transition(tx, row, { to: 'killed', cause: 'manual', reason: 'it was rented during drover panic' });
    }
    return { row, isNews: !isKnown };
  });
  if (isNews)
    ctx.log.info(`Rented ${row.label}: ${describeRental(row)} on host ${hostName(hostId(row.offer))}`, {
      event: 'rented',
      instance: uuid,
      label: row.label,
    });
  return row;
}

/** A bid that loses at its create is no fault. It has nothing on its disk that would be worth waiting for. */
async function endUnstarted(tx: Transaction, row: InstanceRow, reason: string): Promise<InstanceRow> {
  const isLost = row.bid_dph !== null && mayMove(row.state, 'outbid');
  const lost = isLost ? await transition(tx, row, { to: 'outbid', reason: 'its bid lost at once' }) : row;
  return transition(tx, lost, {
    to: 'killed',
    cause: 'rent_failed',
    reason: isLost ? `its bid lost. ${reason}` : reason,
  });
}

/** The row lacks the machine's token, and the time of its create, if it comes from a backup that is older than both. */
async function attach(
  tx: Transaction,
  row: InstanceRow,
  machine: MachineIdentity,
  seen: Sighting,
): Promise<InstanceRow> {
  const sentAt = row.create_sent_at ?? tx.clock.now();
  const change = { ...machine, create_sent_at: sentAt, token_hash: seen.nodeTokenHash ?? row.token_hash };
  const attached = await revise(tx, row, change, `rented as ${machine.label}`);
  const startedMs = Math.min(Date.parse(sentAt), Math.max(seen.startedAtMs ?? Infinity, Date.parse(row.launched_at)));
  await openLedgerEntry(tx.db, attached, row.token_hash === null ? toIso(startedMs) : sentAt);
  await bookEarlyDownload(tx.db, attached);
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
    bid_dph: origin.bid_dph,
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
