import { Agent, type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { messageOf } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  body?: object;
}

export interface Answer {
  kind: 'answer';
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** `unsent` is certain: no connection was made. After `lost`, Vast may have acted on the request. */
export type Exchange = Answer | { kind: 'unsent' | 'lost'; cause: string };

export type Transport = (request: Request) => Promise<Exchange>;

const maxReplyBytes = 8 * 1024 * 1024;

function exchange(dispatcher: Dispatcher, options: Dispatcher.DispatchOptions, timeoutMs: number): Promise<Exchange> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    let head: Pick<Answer, 'status' | 'headers'> = { status: 0, headers: {} };
    let started: Dispatcher.DispatchController | null = null;
    let failure: Error | null = null;

    const deadline = setTimeout(() => fail(new Error(`no answer in ${formatDuration(timeoutMs / 1000)}`)), timeoutMs);
    function fail(error: Error): void {
      if (failure !== null) return;
      failure = error;
      clearTimeout(deadline);
      resolve({ kind: started === null ? 'unsent' : 'lost', cause: messageOf(error) });
      started?.abort(error);
    }

    dispatcher.dispatch(options, {
      // Called on an open connection, before the first byte is written. One that opens too late must stay silent.
      onRequestStart(controller) {
        started = controller;
        if (failure !== null) controller.abort(failure);
      },
      onResponseStart(_, status, headers) {
        head = { status, headers };
      },
      onResponseData(_, chunk) {
        bytes += chunk.length;
        if (bytes > maxReplyBytes) fail(new Error(`the reply is over ${maxReplyBytes / 1024 / 1024} MiB`));
        else chunks.push(chunk);
      },
      onResponseEnd() {
        clearTimeout(deadline);
        resolve({ kind: 'answer', ...head, text: new TextDecoder().decode(Buffer.concat(chunks)) });
      },
      onResponseError: (_, error) => fail(error),
    });
  });
}

/** Sends each request once and follows no redirect, so the key reaches only `base`. */
export function createTransport(base: URL, apiKey: string, timeoutMs: number): Transport {
  // HTTPS_PROXY is honoured only where TLS hides the key from the proxy.
  const dispatcher = base.protocol === 'https:' ? new EnvHttpProxyAgent() : new Agent();
  return ({ method, path, body }) =>
    exchange(
      dispatcher,
      {
        origin: base.origin,
        path: base.pathname.replace(/\/+$/, '') + path,
        method,
        headers: {
          authorization: `Bearer ${apiKey}`,
          accept: 'application/json',
          'user-agent': 'drover',
          ...(body && { 'content-type': 'application/json' }),
        },
        body: body ? JSON.stringify(body) : null,
        idempotent: false,
        // A connection for each request: a kept one that had gone stale would make a create's outcome unknown.
        reset: true,
      },
      timeoutMs,
    );
}
