import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { askNodeUrl, isNodeApi } from '../../adapters/http/node-url.js';
import { messageOf } from '../../domain/errors.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { listenError } from '../../workers/embedded/ports.js';
import { type Environment, isLoopback } from '../../workers/environment.js';
import { type Finding, failed, failure, ok, warning } from './finding.js';

/**
 * Asks the same question through the public URL and at the listening address, and expects the same answer.
 * While drover is not running, a stand-in with an answer of its own listens in its place.
 */
export async function checkNodeUrl(environment: Environment, settings: Settings): Promise<Finding> {
  const { nodeUrl, nodeListen } = environment;
  if (nodeUrl === null) return failed('DROVER_NODE_URL is not set, so nothing is rented. See docs/reaching-drover.md.');
  const { host, port } = nodeListen;
  const answer = JSON.stringify({ error: randomUUID() });
  const standIn = createServer((_request, response) => response.writeHead(401).end(answer));
  await once(standIn.listen(port, host), 'listening').catch((error) => {
    if (error.code !== 'EADDRINUSE') throw listenError(error, 'DROVER_NODE_LISTEN', `${host}:${port}`);
  });
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  const local = `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
  const fix = `Make it lead to ${local} (DROVER_NODE_LISTEN), through a proxy or tunnel.`;
  try {
    const direct = await askNodeUrl(local).catch(() => '');
    if (!isNodeApi(direct)) return failed(`Another program has ${local}. Change DROVER_NODE_LISTEN.`);
    const pin = settings.env.DROVER_NODE_PIN ?? environment.nodeEnv.DROVER_NODE_PIN;
    if ((await askNodeUrl(nodeUrl, pin)) !== direct)
      return failed(`${nodeUrl} answers, but it is not the node API. ${fix}`);
    return judgeReach(
      new URL(nodeUrl),
      settings.markets.map((name) => environment[name].origin),
    );
  } catch (error) {
    return failure(`Cannot use ${nodeUrl}: ${messageOf(error)}`, fix);
  } finally {
    standIn.close().closeAllConnections();
  }
}

function judgeReach({ origin, hostname, protocol }: URL, marketOrigins: readonly string[]): Finding {
  const works = `${origin} leads to the node API from this machine.`;
  if (marketOrigins.every((each) => isLoopback(new URL(each).hostname))) return ok(works);
  if (isLoopback(hostname) || /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)[\d.]+$/.test(hostname)) {
    return warning(`${works} Rented machines reach it only if their image opens a tunnel: otherwise use a public URL.`);
  }
  return protocol === 'https:' ? ok(works) : warning(`${works} Tokens and logs travel unencrypted: use https.`);
}
