import { z } from 'zod';
import type { Context } from '../../operations/context.js';
import { cancelRollout, currentRollout, startRollout } from '../../operations/rollout/requests.js';
import { instanceName } from '../schemas.js';
import type { Server } from '../server.js';
import { looks } from './access.js';

const replaceBody = z
  .strictObject({
    instance: z.union([instanceName, z.int().transform(String)]).optional(),
    outdated: z.boolean().optional(),
  })
  .refine(
    ({ instance, outdated = false }) => (instance === undefined) === outdated,
    'must be either {"instance":"C.123"} or {"outdated":true}',
  );

export function rolloutRoutes(server: Server, ctx: Context): void {
  server.post(
    '/api/replace',
    { schema: { summary: 'Replace one machine, or every outdated one in turn', body: replaceBody } },
    ({ acting, body: { instance } }) =>
      startRollout(acting, instance === undefined ? { outdated: true } : { instance }),
  );

  server.get('/api/replace', { ...looks, schema: { summary: 'The rollout under way, or the last one, or null' } }, () =>
    currentRollout(ctx),
  );

  server.post('/api/replace/cancel', { schema: { summary: 'End the rollout' } }, ({ acting }) => cancelRollout(acting));
}
