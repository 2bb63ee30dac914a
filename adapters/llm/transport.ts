import OpenAI, { APIError } from 'openai';
import { Agent, fetch } from 'undici';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { LlmError } from '../../domain/llm.js';
import { type Endpoint, redact } from './endpoint.js';
import type { Exchange } from './rejection.js';

const largestReplyBytes = 2 ** 20;
const largestListingBytes = 16 * 2 ** 20;
const longestTimerMs = 2 ** 31 - 1;

// By default fetch gives up after 300 s without headers, which a slow model can exceed. The signal is the only limit.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

async function readBounded(body: AsyncIterable<Uint8Array> | null, limitBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > limitBytes) throw new LlmError('transient', `The LLM's reply is over ${limitBytes / 2 ** 20} MiB.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

async function exchangeOnce(url: string, init: RequestInit, apiKey: string | null): Promise<Exchange> {
  const response = await fetch(url, {
    method: init.method,
    body: typeof init.body === 'string' ? init.body : undefined,
    signal: init.signal,
    // Not the client's headers: it adds whatever the OPENAI_* variables hold, which is meant for another server.
    headers: {
      accept: 'application/json',
      'content-type': 'application/json',
      'user-agent': 'drover',
      ...(apiKey === null ? {} : { authorization: `Bearer ${apiKey}` }),
    },
    redirect: 'manual',
    dispatcher,
  });
  const text = await readBounded(response.body, init.method === 'GET' ? largestListingBytes : largestReplyBytes);
  return { status: response.status, headers: new Headers([...response.headers]), text };
}

function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause !== undefined ? rootCause(error.cause) : error;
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
    if (error instanceof LlmError) throw error;
    const cause = oneLine(redact(messageOf(rootCause(error)), endpoint));
    throw new LlmError('transient', `Cannot reach the LLM at ${endpoint.baseUrl}: ${cause}`);
  }
}
