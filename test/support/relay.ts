import type { ServerResponse } from 'node:http';
import type { SeenRequest } from './scripted-server.js';

/** Passes a scripted server's request on to a simulator, and its reply back. */
export async function relay(origin: string, { method, url, headers, body }: SeenRequest, response: ServerResponse) {
  const reply = await fetch(origin + url.pathname + url.search, {
    method,
    headers: { authorization: headers.authorization },
    body: headers['content-length'] > '0' ? JSON.stringify(body) : undefined,
  });
  const [type, text] = [reply.headers.get('content-type')?.split(';')[0], await reply.text()];
  response.writeHead(reply.status, type ? { 'content-type': type } : {}).end(text);
  return { status: reply.status, type, text };
}
