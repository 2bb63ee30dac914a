import { z } from 'zod';
import { numberIn } from '../../domain/schemas/values.js';
import type { Context } from '../../operations/context.js';
import { admitHardware } from '../../operations/health/hardware.js';
import { instancePassMark } from '../../operations/instance/rent.js';
import { noteClaimedId, submitReport } from '../../operations/instance/reports.js';
import { readSettings } from '../../operations/settings.js';
import { instanceName } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { identifyCaller, identifyReporter } from './caller.js';
import { hardwareReport } from './hardware.js';

const byUuid = z.object({ uuid: instanceName });

export function reportRoutes(server: Server, ctx: Context): void {
  // vast-manager also took a min_rate here. A machine does not get to choose its own pass mark.
  const registration = z.object({ label: instanceName, hardware: hardwareReport(ctx) });
  server.post('/register', { schema: { body: registration } }, async (request) => {
    const { label, hardware } = request.body;
    const caller = await identifyReporter(ctx, request, label);
    await noteClaimedId(ctx, caller, label);
    const identity = { uuid: caller.uuid, runner_id: caller.runner_id };
    if (hardware && !(await admitHardware(ctx, caller, hardware))) return { ...identity, passed: false };
    await submitReport(ctx, caller, { step: 'register' });
    return identity;
  });

  for (const step of ['param-done', 'running', 'drained'] as const) {
    server.post(`/${step}`, { schema: { body: byUuid } }, async (request) => {
      await submitReport(ctx, await identifyReporter(ctx, request, request.body.uuid), { step });
      return ok;
    });
  }

  const benchmark = byUuid.extend({ rate: numberIn({ min: 0, max: 1_000_000_000 }), measured: z.boolean().optional() });
  server.post('/bench-done', { schema: { body: benchmark } }, async (request) => {
    const { uuid, rate, measured = true } = request.body;
    const caller = await identifyReporter(ctx, request, uuid);
    // A machine without a benchmark reports the pass mark of its create, which may have risen since.
    const least = measured ? 0 : instancePassMark(caller, await readSettings(ctx));
    return { ...ok, passed: await submitReport(ctx, caller, { step: 'bench-done', rate: Math.max(rate, least) }) };
  });

  const failure = byUuid
    .partial()
    .extend({ step: z.string().max(40).default('a step'), message: z.string().default('') });
  server.post('/failed', { schema: { body: failure } }, async (request) => {
    const { uuid, step, message } = request.body;
    const caller = await identifyReporter(ctx, request, uuid);
    // The image is the operator's choice. A machine that has registered has shown that its image will do.
    const isImagesFault = step === 'image' && caller.state === 'loading';
    await submitReport(ctx, caller, {
      step: 'failed',
      message: `${step} failed: ${message}`,
      ...(isImagesFault && { blameless: true }),
    });
    return ok;
  });

  server.get('/runner-id', { schema: { querystring: byUuid.partial() } }, async (request) => {
    const { runner_id } = await identifyCaller(ctx, request, request.query.uuid);
    return { runner_id };
  });
}
