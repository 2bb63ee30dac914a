import { createHttpClient, textOf } from '../http/client.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  body?: object;
  isStale?(): boolean;
}

export interface Answer {
  kind: 'answer';
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** `unsent` is certain: no connection was made. After `lost`, the market may have acted on the request. */
export type Exchange = Answer | { kind: 'unsent' | 'lost'; cause: string };

export type Transport = (request: Request) => Promise<Exchange>;

/** Sends each request once and follows no redirect, so the key reaches only `base`. */
export function createTransport(base: URL, apiKey: string, timeoutMs: number): Transport {
  const http = createHttpClient(base, { timeoutMs, maxReplyMib: 8, usesProxy: true });
  return async ({ method, path, body, isStale }) => {
    const reply = await http.send({
      method,
      path: base.pathname.replace(/\/+$/, '') + path,
      headers: {
        authorization: `Bearer ${apiKey}`,
        accept: 'application/json',
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
      isStale,
    });
    if (reply.kind !== 'answer') return { kind: reply.kind, cause: reply.cause };
    return { kind: 'answer', status: reply.status, headers: reply.headers, text: textOf(reply) };
  };
}
