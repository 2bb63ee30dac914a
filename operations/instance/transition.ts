import { insertEvent } from '../../adapters/postgres/events.js';
import {
  type InstanceChange,
  type InstanceRow,
  reviseInstance,
  writeState,
} from '../../adapters/postgres/instances.js';
import { addDownloadCost, markRan } from '../../adapters/postgres/ledger.js';
import { instanceNotice } from '../../domain/agent/notification.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { mayMove, type State } from '../../domain/instance/lifecycle.js';
import { audit } from '../audit/record.js';
import type { Transaction } from '../transaction.js';

export type Move = { reason: string; change?: InstanceChange } & (
  | { to: Exclude<State, 'draining' | 'killed'> }
  | { to: 'draining' | 'killed'; cause: KillCause }
);

function stampsOf(move: Move, reason: string, at: string): InstanceChange {
  if (move.to === 'killed') return { killed_at: at, kill_cause: move.cause, kill_reason: reason, held_until: null };
  // The drain's end is appended to its reason.
  if (move.to === 'draining')
    return { drain_cause: move.cause, drain_reason: reason.replace(/\.$/, ''), held_until: null };
  return move.to === 'running' ? { running_at: at, unproven: true } : {};
}

/**
 * The one way to change an instance's state, so that none can forget its event, its notification, its
 * workflow or who ended it. `row` must be locked.
 */
export async function transition(tx: Transaction, row: InstanceRow, move: Move): Promise<InstanceRow> {
  if (!mayMove(row.state, move.to)) {
    throw new DroverError('refused', `${row.label} is ${row.state}, so it cannot become ${move.to}.`);
  }
  const at = tx.clock.now();
  const reason = oneLine(tx.redact(move.reason));
  const change = { extended_until: null, ...stampsOf(move, reason, at), ...move.change };
  const moved = await writeState(tx.db, row.uuid, move.to, at, change);
  await insertEvent(tx.db, { uuid: row.uuid, at, from_state: row.state, to_state: move.to, reason });
  if (move.to === 'registered') await addDownloadCost(tx.db, moved, at);
  if (move.to === 'running') await markRan(tx.db, row.uuid);
  if ('cause' in move) await audit(tx, move.to === 'killed' ? 'kill' : 'drain', row, { reason });
  await tx.notify(instanceNotice(moved, row.state, reason));
  tx.wake({ row: moved, reason });
  return moved;
}

/** Adds a line to the timeline for news that is no transition. */
export async function remark(tx: Transaction, row: InstanceRow, text: string): Promise<void> {
  const reason = oneLine(tx.redact(text));
  const at = tx.clock.now();
  await insertEvent(tx.db, { uuid: row.uuid, at, from_state: row.state, to_state: row.state, reason });
}

/** A change short of a transition that the instance's workflow must hear of, such as a hold or a new price. */
export async function revise(
  tx: Transaction,
  row: InstanceRow,
  change: InstanceChange,
  reason: string,
): Promise<InstanceRow> {
  const revised = await reviseInstance(tx.db, row.uuid, change);
  await remark(tx, revised, reason);
  tx.wake({ row: revised, reason: oneLine(tx.redact(reason)) });
  return revised;
}
