import { ProviderError } from '../../domain/market/provider.js';
import type { Pacer } from '../market/pacing.js';
import type { Request, Transport } from '../market/transport.js';
import { type Endpoint, gapsMs } from './pacing.js';
import { failureOf, isSuccess, isThrottled, type Reply, readReply, thresholdMs } from './reply.js';
import type { Row } from './rows.js';
import type { SearchQuota } from './search-quota.js';

export interface Client {
  origin: string;
  apiKey: string;
  send: Transport;
  pacer: Pacer<Endpoint>;
  quota: SearchQuota;
}

/** A request that does no harm when it is repeated, which is any but a create. */
export interface Call extends Request {
  endpoint: Exclude<Endpoint, 'create'>;
  /** What it is for, to follow "Cannot" in an error. */
  task: string;
  isUrgent?: boolean;
}

const triesWhenThrottled = 3;
const maxPages = 400;

/** Makes the call in its turn, and waits out a 429 twice. Any reply is returned; silence is a ProviderError. */
export async function ask(client: Client, call: Call): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    await client.pacer.turn(call.endpoint, call.isUrgent === true || tries > 1);
    const exchange = await client.send(call);
    if (exchange.kind !== 'answer') {
      const message = `Cannot ${call.task}: Vast at ${client.origin} did not answer (${exchange.cause}).`;
      throw new ProviderError('unavailable', message);
    }
    const reply = readReply(exchange, [client.apiKey]);
    if (!isThrottled(reply)) return reply;
    // Longer than the gap, so as to fall out of step with another program that uses the same key.
    client.pacer.holdOff(call.endpoint, Math.max(thresholdMs(reply), gapsMs[call.endpoint]) * (tries + Math.random()));
    if (tries === triesWhenThrottled) return reply;
  }
}

/** Every row of a paged list, or an error. `keys` name the reply's array and its count of all rows. */
export async function askAllPages(
  client: Client,
  call: Call,
  query: Record<string, string>,
  keys: { rows: string; total: string },
): Promise<{ rows: unknown[]; total: unknown }> {
  const rows: unknown[] = [];
  const tokens = new Set<string>();
  for (let parameters = query; ; ) {
    const reply = await ask(client, { ...call, path: `${call.path}?${new URLSearchParams(parameters)}` });
    const body: Row = isSuccess(reply) ? reply.body : {};
    const [page, token] = [body[keys.rows], body.next_token ?? ''];
    if (!Array.isArray(page) || typeof token !== 'string') throw failureOf(reply, call.task);
    for (const row of page) rows.push(row);
    if (token === '') return { rows, total: body[keys.total] };
    if (tokens.has(token) || tokens.size + 1 >= maxPages) {
      throw new ProviderError('unavailable', `Cannot ${call.task}: Vast's pages do not end.`);
    }
    tokens.add(token);
    parameters = { ...query, after_token: token };
  }
}
