import { unescape as decoded } from 'node:querystring';
import { Agent, type Dispatcher, EnvHttpProxyAgent, errors, interceptors } from 'undici';
import { messageOf } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';
import { connectByPinnedKey } from './pinned-key.js';

export interface HttpOptions {
  /** For the whole exchange. Null leaves it to each request's signal. */
  timeoutMs: number | null;
  maxReplyMib: number;
  /** Honours HTTPS_PROXY and NO_PROXY, but only for an https address, where TLS hides the request from the proxy. */
  usesProxy?: boolean;
  /** Only for requests that carry no secret. */
  followsRedirects?: boolean;
  /** Keys, as `sha256//<base64>`, to trust in place of a certificate authority on a direct connection. */
  pinnedKeys?: string[];
}

export interface HttpRequest {
  method: string;
  /** With its query. The default is that of the client's URL. */
  path?: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** Ends the exchange at the reply's status, and leaves its body unread. */
  ignoresBody?: boolean;
  /** Asked right before the first byte is written. A stale request stays `unsent`. */
  isStale?(): boolean;
}

export interface HttpAnswer {
  kind: 'answer';
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
}

/** `unsent` is certain: no byte was written. After `lost`, the server may have acted on the request. */
export interface HttpFailure {
  kind: 'unsent' | 'lost';
  cause: string;
  /** The cause in words that never quote the address, for an address that is a secret. */
  briefCause: string;
}

export interface HttpClient {
  /** Sends the request once. A failure is returned, not thrown. */
  send(request: HttpRequest): Promise<HttpAnswer | HttpFailure>;
  /** Ends the requests in flight. */
  close(): Promise<void>;
}

export const textOf = ({ body }: HttpAnswer): string => new TextDecoder().decode(body);

/** A client for the server at `url`. A user and password in the URL are sent as basic authorization. */
export function createHttpClient(url: URL, options: HttpOptions): HttpClient {
  const dispatcher = dispatcherFor(url, options);
  return {
    send: (request) => exchange(dispatcher, url, request, options),
    close: () => dispatcher.destroy(),
  };
}

function dispatcherFor({ protocol }: URL, options: HttpOptions): Dispatcher {
  // undici's timeouts limit each silence, not the whole exchange, and would cut a slow LLM off at 300 s.
  const limits = { maxResponseSize: options.maxReplyMib * 2 ** 20, headersTimeout: 0, bodyTimeout: 0 };
  const isTls = protocol === 'https:';
  const connect = isTls && options.pinnedKeys ? connectByPinnedKey(options.pinnedKeys) : undefined;
  const agent = isTls && options.usesProxy ? new EnvHttpProxyAgent(limits) : new Agent({ ...limits, connect });
  return options.followsRedirects ? agent.compose(interceptors.redirect({ maxRedirections: 20 })) : agent;
}

function loginOf({ username, password }: URL): Record<string, string> {
  if (username === '' && password === '') return {};
  return { authorization: `Basic ${Buffer.from(decoded(`${username}:${password}`)).toString('base64')}` };
}

/** Uses undici's handler interface, the only one that tells whether a failed request had a connection. */
function exchange(
  dispatcher: Dispatcher,
  url: URL,
  { method, path = url.pathname + url.search, headers, body, signal, ignoresBody, isStale }: HttpRequest,
  { timeoutMs, maxReplyMib }: HttpOptions,
): Promise<HttpAnswer | HttpFailure> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let head: Pick<HttpAnswer, 'status' | 'headers'> = { status: 0, headers: {} };
    let started: Dispatcher.DispatchController | null = null;
    let isOver = false;

    const deadline =
      timeoutMs === null ? undefined : setTimeout(fail, timeoutMs, `no answer in ${formatDuration(timeoutMs / 1000)}`);
    const cancel = (): void => fail('the request was cancelled');
    const hangUp = (): void => started?.abort(new errors.RequestAbortedError());
    function end(outcome: HttpAnswer | HttpFailure): void {
      isOver = true;
      clearTimeout(deadline);
      signal?.removeEventListener('abort', cancel);
      resolve(outcome);
    }
    function fail(cause: string, briefCause = cause): void {
      if (isOver) return;
      end({ kind: started === null ? 'unsent' : 'lost', cause, briefCause });
      hangUp();
    }
    const answer = (): void => end({ kind: 'answer', ...head, body: Buffer.concat(chunks) });

    if (signal?.aborted) return cancel();
    signal?.addEventListener('abort', cancel);
    dispatcher.dispatch(
      {
        origin: url.origin,
        path,
        method,
        headers: { 'user-agent': 'drover', ...loginOf(url), ...headers },
        body,
        idempotent: false,
        // A connection for each request: a kept one that had gone stale would turn `unsent` into `lost`.
        reset: true,
      },
      {
        // Called on an open connection, before the first byte is written. One that opens too late must stay silent.
        onRequestStart(controller) {
          if (isStale?.()) fail('the request had waited too long to be sent');
          started = controller;
          if (isOver) hangUp();
        },
        onResponseStart(_, status, replyHeaders) {
          head = { status, headers: replyHeaders };
          if (!ignoresBody || status < 200) return;
          answer();
          hangUp();
        },
        onResponseData: (_, chunk) => void chunks.push(chunk),
        onResponseEnd: answer,
        onResponseError(_, error: NodeJS.ErrnoException) {
          if (error instanceof errors.ResponseExceededMaxSizeError) fail(`the reply is over ${maxReplyMib} MiB`);
          else fail(messageOf(error), error.code ?? 'the request failed');
        },
      },
    );
  });
}
