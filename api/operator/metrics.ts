import type { Context } from '../../operations/context.js';
import { metricsContentType, metricsText } from '../../operations/views/metrics.js';
import type { Server } from '../server.js';
import { looks } from './access.js';

export function metricsRoutes(server: Server, ctx: Context): void {
  server.get('/metrics', { ...looks, schema: { summary: 'Metrics for Prometheus' } }, async (_request, reply) => {
    const text = await metricsText(ctx);
    return reply.type(metricsContentType).send(text);
  });
}
