import { z } from 'zod';
import { textUpTo, wholeNumberIn } from '../../domain/schemas/values.js';
import type { Context } from '../../operations/context.js';
import { setMatch } from '../../operations/demand/provers.js';
import { checkHealth, workerStatus } from '../../operations/health/check.js';
import { instanceLog } from '../../operations/health/logs.js';
import { instanceParams as params } from '../schemas.js';
import type { Server } from '../server.js';
import { looks } from './access.js';

export function healthRoutes(server: Server, ctx: Context): void {
  server.get(
    '/api/instances/:instance/health',
    { ...looks, schema: { summary: "A machine's heartbeat, download, tasks, symptoms and last log lines", params } },
    (request) => checkHealth(ctx, request.params.instance),
  );

  const prover = textUpTo(300).refine(
    (text) => text !== '',
    'must be an address or a name, or null to clear the match',
  );
  const body = z.strictObject({ prover: prover.nullable() });
  server.post(
    '/api/instances/:instance/match',
    { schema: { summary: 'Say which node of the queue a machine is', params, body } },
    async (request) => {
      await setMatch(request.acting, request.params.instance, request.body.prover);
      return checkHealth(ctx, request.params.instance);
    },
  );

  const querystring = z.object({
    tail: wholeNumberIn({ min: 1, max: 100_000 }).optional(),
    source: textUpTo(100).optional(),
    after: wholeNumberIn({ min: 0, max: Number.MAX_SAFE_INTEGER }).optional(),
  });
  server.get(
    '/api/instance-logs/:instance',
    {
      ...looks,
      schema: { summary: "The end of a machine's log, or what follows the line numbered after", params, querystring },
    },
    (request) => instanceLog(ctx, request.params.instance, request.query),
  );

  server.get(
    '/api/cuzk-status/:instance',
    { ...looks, schema: { summary: "The status that came with a machine's last heartbeat", params } },
    async (request, reply) => reply.type('application/json').send(await workerStatus(ctx, request.params.instance)),
  );
}
