import { type InstanceChange, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { readPanicVictims } from '../budget/panic-victims.js';
import type { Needs } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { findInstance } from './find.js';
import { transition } from './transition.js';

type Deps = Needs<'markets' | 'temporal'>;

export interface EndRequest {
  cause: KillCause;
  reason: string;
  /** Let a running machine finish its proofs first. A starting one has none, and is killed at once. */
  drain: boolean;
  change?: InstanceChange;
}

/** How a machine that `drover panic` has destroyed can look to drover. */
const signsOfPanic: readonly KillCause[] = ['disappeared', 'timeout', 'unhealthy'];

/** Locks the instance and ends it, unless it is that far already. */
export async function endInstance(tx: Transaction, uuid: string, { drain, ...move }: EndRequest): Promise<InstanceRow> {
  const row = await lockInstance(tx.db, uuid);
  if (row.state === 'killed' || (drain && row.state === 'draining')) return row;
  const isPanic = signsOfPanic.includes(move.cause) && (await readPanicVictims(tx.db, tx.clock.now()))(uuid);
  const blame = isPanic && { cause: 'manual' as const, reason: `after drover panic, ${move.reason}` };
  return transition(tx, row, { ...move, ...blame, to: drain && row.state === 'running' ? 'draining' : 'killed' });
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
