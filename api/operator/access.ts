import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { DroverError } from '../../domain/errors.js';
import { bearerToken, HttpError, type Server } from '../server.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Needs no token, and may be opened from a link on another site. */
    public?: boolean;
  }
}

export interface Access {
  token: string | null;
  /** The names that the port answers to besides loopback's. Null for any: its names are unknown, and it has a token. */
  hostnames: string[] | null;
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const urlOf = (text: string): URL | null => (URL.canParse(text) ? new URL(text) : null);

/** Stops a page whose own name has been pointed at this machine. */
function isKnownHost(request: FastifyRequest, { hostnames }: Access): boolean {
  const hostname = urlOf(`http://${request.headers.host}`)?.hostname ?? '';
  return hostnames === null || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname) || hostnames.includes(hostname);
}

/** Browsers say where a request comes from. Other clients say nothing, and cannot be made to act by a page. */
function isCrossSite({ headers }: FastifyRequest): boolean {
  const site = headers['sec-fetch-site'];
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  return headers.origin !== undefined && urlOf(headers.origin)?.host !== headers.host;
}

export function guardAccess(server: Server, access: Access): void {
  server.addHook('onRequest', async (request, reply) => {
    reply.headers({
      'content-security-policy':
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
    });
    if (!isKnownHost(request, access)) {
      throw new HttpError(
        403,
        "This Host is not one of drover's. Behind a proxy, name its address in VAST_MANAGER_URL.",
      );
    }
    if (request.routeOptions.config.public) return;
    reply.header('cache-control', 'no-store');
    if (isCrossSite(request)) throw new HttpError(403, 'drover takes no requests from pages of other sites.');
    if (access.token !== null && !timingSafeEqual(digest(bearerToken(request) ?? ''), digest(access.token))) {
      reply.header('www-authenticate', 'Bearer');
      throw new DroverError('unauthorized', 'Send DROVER_TOKEN as: Authorization: Bearer <token>');
    }
  });
}
