import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyRequest } from 'fastify';
import type { Context } from '../../operations/context.js';
import { findTokenOwner, identify, type ReportingInstance } from '../../operations/instance/node-auth.js';
import { noteCall } from '../../operations/instance/returns.js';
import { bearerToken, type Server } from '../server.js';
import type { Admission, Ticket } from './admission.js';
import { OverQuota } from './quota.js';

const callers = new WeakMap<FastifyRequest, { ticket: Ticket; owner: ReportingInstance | null }>();

/** Refuses a sender that is over its quota, and then a wrong token, before the body is read. */
export function requireNodeToken(server: Server, ctx: Context, admission: Admission): void {
  server.addHook('onRequest', async (request, reply) => {
    if (request.is404) return;
    const ticket = admission.admit(request, reply);
    callers.set(request, { ticket, owner: await ticket.lookUp(() => findTokenOwner(ctx, bearerToken(request))) });
  });
  server.addHook('onError', async (_request, _reply, error) => {
    if (error instanceof OverQuota && error.holdMs > 0) await sleep(error.holdMs);
  });
  server.addHook('preParsing', async (request, _reply, body) => callers.get(request)?.ticket.metered(body) ?? body);
}

export const tokenOwner = (request: FastifyRequest): ReportingInstance | null => callers.get(request)?.owner ?? null;

export function ticketOf(request: FastifyRequest): Ticket {
  const caller = callers.get(request);
  if (caller === undefined) throw new Error('The request has not been admitted.');
  return caller.ticket;
}

/** The live instance that is calling. `name` is the uuid or label that the request gives, if it gives one. */
export async function identifyCaller(ctx: Context, request: FastifyRequest, name?: string): Promise<ReportingInstance> {
  const owner = tokenOwner(request);
  if (owner !== null) return identify(ctx, owner, name);
  const ticket = ticketOf(request);
  const caller = await ticket.lookUp(() => identify(ctx, null, name));
  ticket.chargeTo(caller.uuid);
  return caller;
}

/** The same for a report or a heartbeat, which show that the machine is up. Logs may be older than its stop. */
export const identifyReporter = async (
  ctx: Context,
  request: FastifyRequest,
  name?: string,
): Promise<ReportingInstance> => noteCall(ctx, await identifyCaller(ctx, request, name));
