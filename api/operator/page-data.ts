import { z } from 'zod';
import { durationIn, textUpTo } from '../../domain/schemas/values.js';
import type { Context } from '../../operations/context.js';
import { ChangeFeed } from '../../operations/views/changes.js';
import { machineReadings } from '../../operations/views/readings.js';
import { fleetSeries, keptSeconds } from '../../operations/views/series.js';
import { instanceParams } from '../schemas.js';
import type { Server } from '../server.js';
import { looks } from './access.js';

const changesSchema = {
  summary: 'A revision for each part of the fleet, as soon as one of them changes',
  querystring: z.object({ after: textUpTo(200).optional().describe('The last cursor. Without one it does not wait') }),
};

const seriesSchema = {
  summary: 'Capacity, goal, demand and spend over time, with launches, kills and setting changes',
  querystring: z.object({ range: durationIn({ min: 60, max: keptSeconds }).default(86_400) }),
};

const readingsSchema = { summary: "Load, temperature and driver of an instance's machine", params: instanceParams };

export function pageDataRoutes(server: Server, ctx: Context): void {
  const feed = new ChangeFeed(ctx);
  server.addHook('preClose', async () => feed.close());
  server.get('/api/changes', { ...looks, schema: changesSchema }, async ({ query, isReadOnly }) => ({
    ...(await feed.next(query.after)),
    ...(isReadOnly && { read_only: true }),
  }));
  server.get('/api/series', { ...looks, schema: seriesSchema }, ({ query }) => fleetSeries(ctx, query.range));
  server.get('/api/instances/:instance/readings', { ...looks, schema: readingsSchema }, ({ params }) =>
    machineReadings(ctx, params.instance),
  );
}
