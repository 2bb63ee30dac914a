import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createHttpClient, type HttpOptions, type HttpRequest } from '../../../adapters/http/client.js';
import { scriptedServer } from '../../support/scripted-server.js';

const get = (url: string, options: Partial<HttpOptions> = {}, request: Partial<HttpRequest> = {}) =>
  createHttpClient(new URL(url), { timeoutMs: 20_000, maxReplyMib: 1, ...options }).send({ method: 'GET', ...request });

/** A proxy in HTTPS_PROXY and HTTP_PROXY that never opens a tunnel. Returns the tunnels that were asked for. */
async function silentProxy(): Promise<Duplex[]> {
  const tunnels: Duplex[] = [];
  const proxy = createServer().on('connect', (_, socket) => tunnels.push(socket.on('error', () => {})));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  for (const name of ['https_proxy', 'http_proxy'])
    vi.stubEnv(name, `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  vi.stubEnv('no_proxy', '');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    for (const socket of tunnels) socket.destroy();
    proxy.close();
  });
  return tunnels;
}

describe('outside HTTP', () => {
  it('reads a reply of exactly the limit, and loses one that is a byte longer', async () => {
    const { origin } = await scriptedServer({ body: 'x'.repeat(2 ** 20) }, { body: 'x'.repeat(2 ** 20 + 1) });
    expect(await get(origin)).toMatchObject({ kind: 'answer', status: 200 });
    expect(await get(origin)).toMatchObject({ kind: 'lost', cause: 'the reply is over 1 MiB' });
  });

  it('limits the whole exchange, though the reply keeps trickling in', async () => {
    const { origin } = await scriptedServer((response) => {
      const trickle = setInterval(() => response.write(' '), 10);
      response.on('close', () => clearInterval(trickle));
    });
    expect(await get(origin, { timeoutMs: 1000 })).toMatchObject({ kind: 'lost', cause: 'no answer in 1s' });
  });

  it('sends nothing once it has said unsent, though the connection opens after all', async () => {
    const { origin, requests } = await scriptedServer({ body: 'ok' });
    const cancelling = new AbortController();
    const outcome = get(origin, {}, { signal: cancelling.signal, path: '/cancelled' });
    cancelling.abort();
    expect(await outcome).toMatchObject({ kind: 'unsent' });
    await get(`${origin}/next`);
    expect(requests.map(({ url }) => url.pathname)).toEqual(['/next']);
  });

  it('uses a proxy only where asked and only for https, and says unsent while the proxy stalls', async () => {
    const tunnels = await silentProxy();
    const { origin } = await scriptedServer({ body: 'ok' });
    const secure = origin.replace('http:', 'https:');
    expect(await get(origin, { usesProxy: true })).toMatchObject({ kind: 'answer' });
    expect(await get(secure)).toMatchObject({ kind: 'unsent' });
    expect(tunnels).toHaveLength(0);
    expect(await get(secure, { usesProxy: true, timeoutMs: 300 })).toMatchObject({
      kind: 'unsent',
      cause: 'no answer in 300ms',
    });
    await vi.waitFor(() => expect(tunnels).toHaveLength(1), 10_000);
  });

  it('follows no redirect unless asked', async () => {
    const elsewhere = await scriptedServer({ body: 'ok' });
    const { origin } = await scriptedServer({ status: 307, headers: { location: elsewhere.origin }, body: '' });
    expect(await get(origin)).toMatchObject({ status: 307 });
    expect(elsewhere.requests).toEqual([]);
    expect(await get(origin, { followsRedirects: true })).toMatchObject({ status: 200 });
  });
});
