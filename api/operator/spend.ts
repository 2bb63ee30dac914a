import { z } from 'zod';
import { textUpTo, wholeNumberIn } from '../../domain/schemas/values.js';
import { spendGroupings } from '../../domain/spend/report.js';
import type { Context } from '../../operations/context.js';
import { spendReport } from '../../operations/spend/report.js';
import { flag } from '../schemas.js';
import type { Server } from '../server.js';

const querystring = z.object({
  from: textUpTo(60).optional().describe('The first UTC day or moment, such as 2026-01-31 or 7d'),
  to: textUpTo(60).optional().describe('The last, which is included. By default today'),
  by: z.enum(spendGroupings, { error: `must be one of ${spendGroupings.join(', ')}` }).optional(),
  limit: wholeNumberIn({ min: 1, max: 1_000_000 })
    .optional()
    .describe('Only so many of the dearest instances, hosts and GPUs. By default all'),
  refresh: flag.describe("Read the markets' latest charges first"),
});

const config = {
  onlyLooks: { unless: 'with refresh=true', when: (query: { refresh?: unknown }) => query.refresh === true },
};

export function spendRoutes(server: Server, ctx: Context): void {
  const summary = "What the fleet cost by day, instance, host and GPU, beside the markets' charges";
  server.get('/api/spend', { config, schema: { summary, querystring } }, ({ query }) => spendReport(ctx, query));
}
