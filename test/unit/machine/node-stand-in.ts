import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { assembleRunner, commandScript } from '../../../adapters/runner/script.js';
import { ruleOnStep, type State, type Step } from '../../../domain/instance/lifecycle.js';

export type Commands = Partial<Record<'params' | 'bench' | 'run', string>>;
type Answer = [status: number, body: object | string];

export const nodeToken = 'node-token';

/** A node API for one machine, with the real lifecycle, that can be made to answer as a real one rarely does. */
export class NodeStandIn {
  url = '';
  state: State = 'loading';
  /** Answers every request in its place. */
  override: Answer | null = null;
  overridden = 0;
  heartbeatReply: object = {};
  refusesHardware = false;
  /** A longer push of a log gets 429. */
  longestPush = Number.POSITIVE_INFINITY;
  refusedPushes = 0;
  readonly received: { path: string; body: Record<string, unknown> }[] = [];
  readonly logs: Record<string, string> = {};
  private readonly server = createServer(async (request, reply) => {
    const [status, body] = this.answer(request, await text(request).catch(() => ''));
    reply.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });

  constructor(
    private readonly commands: Commands,
    private readonly marketScript = '',
  ) {}

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  close(): void {
    this.server.close();
  }

  last(path: string): Record<string, unknown> | undefined {
    return this.received.findLast((each) => each.path === path)?.body;
  }

  private answer({ url: path = '', headers }: IncomingMessage, sent: string): Answer {
    if (this.override !== null) {
      this.overridden += 1;
      return this.override;
    }
    if (headers.authorization !== `Bearer ${nodeToken}`) return [401, { error: 'Wrong token.' }];
    if (path === '/runner') return [200, assembleRunner('runner', this.marketScript)];
    if (path.startsWith('/runner/commands/')) {
      const command = this.commands[path.split('/')[3] as keyof Commands];
      return command === undefined ? [204, ''] : [200, commandScript(command)];
    }
    if (path === '/api/log-push') {
      if (sent.length > this.longestPush) {
        this.refusedPushes += 1;
        return [429, { error: 'Too much data.' }];
      }
      const source = String(headers['x-log-source']);
      this.logs[source] = (this.logs[source] ?? '') + sent;
      return [204, ''];
    }
    try {
      return this.report(path, JSON.parse(sent));
    } catch {
      return [400, { error: 'Not JSON.' }];
    }
  }

  private report(path: string, body: Record<string, unknown>): Answer {
    this.received.push({ path, body });
    if (path === '/heartbeat') return [200, { state: this.state, interval: 1, ...this.heartbeatReply }];
    if (path === '/failed') return [200, { ok: true }];
    if (path === '/register' && this.refusesHardware) return [200, { uuid: 'u-1', runner_id: 7, passed: false }];
    const ruling = ruleOnStep(this.state, path.slice(1) as Step);
    if (ruling.kind === 'skipped') return [409, { error: 'Skipped a step.' }];
    if (ruling.kind === 'advance') this.state = ruling.to;
    return [200, { uuid: 'u-1', runner_id: 7, passed: path !== '/bench-done' || Number(body.rate) >= 30 }];
  }
}
