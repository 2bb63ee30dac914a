import { type Charge, ProviderError } from '../../domain/market/provider.js';
import { ask, askAllPages, type Call, type Client } from './client.js';
import { machineName } from './names.js';
import { failureOf, isSuccess } from './reply.js';
import { amountIn, idIn, isRow, numberIn, type Row, textIn } from './rows.js';

export async function account(client: Client): Promise<{ id: string; creditUsd: number | null }> {
  const task = 'read the account';
  const reply = await ask(client, { endpoint: 'user', method: 'GET', path: '/api/v0/users/current/', task });
  const user: Row = isSuccess(reply) ? reply.body : {};
  const id = typeof user.id === 'number' ? String(user.id) : textIn(user.id);
  if (id === '') throw failureOf(reply, task);
  // A funded account has its money in `credit` and a `balance` of 0, which turns negative in debt.
  const [credit, balance] = [numberIn(user.credit), numberIn(user.balance)];
  return { id, creditUsd: credit === null ? balance || null : credit + Math.min(0, balance ?? 0) };
}

export async function charges(client: Client, fromMs: number, toMs: number): Promise<Charge[]> {
  const call: Call = { endpoint: 'charges', method: 'GET', path: '/api/v0/charges/', task: 'read the charges' };
  const day = { gte: Math.floor(fromMs / 1000), lte: Math.ceil(toMs / 1000) };
  const query = { select_filters: JSON.stringify({ day, type: { in: ['instance'] } }), format: 'table', limit: '500' };
  const { rows, total } = await askAllPages(client, call, query, { rows: 'results', total: 'total' });
  if (rows.length < (amountIn(total) ?? 0)) {
    throw new ProviderError('unavailable', `Cannot ${call.task}: Vast listed ${rows.length} of ${amountIn(total)}.`);
  }
  return rows.filter(isRow).flatMap((row) => {
    const vastId = idIn(/^instance-(\d+)$/.exec(textIn(row.source))?.[1]);
    if (vastId === null) return [];
    const usd = numberIn(row.amount);
    if (usd === null) throw new ProviderError('unavailable', `Cannot ${call.task}: machine ${vastId} has no amount.`);
    const msOf = (seconds: unknown, otherwise: number): number => Math.round((amountIn(seconds) ?? otherwise) * 1000);
    return [{ machine: machineName(vastId), startMs: msOf(row.start, day.gte), endMs: msOf(row.end, day.lte), usd }];
  });
}
