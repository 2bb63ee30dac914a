import type { FastifyRequest } from 'fastify';
import type { Context } from '../../operations/context.js';
import { findTokenOwner, identify, type ReportingInstance } from '../../operations/instance/node-auth.js';
import { bearerToken, rateWindowSeconds, type Server, tooManyRequests } from '../server.js';

const requestsPerToken = 500;
const bearers = new WeakMap<FastifyRequest, ReportingInstance | null>();

/** Refuses a wrong or a too eager token before the body is read. */
export function requireNodeToken(server: Server, ctx: Context): void {
  const countRequest = server.createRateLimit({
    max: requestsPerToken,
    timeWindow: rateWindowSeconds * 1000,
    keyGenerator: (request) => bearerToken(request) ?? '',
  });
  server.addHook('onRequest', async (request) => {
    if (request.is404) return;
    const token = bearerToken(request);
    const use = token === null ? null : await countRequest(request);
    if (use?.isAllowed === false && use.isExceeded) throw tooManyRequests(requestsPerToken);
    bearers.set(request, await findTokenOwner(ctx, token));
  });
}

export const tokenOwner = (request: FastifyRequest): ReportingInstance | null => bearers.get(request) ?? null;

/** The live instance that is calling. `name` is the uuid or label that the request gives, if it gives one. */
export function identifyCaller(ctx: Context, request: FastifyRequest, name?: string): Promise<ReportingInstance> {
  return identify(ctx, tokenOwner(request), name);
}
