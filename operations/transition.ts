import { insertEvent } from '../adapters/postgres/events.js';
import { type InstanceChange, type InstanceRow, writeState } from '../adapters/postgres/instances.js';
import { bookDownload, markRan } from '../adapters/postgres/ledger.js';
import { DroverError } from '../domain/errors.js';
import { oneLine } from '../domain/format.js';
import type { KillCause } from '../domain/instance.js';
import { mayMove, type State } from '../domain/lifecycle.js';
import { instanceNotice } from '../domain/notification.js';
import type { Transaction } from './transaction.js';

export type Move = { reason: string; change?: InstanceChange } & (
  | { to: Exclude<State, 'draining' | 'killed'> }
  | { to: 'draining' | 'killed'; cause: KillCause }
);

function stampsOf(move: Move, reason: string, at: string): InstanceChange {
  if (move.to === 'killed') return { killed_at: at, kill_cause: move.cause, kill_reason: reason, held_until: null };
  // The drain's end is appended to its reason.
  if (move.to === 'draining')
    return { drain_cause: move.cause, drain_reason: reason.replace(/\.$/, ''), held_until: null };
  return move.to === 'running' ? { running_at: at } : {};
}

/**
 * The one way to change an instance's state, so that none can forget its event or its notification. `row` must be
 * locked. A caller outside the instance's workflow calls `wakeInstance` after the commit.
 */
export async function transition(tx: Transaction, row: InstanceRow, move: Move): Promise<InstanceRow> {
  if (!mayMove(row.state, move.to)) {
    throw new DroverError('refused', `${row.label} is ${row.state}, so it cannot become ${move.to}.`);
  }
  const at = new Date().toISOString();
  const reason = oneLine(tx.redact(move.reason));
  const change = { extended_until: null, ...stampsOf(move, reason, at), ...move.change };
  const moved = await writeState(tx.db, row.uuid, move.to, at, change);
  await insertEvent(tx.db, { uuid: row.uuid, at, from_state: row.state, to_state: move.to, reason });
  if (move.to === 'registered') await bookDownload(tx.db, moved, at);
  if (move.to === 'running') await markRan(tx.db, row.uuid);
  await tx.notify(instanceNotice(moved, row.state, reason));
  return moved;
}

/** Adds a line to the timeline for news that is no transition. */
export async function remark(tx: Transaction, row: InstanceRow, text: string): Promise<void> {
  const reason = oneLine(tx.redact(text));
  const at = new Date().toISOString();
  await insertEvent(tx.db, { uuid: row.uuid, at, from_state: row.state, to_state: row.state, reason });
}
