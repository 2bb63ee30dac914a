import { z } from 'zod';
import { marketNames } from '../../domain/market/markets.js';
import { numberIn, textUpTo } from '../../domain/schemas/values.js';
import type { Context } from '../../operations/context.js';
import { reportOn, trialReport } from '../../operations/trial/report.js';
import { quoteTrial, startTrial } from '../../operations/trial/start.js';
import { instanceParams } from '../schemas.js';
import type { Server } from '../server.js';
import { looks } from './access.js';

const quoteBody = z
  .strictObject({ market: z.enum(marketNames, { error: `must be ${marketNames.join(' or ')}` }).optional() })
  .nullish();

const body = z.strictObject({
  offer_id: z.union([z.int().positive(), textUpTo(200)], { error: "must be the quote's offer_id" }),
  max_price_dph: numberIn({ min: 0, max: 1_000_000 }),
});

export function trialRoutes(server: Server, ctx: Context): void {
  server.post(
    '/api/trials/quote',
    { schema: { summary: 'What a trial rental would rent, and may cost', body: quoteBody } },
    ({ body }) => quoteTrial(ctx, body?.market),
  );

  server.post(
    '/api/trials',
    { schema: { summary: 'Take one machine through its life on stand-in commands', body } },
    async ({ acting, body }) => reportOn(ctx, await startTrial(acting, body.offer_id, body.max_price_dph)),
  );

  server.get(
    '/api/trials/:instance',
    { ...looks, schema: { summary: "A trial's checks and its cost so far", params: instanceParams } },
    ({ params }) => trialReport(ctx, params.instance),
  );
}
