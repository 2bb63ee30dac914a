import { json } from '../../adapters/postgres/database.js';
import { insertEvent } from '../../adapters/postgres/events.js';
import {
  type InstanceChange,
  type InstanceRow,
  reviseInstance,
  writeState,
} from '../../adapters/postgres/instances.js';
import { bookSaving, markRan, renewLedgerEntry } from '../../adapters/postgres/ledger.js';
import { forgetDowntime } from '../../adapters/postgres/machines.js';
import { readVitals, saveVitals } from '../../adapters/postgres/vitals.js';
import { instanceNotice } from '../../domain/agent/notification.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { timerStartMs } from '../../domain/instance/deadline.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { afterStart, afterStop, type Interruption, isPoweredOff } from '../../domain/instance/interruptions.js';
import { isInterrupted, isStarting, mayMove, type State } from '../../domain/instance/lifecycle.js';
import { savingOfMove } from '../../domain/spend/savings.js';
import { audit } from '../audit/record.js';
import type { Transaction } from '../transaction.js';
import { bookDownloadOfMove } from './download-cost.js';

export type Move = { reason: string; change?: InstanceChange } & (
  | { to: Exclude<State, 'draining' | 'killed'> }
  /** A drain without a cause ends in parking. */
  | { to: 'draining'; cause: KillCause | null }
  | { to: 'killed'; cause: KillCause }
);

/** The drain's end is appended to its reason. */
export const drainStamps = (cause: KillCause | null, reason: string): InstanceChange => ({
  drain_cause: cause,
  drain_reason: reason.replace(/\.$/, ''),
  held_until: null,
  parking: cause === null,
});

/** Where it will go on, and with how much of its stage's time gone. */
function stopStamps(row: InstanceRow, cause: Interruption['cause'], at: string): InstanceChange {
  const place = isStarting(row.state)
    ? { resume_to: row.state, stage_used_ms: Math.max(0, Date.parse(at) - timerStartMs(row)) }
    : row.state !== 'resuming' && { resume_to: 'running' as const };
  return { ...place, interruptions: json(afterStop(row, cause, at)), drain_reason: null, symptom: null };
}

function stampsOf(row: InstanceRow, move: Move, reason: string, at: string): InstanceChange {
  const started = { interruptions: json(afterStart(row, at)) };
  switch (move.to) {
    case 'killed': {
      const killed = { killed_at: at, kill_cause: move.cause, kill_reason: reason, held_until: null };
      // A start that was sent may fire before the machine is gone.
      return row.state === 'resuming' ? { ...killed, ...started } : killed;
    }
    case 'draining':
      return drainStamps(move.cause, reason);
    case 'outbid':
    case 'parked':
      return stopStamps(row, move.to, at);
    case 'resuming':
      // It bills in full only once its start is known of.
      return {};
    default:
      if (!isStarting(row.state)) return { ...started, unproven: move.to === 'running' };
      return move.to === 'running' ? { running_at: at, unproven: true } : { stage_used_ms: 0 };
  }
}

async function book(tx: Transaction, before: InstanceRow, after: InstanceRow): Promise<void> {
  const at = after.state_since;
  if (isPoweredOff(before) !== isPoweredOff(after))
    await renewLedgerEntry(tx.db, after, after.interruptions.at(-1)?.resumed_at ?? at);
  await bookDownloadOfMove(tx.db, before, after);
  if (after.state === 'running') await markRan(tx.db, after.uuid);
  const saving = savingOfMove(before, after);
  if (saving !== null) await bookSaving(tx.db, after.uuid, saving);
}

/** Health judges a machine that is back by what it does from now on. */
async function startHealthAfresh(tx: Transaction, uuid: string, at: string): Promise<void> {
  const { heartbeat_at } = await readVitals(tx.db, uuid);
  const forgotten = { crashing_since: null, gpu_loss: null, download: null, attempts: null, cordoned_at: null };
  await saveVitals(tx.db, uuid, { ...forgotten, work_waiting_since: null, heartbeat_at: heartbeat_at && at });
  // Heartbeats overrule a listing that lags. A machine without them has only the listings from now on.
  if (heartbeat_at === null) await forgetDowntime(tx.db, uuid);
}

/**
 * The one way to change an instance's state, so that none can forget its event, its notification, its
 * workflow, the ledger or who ended it. `row` must be locked.
 */
export async function transition(tx: Transaction, row: InstanceRow, move: Move): Promise<InstanceRow> {
  if (!mayMove(row.state, move.to)) {
    throw new DroverError('refused', `${row.label} is ${row.state}, so it cannot become ${move.to}.`);
  }
  const at = tx.clock.now();
  const reason = oneLine(tx.redact(move.reason));
  const ended = { extended_until: null, power_order: null, power_order_at: null, parking: false };
  const change = { ...ended, ...stampsOf(row, move, reason, at), ...move.change };
  const moved = await writeState(tx.db, row.uuid, move.to, at, change);
  await insertEvent(tx.db, { uuid: row.uuid, at, from_state: row.state, to_state: move.to, reason });
  await book(tx, row, moved);
  const isBack = isInterrupted(row.state) && !isPoweredOff(moved) && move.to !== 'killed';
  if (isBack) await startHealthAfresh(tx, row.uuid, at);
  if ('cause' in move)
    await audit(tx, move.to === 'killed' ? 'kill' : moved.parking ? 'park' : 'drain', row, { reason });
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
