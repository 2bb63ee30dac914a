import type { MachineTool } from '../../domain/agent/views.js';
import type { Needs } from '../context.js';
import { checkStop, stopInstance } from '../instance/agent-stop.js';
import { guardUnpark, unpark } from '../instance/parking.js';
import { transact } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** Throws what `changeMachine` would throw. It changes nothing. */
export function checkChange(ctx: Deps, tool: MachineTool, uuid: string): Promise<unknown> {
  return tool === 'unpark_instance'
    ? transact(ctx, (tx) => guardUnpark(ctx, tx, uuid, 'agent'))
    : checkStop(ctx, { instance: uuid, park: tool === 'park_instance' });
}

/** The agent's stop, park or unpark, within the guard. */
export function changeMachine(ctx: Deps, tool: MachineTool, uuid: string, reason: string): Promise<unknown> {
  return tool === 'unpark_instance'
    ? unpark(ctx, uuid, 'agent', `unparked by the agent: ${reason}`)
    : stopInstance(ctx, { instance: uuid, reason, park: tool === 'park_instance' });
}
