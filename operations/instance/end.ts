import { type InstanceChange, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { readVitals } from '../../adapters/postgres/vitals.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { audit } from '../audit/record.js';
import { readPanicVictims } from '../budget/panic-victims.js';
import type { Needs } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { findInstance } from './find.js';
import { orderPower } from './power-orders.js';
import { drainStamps, revise, transition } from './transition.js';

type Deps = Needs<'markets' | 'temporal'>;

export interface EndRequest {
  cause: KillCause;
  reason: string;
  /** Let a machine that may hold tasks finish them first. Any other is killed at once. */
  drain: boolean;
  change?: InstanceChange;
}

/** How a machine that `drover panic` has destroyed can look to drover. */
const signsOfPanic: readonly KillCause[] = ['disappeared', 'timeout', 'unhealthy'];

/** A worker takes tasks before it has lasted long enough to count as running. Only a heartbeat can tell it to stop. */
async function canDrain(tx: Transaction, { state, uuid }: InstanceRow): Promise<boolean> {
  return state === 'running' || (state === 'bench_done' && (await readVitals(tx.db, uuid)).heartbeat_at !== null);
}

/** Locks the instance and ends it, unless it is that far already. */
export async function endInstance(tx: Transaction, uuid: string, { drain, ...move }: EndRequest): Promise<InstanceRow> {
  const row = await lockInstance(tx.db, uuid);
  if (row.state === 'killed') return row;
  if (drain && row.state === 'draining' && row.power_order === null) {
    if (!row.parking) return row;
    const reason = oneLine(tx.redact(move.reason));
    await audit(tx, 'drain', row, { reason });
    return revise(tx, row, { ...drainStamps(move.cause, reason), ...move.change }, `it will not be parked: ${reason}`);
  }
  const isPanic = signsOfPanic.includes(move.cause) && (await readPanicVictims(tx.db, tx.clock.now()))(uuid);
  const blame = isPanic && { cause: 'manual' as const, reason: `after drover panic, ${move.reason}` };
  return transition(tx, row, { ...move, ...blame, to: drain && (await canDrain(tx, row)) ? 'draining' : 'killed' });
}

/** Destroys a locked machine whose drain is over, or has it stopped if it is to be parked. `how` ends its reason. */
export async function endDrain(tx: Transaction, row: InstanceRow, how: string): Promise<InstanceRow> {
  if (row.state !== 'draining' || row.power_order !== null) return row;
  if (row.parking) return orderPower(tx, row, 'stop', `${how}, so it is being stopped`);
  const reason = `${row.drain_reason}; ${how}`;
  return endInstance(tx, row.uuid, { cause: row.drain_cause ?? 'stopped', reason, drain: false });
}

/** A person's kill or drain. No pause, hold or limit stands in its way. */
export function endForOperator(ctx: Needs, uuid: string, drain: boolean, why?: string): Promise<InstanceRow> {
  const reason = `${drain ? 'stopped' : 'killed'} by ${actorInProse(ctx.actor)}${why ? `: ${why}` : ''}`;
  return transact(ctx, (tx) => endInstance(tx, uuid, { cause: 'manual', reason, drain }));
}

/** The same through the API, which says so when the machine cannot be destroyed for now. */
export async function killForOperator(
  ctx: Deps,
  request: { instance: string | number; drain?: boolean | undefined; reason?: string | undefined },
): Promise<void> {
  const { uuid } = await findInstance(ctx, request.instance);
  const row = await endForOperator(ctx, uuid, request.drain ?? false, request.reason);
  await pingTemporal(ctx.temporal).catch((error: unknown) => {
    throw new DroverError(
      'unavailable',
      `${row.label} is marked ${row.state}, but bills until drover can act. ${messageOf(error)}\nTo destroy the whole fleet without Temporal: drover panic`,
    );
  });
}
