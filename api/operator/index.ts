import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import swagger from '@fastify/swagger';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import type { Context } from '../../operations/context.js';
import { createServer, type Server } from '../server.js';
import { type Access, guardAccess, looks } from './access.js';
import { agentRoutes } from './agent.js';
import { configRoutes } from './config.js';
import { fleetRoutes } from './fleet.js';
import { healthRoutes } from './health.js';
import { instanceRoutes } from './instances.js';
import { marketRoutes } from './market.js';
import { metricsRoutes } from './metrics.js';
import { movingOverRoutes } from './moving-over.js';
import { pageDataRoutes } from './page-data.js';
import { rolloutRoutes } from './rollout.js';
import { spendRoutes } from './spend.js';
import { teamRoutes } from './team.js';
import { trialRoutes } from './trial.js';

export interface OperatorServerOptions extends Access {
  version: string;
  /** The built dashboard. */
  uiDir: string;
}

const requestsPerAddress = 5000;

const routes: ((server: Server, ctx: Context) => void)[] = [
  fleetRoutes,
  configRoutes,
  instanceRoutes,
  healthRoutes,
  marketRoutes,
  rolloutRoutes,
  movingOverRoutes,
  spendRoutes,
  agentRoutes,
  metricsRoutes,
  pageDataRoutes,
  teamRoutes,
  trialRoutes,
];

/** The page's files hold no data, so they need no token: the page asks for one. */
function servePage(server: Server, uiDir: string): void {
  if (!existsSync(uiDir)) return;
  const options = { config: { public: true }, schema: { hide: true } };
  server.register(fastifyStatic, { root: uiDir, serve: false });
  server.get('/', options, (_request, reply) => reply.sendFile('index.html'));
  server.get<{ Params: { '*': string } }>('/assets/*', options, (request, reply) =>
    reply.sendFile(request.params['*'], join(uiDir, 'assets'), { immutable: true, maxAge: '365d' }),
  );
}

export async function createOperatorServer(ctx: Context, options: OperatorServerOptions): Promise<Server> {
  const server = await createServer(ctx, requestsPerAddress);
  guardAccess(server, ctx, options);
  await server.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'drover operator API', version: options.version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform(input) {
      const { schema, url } = jsonSchemaTransform(input);
      const { onlyLooks, public: isPublic = false } = input.route.config ?? {};
      const rights = {
        'x-only-looks': typeof onlyLooks === 'object' ? `not ${onlyLooks.unless}` : (onlyLooks ?? isPublic),
      };
      return { schema: { ...schema, ...rights }, url };
    },
  });
  server.get('/openapi.json', { ...looks, schema: { summary: 'This description' } }, async () => server.swagger());
  for (const add of routes) add(server, ctx);
  servePage(server, options.uiDir);
  return server;
}
