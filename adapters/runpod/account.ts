import { createHash } from 'node:crypto';
import { type Charge, ProviderError } from '../../domain/market/provider.js';
import { toIso } from '../../domain/time.js';
import { isRow, numberIn, type Row, textIn } from '../market/rows.js';
import { ask, askRows, type Client } from './client.js';
import { machineName, plainIdIn } from './names.js';
import { failureOf, isDenied, isSuccess } from './reply.js';

/** Null when the key may not read it, or RunPod has no such route. */
async function readOptional(client: Client, path: string, task: string): Promise<Row | null> {
  const reply = await ask(client, { method: 'GET', path, task });
  if (isSuccess(reply)) return reply.body;
  if (isDenied(reply, 403) || isDenied(reply, 404)) return null;
  throw failureOf(reply, task);
}

/** No source gives this reply's field names. An email address will do for an id, as a digest, since the id is shown. */
function accountIdIn(body: Row): string {
  const user = [body.account, body.user].find(isRow) ?? body;
  const email = textIn(user.email, 320).toLowerCase();
  const id = textIn(user.id ?? user.accountId ?? user.userId);
  return id || (email && createHash('sha256').update(email).digest('hex').slice(0, 16));
}

export async function account(client: Client): Promise<{ id: string; creditUsd: number | null }> {
  const task = 'read the account';
  const reply = await ask(client, { method: 'GET', path: '/v2/account', task });
  const id = isSuccess(reply) ? accountIdIn(reply.body) : '';
  if (id === '') throw failureOf(reply, task);
  const balance = await readOptional(client, '/v2/billing/balance', 'read the balance');
  // An account that pays afterwards has no credit to run out of.
  return { id, creditUsd: balance?.billingMode === 'POSTPAID' ? null : numberIn(balance?.balanceAmount) };
}

export async function hasSshKey(client: Client): Promise<boolean | null> {
  const keys = (await readOptional(client, '/v2/account/ssh-keys', 'list SSH keys'))?.keys;
  return Array.isArray(keys) ? keys.length > 0 : null;
}

/** One charge for each pod and UTC day. RunPod widens the range to whole days. */
export async function charges(client: Client, fromMs: number, toMs: number): Promise<Charge[]> {
  const task = 'read the charges';
  const query = new URLSearchParams({ startTime: toIso(fromMs), endTime: toIso(toMs), bucketSize: 'day' });
  const { rows, body } = await askRows(client, { path: `/v2/billing/pods?${query}`, task }, 'records');
  const total = (isRow(body.metadata) && numberIn(body.metadata.recordCount)) || 0;
  if (rows.length < total)
    throw new ProviderError('unavailable', `Cannot ${task}: RunPod listed ${rows.length} of ${total}.`);
  return rows.filter(isRow).flatMap((row) => {
    const [id, usd] = [plainIdIn(row.podId), numberIn(row.totalAmount)];
    if (id === null) return [];
    if (usd === null) throw new ProviderError('unavailable', `Cannot ${task}: pod ${id} has no amount.`);
    const [startMs, endMs] = [Date.parse(textIn(row.startTime)) || fromMs, Date.parse(textIn(row.endTime)) || toMs];
    return [{ machine: machineName(id), startMs, endMs, usd }];
  });
}
