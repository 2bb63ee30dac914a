import { type FastifyInstance, type FastifyReply, type FastifyRequest, fastify, type HTTPMethods } from 'fastify';
import { messageOf } from '../../domain/errors.js';
import { send } from '../market/serving.js';
import type { VastApi } from './api.js';
import { type Call, type Endpoint, failure, isRecord } from './wire.js';

/** What is served without a key. */
export interface OpenPages {
  gpuNames(): string[];
  logOf(rentalId: number): string[];
  demand(): unknown;
}

type Request = FastifyRequest<{ Params: { id?: string }; Querystring: Call['query'] }>;

const id = ':id(^\\d+$)';
const paths: [HTTPMethods, string, Endpoint][] = [
  ['POST', '/api/v0/bundles/', 'search'],
  ['PUT', `/api/v0/asks/${id}/`, 'create'],
  ['GET', '/api/v1/instances/', 'list'],
  ['GET', '/api/v0/instances/', 'list_v0'],
  ['DELETE', '/api/v0/instances/', 'destroy'],
  ['GET', `/api/v0/instances/${id}/`, 'show'],
  ['DELETE', `/api/v0/instances/${id}/`, 'destroy'],
  ['PUT', `/api/v0/instances/${id}/`, 'manage'],
  ['PUT', `/api/v0/instances/request_logs/${id}/`, 'logs'],
  ['GET', '/api/v0/users/current/', 'user'],
  ['GET', '/api/v0/ssh/', 'ssh_keys'],
  ['GET', '/api/v0/charges/', 'charges'],
];

/** Vast's own CLI or docs spell these without the final slash. The others redirect. */
const slashOptional: Endpoint[] = ['user', 'logs'];

function addVastRoutes(server: FastifyInstance, api: VastApi): void {
  for (const [method, url, endpoint] of paths) {
    const handler = (request: Request, reply: FastifyReply): void => {
      const { params, query, body, headers } = request;
      const key = /^Bearer\s+(\S+)/i.exec(headers.authorization ?? '')?.[1] ?? query.api_key;
      const call = { id: params.id ? Number(params.id) : null, query, body: isRecord(body) ? body : {} };
      send(reply, api.answer(endpoint, key, { ...call, origin: server.listeningOrigin }));
    };
    const redirect = (request: Request, reply: FastifyReply): void => {
      reply.redirect(request.url.replace(/\?|$/, '/$&'), 308);
    };
    server.route({ method, url, handler });
    server.route({ method, url: url.slice(0, -1), handler: slashOptional.includes(endpoint) ? handler : redirect });
  }
}

export function createServer(api: VastApi, pages: OpenPages): FastifyInstance {
  const server = fastify({ forceCloseConnections: true });
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, async (_: FastifyRequest, text: string | Buffer) =>
    text.length === 0 ? {} : JSON.parse(text.toString()),
  );
  // Vast's CLI compares the whole header, so it refuses JSON that names a charset.
  server.addHook('onSend', async (_, reply) => {
    if (String(reply.getHeader('content-type')).startsWith('application/json')) reply.type('application/json');
  });
  server.setErrorHandler((error, _, reply) => {
    const status = error instanceof SyntaxError ? 400 : isRecord(error) ? Number(error.statusCode ?? 500) : 500;
    send(reply, failure(status, status < 500 ? 'invalid_args' : 'server_error', messageOf(error)));
  });
  server.setNotFoundHandler((request, reply) => {
    send(reply, failure(404, 'no_such_route', `The simulator does not serve ${request.method} on this path.`));
  });
  addVastRoutes(server, api);
  server.get('/api/v0/gpu_names/unique/', () => ({ success: true, gpu_names: pages.gpuNames() }));
  server.get(`/instance_logs/${id}`, ({ params, query }: Request) =>
    pages.logOf(Number(params.id)).slice(-Number(query.tail)).join('\n'),
  );
  server.get('/demand', () => pages.demand());
  return server;
}
