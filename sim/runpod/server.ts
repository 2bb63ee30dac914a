import { type FastifyError, type FastifyInstance, type FastifyRequest, fastify, type HTTPMethods } from 'fastify';
import { send } from '../market/serving.js';
import type { RunPodApi } from './api.js';
import { type Call, type Endpoint, noSuchRoute, problem } from './wire.js';

const paths: [HTTPMethods, string, Endpoint][] = [
  ['GET', '/v2/catalog/gpus', 'search'],
  ['GET', '/v2/catalog/gpus/:id', 'search'],
  ['GET', '/v2/catalog/datacenters', 'data_centers'],
  ['POST', '/v2/pods', 'create'],
  ['GET', '/v2/pods', 'list'],
  ['GET', '/v2/pods/:id', 'show'],
  ['PATCH', '/v2/pods/:id', 'update'],
  ['DELETE', '/v2/pods/:id', 'destroy'],
  ['POST', '/v2/pods/:id/action', 'action'],
  ['GET', '/v2/registries', 'list_registries'],
  ['POST', '/v2/registries', 'create_registry'],
  ['DELETE', '/v2/registries/:id', 'delete_registry'],
  ['GET', '/v2/account', 'account'],
  ['GET', '/v2/account/limits', 'limits'],
  ['GET', '/v2/account/ssh-keys', 'ssh_keys'],
  ['GET', '/v2/billing/balance', 'balance'],
  ['GET', '/v2/billing/pods', 'charges'],
];

export function createServer(api: RunPodApi, demand: () => unknown): FastifyInstance {
  const server = fastify({ forceCloseConnections: true, bodyLimit: 102_400 });
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, async (_: FastifyRequest, text: string | Buffer) =>
    text.length === 0 ? {} : JSON.parse(text.toString()),
  );
  server.setErrorHandler((error: FastifyError, _, reply) => {
    send(reply, problem(error instanceof SyntaxError ? 400 : (error.statusCode ?? 500), error.message));
  });
  server.setNotFoundHandler((_, reply) => send(reply, noSuchRoute));
  for (const [method, url, endpoint] of paths) {
    server.route<{ Params: { id?: string }; Querystring: Call['query'] }>({
      method,
      url,
      handler({ params, query, body, headers }, reply) {
        const key = /^Bearer\s+(\S+)/i.exec(headers.authorization ?? '')?.[1];
        send(reply, api.answer(endpoint, key, { id: params.id ?? null, query, body }));
      },
    });
  }
  server.get('/demand', demand);
  return server;
}
