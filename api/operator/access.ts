import type { FastifyRequest } from 'fastify';
import { oneLine } from '../../domain/format.js';
import type { Context } from '../../operations/context.js';
import { HttpError, type Server } from '../server.js';
import { type Credentials, SignIn } from './sign-in.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Needs no token, and may be opened from a link on another site. */
    public?: boolean;
    /** It changes nothing and spends no quota, so a read-only token may call it. Some inputs may make an exception. */
    onlyLooks?: true | { unless: string; changes?: true; when(input: Record<string, unknown>): boolean };
    /** Only DROVER_TOKEN may call it. */
    managesTokens?: true;
  }
  interface FastifyRequest {
    /** The context in which writes are put down to the caller. */
    acting: Context;
    isReadOnly: boolean;
  }
}

/** A route's options, for one that only looks. */
export const looks = { config: { onlyLooks: true } } as const;

export interface Access extends Credentials {
  /** The names that the port answers to besides loopback's. Null for any: its names are unknown, and it has a token. */
  hostnames: string[] | null;
}

const urlOf = (text: string): URL | null => (URL.canParse(text) ? new URL(text) : null);

/** Stops a page whose own name has been pointed at this machine. */
function isKnownHost(request: FastifyRequest, { hostnames }: Access): boolean {
  const hostname = urlOf(`http://${request.headers.host}`)?.hostname ?? '';
  return hostnames === null || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname) || hostnames.includes(hostname);
}

/** Browsers say where a request comes from. Other clients say nothing, and cannot be made to act by a page. */
function crossSiteProblem({ headers }: FastifyRequest): string | null {
  const refusal = 'drover takes no requests from pages of other sites.';
  const site = headers['sec-fetch-site'];
  if (site !== undefined) return site === 'same-origin' || site === 'none' ? null : refusal;
  if (headers.origin === undefined || urlOf(headers.origin)?.host === headers.host) return null;
  const [origin, host] = [oneLine(headers.origin, 100), oneLine(headers.host ?? '', 100)];
  return `${refusal} This one's Origin is ${origin}, but its Host header is ${host}. A proxy must pass the Host header on with its port: in nginx, proxy_set_header Host $http_host;`;
}

const forbidden = (message: string): HttpError => new HttpError(403, message);

const readOnlyRefusal = (what: string): HttpError => forbidden(`This token is read-only, and ${what}.`);

function refuseReadOnly({ routeOptions, query, params, method }: FastifyRequest): void {
  const { onlyLooks } = routeOptions.config;
  if (onlyLooks === undefined) {
    throw readOnlyRefusal(
      `${method} ${routeOptions.url} ${method === 'GET' ? "spends a market's quota" : 'makes a change'}`,
    );
  }
  if (onlyLooks !== true && onlyLooks.when({ ...(query as object), ...(params as object) })) {
    const does = onlyLooks.changes ? 'makes a change' : "spends a market's quota";
    throw readOnlyRefusal(`${routeOptions.url} ${does} ${onlyLooks.unless}`);
  }
}

export function guardAccess(server: Server, ctx: Context, access: Access): void {
  const signIn = new SignIn(ctx, access);
  server.decorateRequest('acting');
  server.decorateRequest('isReadOnly', false);
  server.addHook('onRequest', async (request, reply) => {
    reply.headers({
      'content-security-policy':
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
    });
    if (!isKnownHost(request, access)) {
      throw forbidden(
        `The Host header, ${oneLine(request.headers.host ?? '', 100)}, is not one of drover's. Behind a proxy, name its address in VAST_MANAGER_URL.`,
      );
    }
    const { config } = request.routeOptions;
    if (config.public) return;
    reply.header('cache-control', 'no-store');
    const crossSite = crossSiteProblem(request);
    if (crossSite !== null) throw forbidden(crossSite);

    const caller = await signIn.identify(request, reply);
    request.acting = caller.ctx;
    request.isReadOnly = caller.rights === 'look';
    if (config.managesTokens && caller.rights !== 'all') {
      if (access.token !== null) throw forbidden('Only DROVER_TOKEN manages tokens.');
      throw new HttpError(409, 'Named tokens need DROVER_TOKEN to be set: without it, drover asks nobody for a token.');
    }
    if (request.isReadOnly && config.onlyLooks === undefined && !request.is404) refuseReadOnly(request);
  });
  // An exception is judged by the input as the route will read it.
  server.addHook('preHandler', async (request) => {
    if (request.isReadOnly && !request.is404) refuseReadOnly(request);
  });
}
