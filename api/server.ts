import type { Socket } from 'node:net';
import rateLimit from '@fastify/rate-limit';
import Fastify, {
  type FastifyBaseLogger,
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  type RawReplyDefaultExpression,
  type RawRequestDefaultExpression,
  type RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type { z } from 'zod';
import { DroverError, messageOf } from '../domain/errors.js';
import { oneLine } from '../domain/format.js';
import type { Context } from '../operations/context.js';
import { explain } from '../operations/monitor/readiness.js';
import { parseJsonBody } from './json-body.js';

/** A route's zod schemas give its validation, its handler's types and its OpenAPI entry. */
export type Server = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export const ok = { ok: true } as const;
export const bodyLimitBytes = 256 * 1024;
export const rateWindowSeconds = 10;
const sendingTimeMs = 30_000;

const statusOf = { invalid: 400, unauthorized: 401, not_found: 404, refused: 409, unavailable: 503 } as const;

export class HttpError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}

export const tooManyRequests = (max: number): HttpError =>
  new HttpError(429, `Too many requests: the limit is ${max} in ${rateWindowSeconds} seconds.`);

export function bearerToken(request: FastifyRequest): string | null {
  return /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1] ?? null;
}

function describeIssues(error: z.ZodError, part: string): string {
  return error.issues
    .slice(0, 5)
    .map(({ path, message }) => {
      const name = path.join('.') || `The ${part}`;
      return oneLine(message.startsWith('must') ? `${name} ${message}.` : `${name}: ${message}`, 400);
    })
    .join('\n');
}

function replyFor(ctx: Context, error: FastifyError, request: FastifyRequest): { status: number; message: string } {
  const explained = explain(error);
  if (explained !== null) return { status: statusOf[explained.kind], message: explained.message };
  if (error.statusCode === 413) {
    return { status: 413, message: `The body is too large: the limit is ${request.routeOptions.bodyLimit} bytes.` };
  }
  if (error.statusCode !== undefined && error.statusCode < 500)
    return { status: error.statusCode, message: error.message };
  ctx.log.error(`${request.method} ${request.routeOptions.url} failed: ${error.stack ?? messageOf(error)}`);
  return { status: 500, message: "drover failed on this request. The cause is in drover's log." };
}

export interface Certificate {
  key: string;
  cert: string;
}

interface ServerOptions {
  hasOwnLimit?(request: FastifyRequest): boolean;
  /** Serves TLS with it. */
  certificate?: Certificate;
}

/** `forceCloseConnections` misses a connection that has not finished its handshake, which would hold up the stop. */
function closeHandshakesToo(server: Server): void {
  const sockets = new Set<Socket>();
  server.server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  server.addHook('preClose', async () => {
    for (const socket of sockets) socket.destroy();
  });
}

/** What the operator port and the node port share: limits, JSON whatever the Content-Type, and `{error}` replies. */
export async function createServer(
  ctx: Context,
  requestsPerWindow: number,
  { hasOwnLimit = () => false, certificate }: ServerOptions = {},
): Promise<Server> {
  // Node gives the whole request the longer of the two times, and by default looks only every 30 seconds.
  const http = { headersTimeout: sendingTimeMs, connectionsCheckingInterval: 500 };
  const https = certificate && {
    ...http,
    key: certificate.key,
    cert: certificate.cert,
    handshakeTimeout: sendingTimeMs,
  };
  const server = Fastify({
    bodyLimit: bodyLimitBytes,
    requestTimeout: sendingTimeMs,
    http,
    ...(https && { https }),
    forceCloseConnections: true,
    frameworkErrors: (error, _request, reply: FastifyReply) =>
      void reply.status(error.statusCode ?? 400).send({ error: ctx.redact(oneLine(error.message, 200)) }),
    routerOptions: { ignoreTrailingSlash: true },
  }).withTypeProvider<ZodTypeProvider>();
  if (https) closeHandshakesToo(server);

  await server.register(rateLimit, {
    global: false,
    max: requestsPerWindow,
    allowList: hasOwnLimit,
    timeWindow: rateWindowSeconds * 1000,
    errorResponseBuilder: () => tooManyRequests(requestsPerWindow),
  });
  server.addHook('onRequest', server.rateLimit());
  server.addHook('onRequest', async (request) => {
    // Scripts send JSON under curl's default type, none or a malformed one.
    if (request.method !== 'GET' && request.method !== 'HEAD') request.raw.headers['content-type'] = 'text/plain';
  });
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('text/plain', { parseAs: 'buffer' }, async (_request: FastifyRequest, body: Buffer) =>
    parseJsonBody(body.toString('utf8')),
  );
  server.setValidatorCompiler<z.ZodType>(({ schema, httpPart = 'request' }) => (data: unknown) => {
    const result = schema.safeParse(data);
    return result.success
      ? { value: result.data }
      : { error: new DroverError('invalid', describeIssues(result.error, httpPart)) };
  });
  server.setErrorHandler((error: FastifyError, request, reply) => {
    const { status, message } = replyFor(ctx, error, request);
    return reply.status(status).send({ error: ctx.redact(message) });
  });
  server.setNotFoundHandler((request, reply) => {
    const url = request.url.split('?')[0] ?? '';
    const allowed = (['GET', 'POST', 'PATCH', 'DELETE'] as const).filter((method) => server.hasRoute({ method, url }));
    if (allowed.length === 0) return reply.status(404).send({ error: `There is no route ${oneLine(url, 100)}.` });
    return reply
      .status(405)
      .header('allow', allowed.join(', '))
      .send({ error: `${url} takes ${allowed.join(' or ')}.` });
  });
  return server;
}
