import { type InstanceChange, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { killReasonIn } from '../../domain/instance/report.js';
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

/** Locks the instance and ends it, unless it is that far already. */
export async function endInstance(tx: Transaction, uuid: string, { drain, ...move }: EndRequest): Promise<InstanceRow> {
  const row = await lockInstance(tx.db, uuid);
  if (row.state === 'killed' || (drain && row.state === 'draining')) return row;
  return transition(tx, row, { ...move, to: drain && row.state === 'running' ? 'draining' : 'killed' });
}

/** The operator's kill or drain. No pause, hold or limit stands in its way. */
export async function killForOperator(
  ctx: Deps,
  request: { instance: string | number; drain?: boolean | undefined; reason?: string | undefined },
): Promise<void> {
  const { uuid } = await findInstance(ctx, request.instance);
  const drain = request.drain ?? false;
  const reason = `${drain ? 'stopped' : 'killed'} by the operator${request.reason ? `: ${request.reason}` : ''}`;
  const row = await transact(ctx, (tx) => endInstance(tx, uuid, { cause: 'manual', reason, drain }));
  await pingTemporal(ctx.temporal).catch((error: unknown) => {
    throw new DroverError(
      'unavailable',
      `${row.label} is marked ${row.state}, but bills until drover can act. ${messageOf(error)}\nTo destroy the whole fleet without Temporal: drover panic`,
    );
  });
}

/** The `kill` signal, or the cancelling of the instance's workflow. */
export function killBySignal(ctx: Deps, uuid: string, input: unknown): Promise<InstanceRow> {
  const reason = killReasonIn(input);
  return transact(ctx, (tx) => endInstance(tx, uuid, { cause: 'manual', reason, drain: false }));
}
