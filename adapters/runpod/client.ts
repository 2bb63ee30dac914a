import { ProviderError } from '../../domain/market/provider.js';
import { minuteMs } from '../../domain/time.js';
import type { Pacer } from '../market/pacing.js';
import type { Row } from '../market/rows.js';
import type { Request, Transport } from '../market/transport.js';
import type { RateLimits } from './rate-limits.js';
import { failureOf, isSuccess, type Reply, readReply } from './reply.js';

export interface Client {
  origin: string;
  apiKey: string;
  send: Transport;
  /** One queue, since RunPod counts all routes together. */
  pacer: Pacer<'all'>;
  limits: RateLimits;
}

/** Any request but the create of a pod. It is repeated only after a 429. */
export interface Call extends Request {
  /** What it is for, to follow "Cannot" in an error. */
  task: string;
  isUrgent?: boolean;
  /** What its body holds that an error may not show. */
  secrets?: string[];
}

const triesWhenThrottled = 3;

/** Holds back every call for as long as a 429 asks, but a minute at most: a destroy must not wait for a day unseen. */
export function holdOff(client: Client, reply: Reply): void {
  client.pacer.holdOff('all', Math.min(reply.retryAfterMs, minuteMs));
}

/** Makes the call in its turn, and waits out a short 429 twice. Any reply is returned; silence is a ProviderError. */
export async function ask(client: Client, call: Call): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    await client.pacer.turn('all', call.isUrgent === true || tries > 1);
    const exchange = await client.send(call);
    if (exchange.kind !== 'answer') {
      const message = `Cannot ${call.task}: RunPod at ${client.origin} did not answer (${exchange.cause}).`;
      throw new ProviderError('unavailable', message);
    }
    const reply = readReply(exchange, [client.apiKey, ...(call.secrets ?? [])]);
    if (reply.status !== 429 || reply.retryAfterMs > minuteMs) return reply;
    holdOff(client, reply);
    if (tries === triesWhenThrottled) return reply;
  }
}

/** The array under `key` in the reply to a GET, and the rest of that reply. */
export async function askRows(
  client: Client,
  call: Omit<Call, 'method'>,
  key: string,
): Promise<{ rows: unknown[]; body: Row }> {
  const reply = await ask(client, { ...call, method: 'GET' });
  const body: Row = isSuccess(reply) ? reply.body : {};
  const rows: unknown = body[key];
  if (!Array.isArray(rows)) throw failureOf(reply, call.task);
  return { rows, body };
}
