import { type Charge, ProviderError } from '../../domain/market/provider.js';
import { askAllPages, type Call, type Client } from './client.js';
import { machineName } from './names.js';
import { amountIn, idIn, isRow, numberIn, textIn } from './rows.js';

export async function charges(client: Client, fromMs: number, toMs: number): Promise<Charge[]> {
  const call: Call = { endpoint: 'charges', method: 'GET', path: '/api/v0/charges/', task: 'read the charges' };
  const day = { gte: Math.floor(fromMs / 1000), lte: Math.ceil(toMs / 1000) };
  const query = { select_filters: JSON.stringify({ day, type: { in: ['instance'] } }), format: 'table', limit: '100' };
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
