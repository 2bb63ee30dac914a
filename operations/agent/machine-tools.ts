import type { MachineTool } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import type { Needs } from '../context.js';
import { checkStop, stopInstance } from '../instance/agent-stop.js';
import { findInstance } from '../instance/find.js';
import { guardUnpark, unpark } from '../instance/parking.js';
import { mayHaveStarted } from '../market/catching-up.js';
import { transact } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** Throws what `changeMachine` would throw. It changes nothing. */
export function checkChange(ctx: Deps, tool: MachineTool, uuid: string): Promise<unknown> {
  return tool === 'unpark_instance'
    ? transact(ctx, (tx) => guardUnpark(ctx, tx, uuid, 'agent'))
    : checkStop(ctx, { instance: uuid, park: tool === 'park_instance' });
}

/** The agent's stop, park or unpark, within the guard. */
export async function changeMachine(
  ctx: Deps & Needs<'temporal'>,
  tool: MachineTool,
  uuid: string,
  reason: string,
): Promise<unknown> {
  const row = await findInstance(ctx, uuid);
  if (await mayHaveStarted(ctx, row))
    throw new DroverError(
      'refused',
      `${row.label} may have started while drover was away. Try again after the next listing.`,
    );
  return tool === 'unpark_instance'
    ? unpark(ctx, uuid, 'agent', `unparked by the agent: ${reason}`)
    : stopInstance(ctx, { instance: uuid, reason, park: tool === 'park_instance' });
}
