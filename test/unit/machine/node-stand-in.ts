import type { IncomingMessage } from 'node:http';
import { type Answer, type Commands, NodeStandIn as PlainNode } from '../../../scripts/try/node-stand-in.js';

export type { Commands };

export const nodeToken = 'node-token';

/** The node API of `drover try`, which here keeps what it gets and can be made to answer as a real one rarely does. */
export class NodeStandIn extends PlainNode {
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

  constructor(commands: Commands, marketScript = '') {
    super({ commands, marketScript, token: nodeToken, passMark: 30 });
  }

  last(path: string): Record<string, unknown> | undefined {
    return this.received.findLast((each) => each.path === path)?.body;
  }

  protected override answer(request: IncomingMessage, sent: string): Answer {
    if (this.override !== null) {
      this.overridden += 1;
      return this.override;
    }
    const answer = super.answer(request, sent);
    if (request.url !== '/api/log-push' || answer[0] !== 204) return answer;
    if (sent.length > this.longestPush) {
      this.refusedPushes += 1;
      return [429, { error: 'Too much data.' }];
    }
    const source = String(request.headers['x-log-source']);
    this.logs[source] = (this.logs[source] ?? '') + sent;
    return answer;
  }

  protected override report(path: string, body: Record<string, unknown>): Answer {
    this.received.push({ path, body });
    if (path === '/register' && this.refusesHardware) return [200, { uuid: 'u-1', runner_id: 7, passed: false }];
    const [status, reply] = super.report(path, body);
    return [status, path === '/heartbeat' ? Object.assign(reply, this.heartbeatReply) : reply];
  }
}
