import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { anonymous, type Channel, mainTokenName } from '../../domain/audit/actor.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { minuteMs } from '../../domain/time.js';
import { actingAs } from '../../operations/audit/record.js';
import { findToken } from '../../operations/audit/tokens.js';
import type { Context } from '../../operations/context.js';
import { bearerToken } from '../server.js';

export interface Credentials {
  /** DROVER_TOKEN. Null lets everybody in. */
  token: string | null;
  /** In lower case: the header in which a trusted proxy names the person. It grants nothing. */
  userHeader: string | null;
}

export interface Caller {
  ctx: Context;
  /** `all` includes managing tokens. */
  rights: 'look' | 'change' | 'all';
}

const loggedRefusalsPerMinute = 10;

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

function channelOf({ headers }: FastifyRequest): Channel {
  if (headers['user-agent']?.startsWith('drover-cli')) return 'cli';
  return headers.origin !== undefined || headers['sec-fetch-site'] !== undefined ? 'dashboard' : 'api';
}

/** Finds out who is calling the operator API. */
export class SignIn {
  private refusals = { sinceMs: 0, count: 0 };

  constructor(
    private readonly ctx: Context,
    private readonly credentials: Credentials,
  ) {}

  async identify(request: FastifyRequest, reply: FastifyReply): Promise<Caller> {
    const as = (by: string, rights: Caller['rights']): Caller => ({
      ctx: actingAs(this.ctx, { by, via: channelOf(request), user: this.userOf(request) }),
      rights,
    });
    const { token: main } = this.credentials;
    if (main === null) return as(anonymous, 'change');
    const token = bearerToken(request) ?? '';
    if (timingSafeEqual(digest(token), digest(main))) return as(mainTokenName, 'all');
    const named = await findToken(this.ctx, token);
    if (named !== null) return as(named.name, named.read_only ? 'look' : 'change');

    this.logRefusal(request, token === '' ? 'no token' : 'a wrong or revoked token');
    reply.header('www-authenticate', 'Bearer');
    throw new DroverError('unauthorized', 'Send DROVER_TOKEN, or a named token, as: Authorization: Bearer <token>');
  }

  private userOf({ headers }: FastifyRequest): string | undefined {
    const { userHeader } = this.credentials;
    const user = userHeader === null ? undefined : headers[userHeader];
    // Node reads a header's bytes as Latin-1, and proxies write UTF-8.
    return typeof user === 'string' ? Buffer.from(user, 'latin1').toString().trim() : undefined;
  }

  /** Anybody who reaches the port can be refused, and must not be able to fill the log. */
  private logRefusal(request: FastifyRequest, why: string): void {
    const nowMs = this.ctx.clock.nowMs();
    if (nowMs - this.refusals.sinceMs >= minuteMs) this.refusals = { sinceMs: nowMs, count: 0 };
    const count = ++this.refusals.count;
    if (count > loggedRefusalsPerMinute) return;
    const user = this.userOf(request);
    const who = user ? `${oneLine(user, 100)} at ${request.ip}` : request.ip;
    const more = count === loggedRefusalsPerMinute ? ' No more are logged in this minute.' : '';
    // The route's pattern, because an address may hold a token by mistake.
    const route = `${request.method} ${request.routeOptions.url ?? 'an unknown route'}`;
    this.ctx.log.warn(`Refused a sign-in from ${who}, with ${why}, for ${route}.${more}`, {
      event: 'sign_in_refused',
      address: request.ip,
    });
  }
}
