import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { assembleRunner, commandScript } from '../../adapters/runner/script.js';
import { type BasicState, ruleOnStep, stages } from '../../domain/instance/lifecycle.js';
import { runnerDir } from '../../workers/package-files.js';

export type Commands = Partial<Record<string, string | null>>;
export type Answer = [status: number, body: object | string];

/** What the runner sends. Which fields it has depends on the path. */
export interface Report {
  rate?: number;
  measured?: boolean;
  step?: string;
  message?: string;
  crashes?: number;
  tasks?: { completed: number; failed: number };
}

export interface NodeOptions {
  /** By step: `params`, `bench` and `run`. */
  commands: Commands;
  /** The market's part of the runner. */
  marketScript: string;
  token: string;
  passMark: number;
  /** Called once `state` has followed the report, and not for a repeated one. */
  onReport?(path: string, report: Report): void;
}

/** A node API for one machine, on loopback, with the real runner and the real lifecycle. */
export class NodeStandIn {
  url = '';
  state: BasicState = 'loading';
  private readonly server = createServer(async (request, reply) => {
    const [status, body] = this.answer(request, await text(request).catch(() => ''));
    reply.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });

  constructor(private readonly options: NodeOptions) {}

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  close(): void {
    this.server.close();
  }

  /** What a machine needs to call it. */
  get variables(): Record<string, string> {
    const { token, passMark } = this.options;
    return { DROVER_NODE_URL: this.url, DROVER_NODE_TOKEN: token, MIN_RATE: String(passMark) };
  }

  protected answer({ url: path = '', headers }: IncomingMessage, sent: string): Answer {
    const { token, marketScript, commands } = this.options;
    if (headers.authorization !== `Bearer ${token}`) return [401, { error: 'Wrong token.' }];
    if (path === '/runner') return [200, assembleRunner(runnerDir, marketScript)];
    if (path.startsWith('/runner/commands/')) {
      const command = commands[path.split('/')[3] ?? ''];
      return command ? [200, commandScript(command)] : [204, ''];
    }
    if (path === '/api/log-push') return [204, ''];
    let report: Report;
    try {
      report = JSON.parse(sent);
    } catch {
      return [400, { error: 'Not JSON.' }];
    }
    return this.report(path, report);
  }

  protected report(path: string, report: Report): Answer {
    const stage = Object.values(stages).find((each) => `/${each.report}` === path);
    const ruling = stage && ruleOnStep(this.state, stage.report);
    if (ruling?.kind === 'skipped') return [409, { error: 'Skipped a step.' }];
    if (stage && ruling?.kind === 'advance') this.state = stage.next;
    if (ruling?.kind !== 'repeated') this.options.onReport?.(path, report);
    if (path === '/heartbeat') return [200, { state: this.state, interval: 1 }];
    const passed = path !== '/bench-done' || !report.measured || Number(report.rate) >= this.options.passMark;
    return [200, { uuid: 'u-1', runner_id: 7, passed }];
  }
}
