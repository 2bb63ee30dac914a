import type { Context } from '../../operations/context.js';
import { type Certificate, createServer, type Server } from '../server.js';
import { Admission } from './admission.js';
import { requireNodeToken } from './caller.js';
import { logPushRoute } from './log-push.js';
import { reportRoutes } from './reports.js';
import { runnerRoutes } from './runner.js';

/** High, because a whole fleet may come through one tunnel. Known machines have their quotas, and do not use it up. */
const requestsPerAddress = 20_000;

/** The port that rented machines reach. Their hosts are strangers, so it serves nothing else. */
export async function createNodeServer(ctx: Context, runnerDir: string, certificate?: Certificate): Promise<Server> {
  const admission = new Admission();
  const server = await createServer(ctx, requestsPerAddress, {
    hasOwnLimit: (request) => admission.isFromKnownMachine(request),
    certificate,
  });
  requireNodeToken(server, ctx, admission);
  reportRoutes(server, ctx);
  runnerRoutes(server, ctx, runnerDir);
  server.register(async (scope: Server) => logPushRoute(scope, ctx));
  return server;
}
