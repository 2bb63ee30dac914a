import { z } from 'zod';
import { numberIn } from '../../domain/schemas/values.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { Context } from '../../operations/context.js';
import { recordHeartbeat } from '../../operations/health/heartbeat.js';
import { commandFor, runnerScript, runnerSteps } from '../../operations/instance/runner.js';
import { instanceName } from '../schemas.js';
import type { Server } from '../server.js';
import { identifyCaller, identifyReporter, tokenOwner } from './caller.js';
import { gpuQuery } from './hardware.js';

export function runnerRoutes(server: Server, ctx: Context, runnerDir: string): void {
  const scripts = new Map(
    ctx.markets.known.map((each) => [
      each.name,
      runnerScript(runnerDir, `${each.selfDestructScript}\n${each.identityScript}`),
    ]),
  );
  server.get('/runner', async (request) => scripts.get(tokenOwner(request)?.market ?? releasedMarket));

  const params = z.object({ step: z.enum(runnerSteps, { error: `must be one of ${runnerSteps.join(', ')}` }) });
  server.get('/runner/commands/:step', { schema: { params } }, async (request, reply) => {
    const command = commandFor(await identifyCaller(ctx, request), request.params.step);
    return command ?? reply.status(204).send();
  });

  const figure = numberIn({ min: 0, max: Number.MAX_SAFE_INTEGER }).nullish();
  const count = z.int().min(0).max(1e12);
  const body = z.object({
    uuid: instanceName,
    progress_bytes: figure,
    crashes: figure,
    // Counts that make no sense must not cost a machine its heartbeat.
    tasks: z
      .object({ completed: count, failed: count.default(0) })
      .nullish()
      .catch(null),
    gpus: gpuQuery(ctx),
    status: z.unknown().optional(),
  });
  server.post('/heartbeat', { schema: { body } }, async (request) =>
    recordHeartbeat(ctx, await identifyReporter(ctx, request, request.body.uuid), request.body),
  );
}
