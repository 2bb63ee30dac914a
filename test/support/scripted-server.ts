import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface SeenRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  atMs: number;
}

/** A body that is a string is sent as it is, and any other as JSON. A function takes over the response. */
export type Scripted =
  | { status?: number; headers?: Record<string, string>; body: unknown }
  | ((response: ServerResponse, request: SeenRequest) => void);

export interface ScriptedServer {
  origin: string;
  requests: SeenRequest[];
  close(): Promise<void>;
}

/** A loopback server for one test. It gives these replies in turn, and then repeats the last. */
export async function scriptedServer(...script: Scripted[]): Promise<ScriptedServer> {
  const requests: SeenRequest[] = [];
  const server = createServer(async (request, response) => {
    const atMs = performance.now();
    const body = JSON.parse((await text(request)) || '{}');
    const url = new URL(request.url ?? '/', 'http://127.0.0.1');
    const seen = { method: request.method ?? '', url, headers: request.headers, body, atMs };
    const reply = script[Math.min(requests.push(seen), script.length) - 1] ?? { status: 500, body: '' };
    if (typeof reply === 'function') return reply(response, seen);
    response.writeHead(reply.status ?? 200, reply.headers);
    response.end(typeof reply.body === 'string' ? reply.body : JSON.stringify(reply.body));
  });
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  const close = (): Promise<void> =>
    new Promise((closed) => {
      server.close(() => closed());
      server.closeAllConnections();
    });
  onTestFinished(close);
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}
