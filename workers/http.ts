import type { AddressInfo } from 'node:net';
import { Server as TlsServer } from 'node:tls';
import { ensureNodeCertificate } from '../adapters/postgres/node-certificate.js';
import { createNodeServer } from '../api/node/index.js';
import { createOperatorServer } from '../api/operator/index.js';
import type { Server } from '../api/server.js';
import type { Context } from '../operations/context.js';
import { checkTlsSwitch } from '../operations/health/node-tls.js';
import type { Closers } from './closers.js';
import { listenError } from './embedded/ports.js';
import { type Environment, isLoopback, type ListenAddress } from './environment.js';
import { readManifest, runnerDir, uiDir } from './package-files.js';

export interface ApiUrls {
  operator: string;
  node: string;
}

async function listen(
  server: Server,
  variable: string,
  { host, port }: ListenAddress,
  closers: Closers,
): Promise<string> {
  closers.add(() => server.close());
  await server.ready();
  await server.listen({ host, port }).catch((error: unknown) => {
    throw listenError(error, variable, `${host}:${port}`);
  });
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  const scheme = server.server instanceof TlsServer ? 'https' : 'http';
  return `${scheme}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${(server.server.address() as AddressInfo).port}`;
}

/** Opens the node port, then the operator port. */
export async function serveApi(ctx: Context, environment: Environment, closers: Closers): Promise<ApiUrls> {
  const { token, userHeader, managerUrl } = environment;
  const hostnames = isLoopback(environment.listen.host) ? [new URL(managerUrl).hostname] : null;
  const operator = await createOperatorServer(ctx, {
    token,
    userHeader,
    hostnames,
    uiDir,
    version: readManifest().version,
  });
  await checkTlsSwitch(ctx);
  const certificate = ctx.node.tls === 'self' ? await ensureNodeCertificate(ctx.db) : undefined;
  const node = await createNodeServer(ctx, runnerDir, certificate);
  return {
    node: await listen(node, 'DROVER_NODE_LISTEN', environment.nodeListen, closers),
    operator: await listen(operator, 'DROVER_LISTEN', environment.listen, closers),
  };
}
