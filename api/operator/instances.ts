import { z } from 'zod';
import { DroverError } from '../../domain/errors.js';
import { holdRequest, holdTime, reason } from '../../domain/schemas/requests.js';
import { diskGbRange, imageName } from '../../domain/schemas/settings/rental.js';
import { durationIn, machineEnv, numberIn, textUpTo, wholeNumberIn } from '../../domain/schemas/values.js';
import { releasedHostId, releasedVastId } from '../../domain/views/released.js';
import type { Deployed } from '../../domain/views/replies.js';
import type { Context } from '../../operations/context.js';
import { killForOperator } from '../../operations/instance/end.js';
import { findInstance } from '../../operations/instance/find.js';
import { hold, release } from '../../operations/instance/holds.js';
import { deploy, longestWaitSeconds } from '../../operations/instance/operator-launch.js';
import { switchForOperator } from '../../operations/instance/parking.js';
import { listInstances, readTimeline, showInstance } from '../../operations/views/instances.js';
import { flag, instanceName, instanceParams, limit, marketId } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

// vast-manager's clients send 0 or "" for what they leave out.
const idOrNothing = wholeNumberIn({ min: 0, max: Number.MAX_SAFE_INTEGER }).nullish();
const amountOrNothing = numberIn({ min: -1_000_000, max: 1_000_000_000 }).nullish();

const price = numberIn({ min: 0, max: 1_000_000 });

const deployBody = z.strictObject({
  offer_id: marketId.optional(),
  machine_id: idOrNothing,
  max_price_dph: price.optional(),
  shown: z.strictObject({ dph: price, usd_per_gb_down: price.optional() }).optional(),
  bid_dph: numberIn({ min: 0.001, max: 1_000_000 }).nullish(),
  key: textUpTo(200)
    .refine((key) => key !== '', 'must not be empty')
    .optional(),
  hold: holdTime.optional(),
  image: imageName.optional(),
  env: machineEnv.optional(),
  disk: amountOrNothing.refine((gb) => gb == null || gb <= 0 || (gb >= diskGbRange.min && gb <= diskGbRange.max), {
    error: `must be a number from ${diskGbRange.min} to ${diskGbRange.max}`,
  }),
  min_rate: amountOrNothing,
  max_usd_per_proof: numberIn({ min: 1e-9, max: 1_000_000 }).optional(),
  wait: durationIn({ min: 0, max: longestWaitSeconds }).optional(),
});

const killBody = z.strictObject({
  uuid: z.string().max(300).nullish(),
  vast_id: idOrNothing,
  drain: z.boolean({ error: 'must be true or false' }).optional(),
  reason,
});

async function instanceToKill(ctx: Context, { uuid, vast_id }: z.infer<typeof killBody>): Promise<string> {
  const name = uuid || vast_id;
  if (!name) throw new DroverError('invalid', 'Give the uuid or the vast_id of the instance to kill.');
  const row = await findInstance(ctx, name);
  if (vast_id && releasedVastId(row) !== vast_id)
    throw new DroverError('invalid', 'uuid and vast_id name different instances.');
  return row.uuid;
}

export function instanceRoutes(server: Server, ctx: Context): void {
  const querystring = z.object({ limit, before: instanceName.optional(), live: flag });
  server.get('/api/instances', { ...looks, schema: { summary: 'Instances, oldest first', querystring } }, (request) =>
    listInstances(ctx, request.query),
  );

  server.get(
    '/api/instances/:instance',
    { ...looks, schema: { summary: 'One instance, by uuid, label or market id', params: instanceParams } },
    (request) => showInstance(ctx, request.params.instance),
  );

  server.get(
    '/api/instances/:instance/events',
    { ...looks, schema: { summary: "An instance's timeline", params: instanceParams } },
    (request) => readTimeline(ctx, request.params.instance),
  );

  server.post(
    '/api/deploy',
    { schema: { summary: 'Rent an offer, within the limits', body: deployBody } },
    async ({ acting, body }): Promise<Deployed> => {
      const row = await deploy(acting, {
        offerId: body.offer_id,
        host: body.machine_id ? releasedHostId(body.machine_id) : undefined,
        maxPriceDph: body.max_price_dph,
        shown: body.shown,
        bidDph: body.bid_dph ?? undefined,
        key: body.key,
        holdSeconds: body.hold,
        waitSeconds: body.wait,
        overrides: {
          ...(body.max_usd_per_proof && { maxUsdPerProof: body.max_usd_per_proof }),
          ...(body.image && { image: body.image }),
          ...(body.env && { env: body.env }),
          ...(body.disk != null && body.disk > 0 && { diskGb: body.disk }),
          ...(body.min_rate != null && body.min_rate > 0 && { minRate: body.min_rate }),
        },
      });
      return { ...ok, uuid: row.uuid, instance_id: releasedVastId(row) };
    },
  );

  server.post(
    '/api/kill',
    { schema: { summary: 'Destroy a machine, at once or after a drain', body: killBody } },
    async ({ acting, body }) => {
      await killForOperator(acting, { ...body, instance: await instanceToKill(ctx, body) });
      return ok;
    },
  );

  for (const [verb, summary] of [
    ['park', 'Drain a machine and stop it, keeping its disk'],
    ['unpark', 'Start a parked machine again, within the limits'],
  ] as const) {
    server.post(
      `/api/instances/:instance/${verb}`,
      { schema: { summary, params: instanceParams, body: z.strictObject({ reason }).nullish() } },
      async ({ acting, params, body }) =>
        showInstance(ctx, (await switchForOperator(acting, verb, params.instance, body?.reason)).uuid),
    );
  }

  server.post(
    '/api/instances/:instance/hold',
    {
      schema: {
        summary: 'Keep a machine for debugging',
        params: instanceParams,
        body: holdRequest,
      },
    },
    async ({ acting, params, body }) => showInstance(ctx, (await hold(acting, params.instance, body.for)).uuid),
  );

  server.post(
    '/api/instances/:instance/release',
    { schema: { summary: 'End a hold', params: instanceParams } },
    async ({ acting, params }) => showInstance(ctx, (await release(acting, params.instance)).uuid),
  );
}
