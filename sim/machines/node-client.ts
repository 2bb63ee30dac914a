import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TLSSocket } from 'node:tls';
import { Agent, buildConnector, fetch } from 'undici';

const callTimeoutMs = 30_000;
const longestRetryMs = 2000;

/** drover answered, and asking again would not change its mind. */
export class Rejected extends Error {
  constructor(
    readonly status: number,
    path: string,
  ) {
    super(`drover answered ${status} to ${path}`);
  }
}

export function isLoopbackUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return /^https?:$/.test(protocol) && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** As curl with a pin: it trusts that key whoever signed it, and writes nothing to a server that has another. */
function agentPinnedTo(pin: string): Agent {
  const connect = buildConnector({ rejectUnauthorized: false, maxCachedSessions: 0 });
  const isPinned = (socket: TLSSocket): boolean => {
    const key = socket.getPeerX509Certificate()?.publicKey.export({ type: 'spki', format: 'der' }) ?? '';
    return pin.split(';').includes(`sha256//${createHash('sha256').update(key).digest('base64')}`);
  };
  return new Agent({
    connect: (options, done) =>
      connect(options, (error, socket) => {
        if (error !== null) return done(error, null);
        if (options.protocol === 'http:' || isPinned(socket as TLSSocket)) return done(null, socket);
        socket.destroy();
        done(new Error('The key is not the one in DROVER_NODE_PIN.'), null);
      }),
  });
}

/** A machine's side of the node API. */
export class NodeClient {
  private readonly dispatcher: Agent | undefined;

  constructor(
    private readonly url: string,
    private readonly token: string | undefined,
    private readonly signal: AbortSignal,
    pin?: string,
  ) {
    this.dispatcher = pin ? agentPinnedTo(pin) : undefined;
  }

  /** Keeps trying for as long as drover is away. */
  async report<T>(path: string, body: object): Promise<T> {
    for (let waitMs = 100; ; waitMs = Math.min(2 * waitMs, longestRetryMs)) {
      const reply = await this.tryOnce<T>(path, body);
      if (reply !== null) return reply;
      await sleep(waitMs, undefined, { signal: this.signal });
    }
  }

  /** Null while drover is away. */
  async tryOnce<T>(path: string, body: object): Promise<T | null> {
    const text = await this.post(path, JSON.stringify(body), { 'content-type': 'application/json' });
    return text === null ? null : JSON.parse(text || '{}');
  }

  /** Lines that drover does not take are dropped. */
  async pushLog(uuid: string, source: string, lines: string[]): Promise<void> {
    const headers = { 'x-instance-uuid': uuid, 'x-log-source': source };
    await this.post('/api/log-push', `${lines.join('\n')}\n`, headers).catch(() => null);
  }

  private async post(path: string, body: string, headers: Record<string, string>): Promise<string | null> {
    const reply = await fetch(this.url.replace(/\/+$/, '') + path, {
      method: 'POST',
      body,
      dispatcher: this.dispatcher,
      headers: this.token ? { ...headers, authorization: `Bearer ${this.token}` } : headers,
      // A redirect could lead away from loopback.
      redirect: 'manual',
      signal: AbortSignal.timeout(callTimeoutMs),
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch(() => null);
    this.signal.throwIfAborted();
    if (reply === null || reply.status === 429 || reply.status >= 500) return null;
    if (reply.status >= 300) throw new Rejected(reply.status, path);
    return reply.text;
  }
}
