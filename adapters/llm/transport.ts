import OpenAI, { APIError } from 'openai';
import { LlmError } from '../../domain/agent/llm.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { createHttpClient, textOf } from '../http/client.js';
import { type Endpoint, redact } from './endpoint.js';
import type { Exchange } from './rejection.js';

const longestTimerMs = 2 ** 31 - 1;

async function exchangeOnce(url: string, init: RequestInit, apiKey: string | null): Promise<Exchange> {
  const { method = 'GET', body, signal } = init;
  // The only GET is the list of models, which a large gateway makes much longer than any completion.
  const http = createHttpClient(new URL(url), { timeoutMs: null, maxReplyMib: method === 'GET' ? 16 : 1 });
  const reply = await http
    .send({
      method,
      body: typeof body === 'string' ? body : undefined,
      signal: signal ?? undefined,
      // Not the client's headers: it adds whatever the OPENAI_* variables hold, which is meant for another server.
      headers: {
        accept: 'application/json',
        'accept-encoding': 'identity',
        'content-type': 'application/json',
        ...(apiKey === null ? {} : { authorization: `Bearer ${apiKey}` }),
      },
    })
    .finally(http.close);
  if (reply.kind !== 'answer') throw new Error(reply.cause);
  const headers = new Headers(Object.entries(reply.headers).map(([name, value]) => [name, String(value)]));
  return { status: reply.status, headers, text: textOf(reply) };
}

/** Makes one call with the `openai` client and returns what the server sent, since the client drops some error bodies. */
export async function send(
  endpoint: Endpoint,
  call: (client: OpenAI) => { asResponse(): Promise<Response> },
): Promise<Exchange> {
  let exchange: Promise<Exchange> | undefined;
  const client = new OpenAI({
    baseURL: endpoint.baseUrl,
    defaultQuery: endpoint.query,
    apiKey: 'set by exchangeOnce',
    maxRetries: 0,
    timeout: longestTimerMs,
    logLevel: 'off',
    fetch: async (url, init) => {
      exchange = exchangeOnce(String(url), init ?? {}, endpoint.apiKey);
      const { status, text } = await exchange;
      return new Response(text || null, { status });
    },
  });
  try {
    await call(client)
      .asResponse()
      .catch((error: unknown) => {
        if (!(error instanceof APIError) || exchange === undefined) throw error;
      });
    if (exchange === undefined) throw new Error('no request was sent');
    return await exchange;
  } catch (error) {
    const cause = oneLine(redact(messageOf(error), endpoint));
    throw new LlmError('transient', `Cannot reach the LLM at ${endpoint.baseUrl}: ${cause}`);
  }
}
