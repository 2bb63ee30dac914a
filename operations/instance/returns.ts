import { json } from '../../adapters/postgres/database.js';
import { listingFact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceChange, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import { afterStart, isPoweredOff } from '../../domain/instance/interruptions.js';
import { type StartStage, timers } from '../../domain/instance/lifecycle.js';
import { minuteMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { whyNotUnpark } from './parking.js';
import { notePowerOn } from './power.js';
import { orderStamps } from './power-orders.js';
import { transition } from './transition.js';

// A stopped machine can start without drover's word: a bid wins again, a queued start fires, or somebody starts it by hand.

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** One that was outbid while its timeout was put off gets a while to show that it is still getting on. */
async function returnToStage(
  tx: Transaction,
  row: InstanceRow,
  stage: StartStage,
  reason: string,
  change?: InstanceChange,
): Promise<InstanceRow> {
  const seconds = (await readSettings(tx.db))[timers[stage].timeout];
  const isOverdue = row.stage_used_ms >= seconds * 1000;
  const extended_until = isOverdue ? toIso(tx.clock.nowMs() + graceAfterOutageMs(seconds)) : null;
  return transition(tx, row, { to: stage, reason, change: { ...change, extended_until } });
}

/** One that started while drover was away is booked from the last listing that showed it stopped, to err high. */
async function startedSince(tx: Transaction, row: InstanceRow): Promise<InstanceChange> {
  const listing = await listingFact(row.market).read(tx.db);
  const seenMs = Math.max(Date.parse(listing?.listed_at ?? row.state_since), Date.parse(row.state_since));
  const gapMs = Math.max(5 * minuteMs, 3000 * (await readSettings(tx.db)).monitor_interval);
  const wasAway = listing?.failing_since == null && tx.clock.nowMs() - seenMs > gapMs;
  return { interruptions: json(afterStart(row, wasAway ? toIso(seenMs) : tx.clock.now())) };
}

/** An image that is still being pulled makes no call, so the market's word is enough to go on loading. */
async function resumeBid(tx: Transaction, row: InstanceRow, sign: string): Promise<InstanceRow> {
  const [reason, change] = [`its bid has won again: ${sign}`, await startedSince(tx, row)];
  return row.resume_to === 'loading'
    ? returnToStage(tx, row, 'loading', reason, change)
    : transition(tx, row, { to: 'resuming', reason, change });
}

/** It counts in full either way. It goes back to work only if the guard would have let it. */
async function resumeParked(ctx: Deps, tx: Transaction, row: InstanceRow, sign: string): Promise<InstanceRow> {
  const refusal = await whyNotUnpark(ctx, tx, row, 'operator');
  const reason = `it has started without drover: ${sign}${refusal === null ? '' : `. It is stopped again, because ${refusal}`}`;
  return transition(tx, row, {
    to: 'resuming',
    reason,
    change: { ...(await startedSince(tx, row)), ...orderStamps(tx, refusal === null ? null : 'stop') },
  });
}

/** Records that a machine has its GPUs. The fleet and `row` must be locked. */
export async function notePowered(ctx: Deps, tx: Transaction, row: InstanceRow, sign: string): Promise<InstanceRow> {
  if (row.state === 'outbid') return resumeBid(tx, row, sign);
  if (row.state === 'parked') return resumeParked(ctx, tx, row, sign);
  return row.state === 'resuming' && isPoweredOff(row) ? notePowerOn(tx, row, `it has started: ${sign}`) : row;
}

const stageLeft = ({ state, resume_to }: InstanceRow): StartStage | null =>
  state === 'resuming' && resume_to !== 'running' ? resume_to : null;

/** A call from a machine shows that it is up. One that was interrupted while starting is then back in its stage. */
export async function noteCall(ctx: Deps, seen: InstanceRow): Promise<InstanceRow> {
  if (seen.state === 'killed' || (!isPoweredOff(seen) && stageLeft(seen) === null)) return seen;
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const row = await notePowered(ctx, tx, await lockInstance(tx.db, seen.uuid), 'the machine has called');
    const stage = stageLeft(row);
    return stage === null ? row : returnToStage(tx, row, stage, 'it goes on where it was outbid');
  });
}
