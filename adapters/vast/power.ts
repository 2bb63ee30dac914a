import type { Machine, StartOutcome } from '../../domain/market/provider.js';
import { ask, type Client } from './client.js';
import { failureOf, isSuccess, type Reply } from './reply.js';
import { amountIn, type Row, textIn } from './rows.js';

/** No field tells a lost bid from a stop, or from exhausted credit. Sources differ on which fields a lost bid changes. */
export function powerOf(row: Row, condition: Machine['condition']): NonNullable<Machine['power']> {
  const status = textIn(row.actual_status);
  if (condition !== 'down') return 'on';
  if (row.intended_status === 'stopped') return status === 'running' || status === 'frozen' ? 'stopping' : 'off';
  // A bid that still has its GPUs, and that nobody has beaten, has exited by itself.
  const isUnbeaten = (amountIn(row.min_bid) ?? 0) <= (amountIn(row.dph_base) ?? 0) + 1e-3;
  const hasCrashed = row.is_bid === true && row.cur_state === 'running' && isUnbeaten;
  return (status === 'exited' || status === 'stopped') && !hasCrashed ? 'queued' : 'on';
}

function askFor(client: Client, vastId: number, state: 'running' | 'stopped', task: string): Promise<Reply> {
  const path = `/api/v0/instances/${vastId}/`;
  return ask(client, { endpoint: 'manage', method: 'PUT', path, body: { state }, task, isUrgent: state === 'stopped' });
}

export async function stop(client: Client, vastId: number): Promise<void> {
  const task = `stop machine ${vastId}`;
  const reply = await askFor(client, vastId, 'stopped', task);
  if (!isSuccess(reply)) throw failureOf(reply, task);
}

/** Vast says that the GPUs are taken with a 200, in several wordings, and that the account has no credit with a 400. */
export async function start(client: Client, vastId: number): Promise<StartOutcome> {
  const task = `start machine ${vastId}`;
  const reply = await askFor(client, vastId, 'running', task);
  if (isSuccess(reply)) return { kind: 'accepted' };
  const isRefusal = reply.status < 300 ? reply.body?.success === false : reply.status === 400 || reply.status === 402;
  if (!isRefusal) throw failureOf(reply, task);
  return { kind: 'refused', reason: `Vast answered ${reply.summary.replace(/\.$/, '')}` };
}
