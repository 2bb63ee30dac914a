import { z } from 'zod';
import { durationIn, wholeNumberIn } from '../../domain/schemas/values.js';
import { toReleasedSnapshot } from '../../domain/views/released.js';
import { listAlerts, resolveAlert } from '../../operations/alerts/alerts.js';
import { pause, resume } from '../../operations/budget/pauses.js';
import type { Context } from '../../operations/context.js';
import { currentDemand } from '../../operations/demand/poll.js';
import { ownLog, stopsEnforcement, whatIsDown } from '../../operations/monitor/readiness.js';
import { takeSnapshot } from '../../operations/planner/snapshot.js';
import { overview } from '../../operations/views/overview.js';
import { flag, id, page, reason } from '../schemas.js';
import { ok, type Server } from '../server.js';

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

  server.get('/api/overview', { schema: { summary: 'Capacity, money, pauses and open alerts' } }, () => overview(ctx));

  server.get('/api/demand', { schema: { summary: 'The work that is waiting' } }, () => currentDemand(ctx));

  server.get('/api/agent/snapshot', { schema: { summary: "The planner's input" } }, async () =>
    toReleasedSnapshot(await takeSnapshot(ctx)),
  );

  const pauseBody = z.strictObject({ for: durationIn({ min: 0.1, max: 365 * 86_400 }).optional(), reason });
  server.post(
    '/api/pause',
    { schema: { summary: "Suspend launches, the agent's stops and health kills", body: pauseBody } },
    async ({ body }) => {
      await pause(ctx, { seconds: body.for, reason: body.reason });
      return ok;
    },
  );

  server.post('/api/resume', { schema: { summary: 'End every pause' } }, async () => {
    await resume(ctx);
    return ok;
  });

  server.get(
    '/api/alerts',
    { schema: { summary: 'Alerts, oldest first', querystring: page.extend({ open: flag }) } },
    (request) => listAlerts(ctx, request.query),
  );

  server.post(
    '/api/alerts/:id/dismiss',
    { schema: { summary: 'Close an alert. It is raised again if its cause lasts', params: z.object({ id }) } },
    async ({ params }) => {
      await resolveAlert(ctx, { id: params.id });
      return ok;
    },
  );

  const querystring = z.object({ tail: wholeNumberIn({ min: 1, max: 100_000 }).default(500) });
  server.get('/api/manager-logs', { schema: { summary: "The end of drover's own log", querystring } }, (request) =>
    ownLog(ctx, request.query.tail),
  );
}
