import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { makeCertificate } from '../../adapters/http/certificate.js';
import { askNodeUrl, isNodeApi } from '../../adapters/http/node-url.js';
import { messageOf } from '../../domain/errors.js';
import { nodePin, pinConflict } from '../../domain/instance/node-pin.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { listenError } from '../../workers/embedded/ports.js';
import { type Environment, isLoopback } from '../../workers/environment.js';
import { type Finding, failed, failure, ok, warning } from './finding.js';

/**
 * Asks the same question through the public URL and at the listening address, and expects the same answer.
 * While drover is not running, a stand-in with an answer and a key of its own listens in its place.
 * `ownPin` is that of the key in the database, if there is one.
 */
export async function checkNodeUrl(environment: Environment, settings: Settings, ownPin?: string): Promise<Finding> {
  const { nodeUrl, nodeListen, nodeTls } = environment;
  if (nodeUrl === null) return failed('DROVER_NODE_URL is not set, so nothing is rented. See docs/reaching-drover.md.');
  const conflict = pinConflict(nodeTls, settings);
  if (conflict) return failure(conflict);
  const { host, port } = nodeListen;
  const answer = JSON.stringify({ error: randomUUID() });
  const refuse: RequestListener = (_request, response) => response.writeHead(401).end(answer);
  const certificate = nodeTls === 'self' ? await makeCertificate() : null;
  const standIn = certificate === null ? createServer(refuse) : createTlsServer(certificate, refuse);
  await once(standIn.listen(port, host), 'listening').catch((error) => {
    if (error.code !== 'EADDRINUSE') throw listenError(error, 'DROVER_NODE_LISTEN', `${host}:${port}`);
  });
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  const local = `${certificate === null ? 'http' : 'https'}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
  const fix = `Make it lead to ${local} (DROVER_NODE_LISTEN), ${wayIn(environment)}.`;
  const localPin = standIn.listening ? certificate?.pin : ownPin;
  try {
    const direct = await askNodeUrl(local, localPin).catch(() => '');
    if (!isNodeApi(direct))
      return failed(
        `Another program has ${local}. Change DROVER_NODE_LISTEN. If it is drover, restart it with the same DROVER_NODE_TLS and database.`,
      );
    const pin = nodeTls === 'self' ? localPin : nodePin(environment.nodeEnv, settings);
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

function wayIn({ nodeTls, nodeListen }: Environment): string {
  if (nodeTls === 'off') return 'through a proxy or tunnel';
  const open = 'through an open port, with no proxy that ends the TLS';
  return isLoopback(nodeListen.host)
    ? `${open}. To listen beyond loopback, set DROVER_NODE_LISTEN=:${nodeListen.port}`
    : open;
}

function judgeReach({ origin, hostname, protocol }: URL, marketOrigins: readonly string[]): Finding {
  const works = `${origin} leads to the node API from this machine.`;
  if (marketOrigins.every((each) => isLoopback(new URL(each).hostname))) return ok(works);
  if (isLoopback(hostname) || /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)[\d.]+$/.test(hostname)) {
    return warning(`${works} Rented machines reach it only if their image opens a tunnel: otherwise use a public URL.`);
  }
  return protocol === 'https:'
    ? ok(works)
    : warning(`${works} Tokens and logs travel unencrypted: use https, with a proxy or DROVER_NODE_TLS=self.`);
}
