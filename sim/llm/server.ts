import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { messageOf } from '../../domain/errors.js';
import { overflows } from './misbehaviours.js';
import {
  type Answer,
  type ChatRequest,
  chatRequest,
  completion,
  objectIn,
  promptTokensOf,
  refusal,
  type Script,
  type Speech,
} from './protocol.js';
import { templateFault } from './template.js';

export interface SimLlmOptions {
  /** A free one by default. */
  port?: number;
  /** Answers every valid request. */
  model: Script;
  /** The one model that it lists and serves. By default it lists `scripted-stand-in` and serves any name. */
  name?: string;
  apiKey?: string;
  /** Longer requests are refused as vLLM refuses them. */
  contextTokens?: number;
  /** How many of the latest requests are kept: 5,000 by default. */
  keep?: number;
}

export interface SimLlm {
  /** The base URL, ending in `/v1`. */
  readonly url: string;
  /** Every chat request, answered or not, oldest first. */
  readonly requests: ChatRequest[];
  /** Every HTTP request, of any path. */
  readonly visits: { path: string; headers: IncomingHttpHeaders }[];
  /** Why requests broke the protocol or the chat template. Empty for a correct client. */
  readonly rejections: string[];
  /** Swaps the script, from the next request on. */
  use(script: Script): void;
  close(): Promise<void>;
}

type Outcome = Exclude<Answer, Speech>;

function deliver(outcome: Outcome, response: ServerResponse): void {
  const json = { 'content-type': 'application/json' };
  if (outcome === 'hang') return;
  if (outcome === 'drop') response.destroy();
  else if (outcome === 'stall') response.writeHead(200, json).write('{"choices":');
  else {
    const { status, headers, body } = outcome;
    response.writeHead(status, { ...json, ...headers }).end(typeof body === 'string' ? body : JSON.stringify(body));
  }
}

/** A loopback server that speaks OpenAI's chat protocol, with a script in place of a model. */
export async function startLlm(options: SimLlmOptions): Promise<SimLlm> {
  const { name, apiKey, contextTokens = Number.POSITIVE_INFINITY, keep = 5000 } = options;
  const records: Pick<SimLlm, 'requests' | 'visits' | 'rejections'> = { requests: [], visits: [], rejections: [] };
  let script = options.model;

  function record<T>(list: T[], item: T): void {
    if (list.push(item) > keep) list.shift();
  }

  function reject(fault: string): Outcome {
    record(records.rejections, fault);
    return refusal(400, fault, { type: 'invalid_request_error' });
  }

  async function chat(body: string): Promise<Outcome> {
    const { data: request, error } = chatRequest.safeParse(objectIn(body));
    if (error) return reject(z.prettifyError(error));
    record(records.requests, request);
    if (name !== undefined && request.model !== name) return refusal(404, `The model ${request.model} does not exist.`);
    const fault = templateFault(request);
    if (fault !== null) return reject(fault);
    const neededTokens = promptTokensOf(request) + (request.max_completion_tokens ?? request.max_tokens ?? 0);
    if (neededTokens > contextTokens) return overflows.vllm(contextTokens);
    const answer = await script(request);
    return typeof answer === 'string' || 'status' in answer ? answer : completion(request, answer);
  }

  async function route(incoming: IncomingMessage): Promise<Outcome> {
    const { method, url: path = '', headers } = incoming;
    record(records.visits, { path, headers });
    const body = await text(incoming);
    if (apiKey !== undefined && headers.authorization !== `Bearer ${apiKey}`) {
      return refusal(401, `Incorrect API key provided: ${headers.authorization}`, { code: 'invalid_api_key' });
    }
    const target = `${method} ${path.split('?')[0]}`;
    if (target === 'POST /v1/chat/completions') return chat(body);
    if (target !== 'GET /v1/models') return { status: 404, body: { detail: 'Not Found' } };
    return { status: 200, body: { object: 'list', data: [{ id: name ?? 'scripted-stand-in', object: 'model' }] } };
  }

  const server = createServer(async (incoming, response) => {
    deliver(await route(incoming).catch((error) => refusal(500, `The script failed: ${messageOf(error)}`)), response);
  });
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    ...records,
    use(next: Script): void {
      script = next;
    },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
