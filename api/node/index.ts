import type { Context } from '../../operations/context.js';
import { createServer, type Server } from '../server.js';
import { requireNodeToken } from './caller.js';
import { logPushRoute } from './log-push.js';
import { reportRoutes } from './reports.js';
import { runnerRoutes } from './runner.js';

/** High, because a whole fleet may come through one tunnel. Each token has a lower limit of its own. */
const requestsPerAddress = 20_000;

/** The port that rented machines reach. Their hosts are strangers, so it serves nothing else. */
export async function createNodeServer(ctx: Context, runnerDir: string): Promise<Server> {
  const server = await createServer(ctx, requestsPerAddress);
  requireNodeToken(server, ctx);
  reportRoutes(server, ctx);
  runnerRoutes(server, ctx, runnerDir);
  server.register(async (scope: Server) => logPushRoute(scope, ctx));
  return server;
}
