import { z } from 'zod';
import { pauseRequest } from '../../domain/schemas/requests.js';
import { wholeNumberIn } from '../../domain/schemas/values.js';
import { toReleasedSnapshot } from '../../domain/views/released.js';
import { dismissAlert, listAlerts } from '../../operations/alerts/alerts.js';
import { pause, resume, storePanic } from '../../operations/budget/pauses.js';
import type { Context } from '../../operations/context.js';
import { showDemand } from '../../operations/demand/outside.js';
import { ownLog, stopsEnforcement, whatIsDown } from '../../operations/monitor/readiness.js';
import { takeSnapshot } from '../../operations/planner/snapshot.js';
import { overview } from '../../operations/views/overview.js';
import { flag, id, page } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

export function fleetRoutes(server: Server, ctx: Context): void {
  server.get(
    '/readyz',
    { config: { public: true }, schema: { summary: '200 once drover can do its job, or 503 naming what is down' } },
    async (_request, reply) => {
      const down = await whatIsDown(ctx);
      if (down.length === 0) return ok;
      const consequence = down.some(stopsEnforcement) ? ' Limits and timeouts may not be enforced.' : '';
      return reply.status(503).send({ error: `Not ready. Down: ${down.join(', ')}.${consequence}`, down });
    },
  );

  server.get('/api/overview', { ...looks, schema: { summary: 'Capacity, money, pauses and open alerts' } }, () =>
    overview(ctx),
  );

  server.get('/api/demand', { ...looks, schema: { summary: 'The work that is waiting' } }, () => showDemand(ctx));

  server.get('/api/agent/snapshot', { schema: { summary: "The planner's input" } }, async () =>
    toReleasedSnapshot(await takeSnapshot(ctx)),
  );

  const pauseBody = pauseRequest.extend({
    panic: z.literal(true).optional().describe('The pause of drover panic, which has no end'),
  });
  server.post(
    '/api/pause',
    { schema: { summary: "Suspend launches, the agent's stops and health kills", body: pauseBody } },
    async ({ acting, body }) => {
      await (body.panic ? storePanic(acting) : pause(acting, { seconds: body.for, reason: body.reason }));
      return ok;
    },
  );

  const seenAt = z.iso.datetime({ offset: true, error: 'must be a time such as 2026-01-31T22:00:00Z' });
  const resumeSchema = {
    summary: 'End every pause',
    querystring: z.object({ seen_at: seenAt.optional().describe('Refuse if a pause has begun since') }),
  };
  server.post('/api/resume', { schema: resumeSchema }, async ({ acting, query }) => {
    const still_paused = await resume(acting, query.seen_at);
    return { ...ok, ...(still_paused !== null && { still_paused }) };
  });

  server.get(
    '/api/alerts',
    { ...looks, schema: { summary: 'Alerts, oldest first', querystring: page.extend({ open: flag }) } },
    (request) => listAlerts(ctx, request.query),
  );

  server.post(
    '/api/alerts/:id/dismiss',
    { schema: { summary: 'Close an alert. It is raised again if its cause lasts', params: z.object({ id }) } },
    async ({ acting, params }) => {
      return { ...ok, dismissed: await dismissAlert(acting, params.id) };
    },
  );

  const querystring = z.object({ tail: wholeNumberIn({ min: 1, max: 100_000 }).default(500) });
  server.get(
    '/api/manager-logs',
    { ...looks, schema: { summary: "The end of drover's own log", querystring } },
    (request) => ownLog(ctx, request.query.tail),
  );
}
