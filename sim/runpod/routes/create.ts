import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import { diskDphOf } from '../stock.js';
import { type Call, noCapacity, noCredit, ok, problem, readAs } from '../wire.js';
import { placesWithStock } from './catalog.js';
import { podOf } from './pods.js';

const mostDiskGb = 4096;
const version = z.string().regex(/^\d+\.\d+$/);

const gpuFields = {
  id: z.string(),
  count: z.int().min(1).default(1),
  minCudaVersion: version.optional(),
  allowedCudaVersions: z.array(version).optional(),
};

const olderOrder = z.strictObject({
  name: z.string().min(1).max(191),
  image: z.string().min(1),
  cloud: z.enum(['SECURE', 'COMMUNITY']).default('SECURE'),
  dataCenterIds: z.array(z.string()).optional(),
  gpu: z.strictObject(gpuFields),
  disk: z.int().min(1).default(20),
  mounts: z
    .strictObject({ persistent: z.strictObject({ size: z.int().min(10), path: z.string() }).optional() })
    .optional(),
  env: z
    .record(z.string(), z.string())
    .refine((env) => Object.keys(env).length <= 50, 'at most 50 variables')
    .default({}),
  ports: z.array(z.string().regex(/^\d+\/(tcp|http)$/)).default([]),
  args: z.string().optional(),
  registry: z.string().nullable().default(null),
  startSsh: z.boolean().optional(),
  startJupyter: z.boolean().optional(),
  globalNetworking: z.boolean().optional(),
});

const podOrder = olderOrder.extend({
  gpu: z.strictObject({
    ...gpuFields,
    minRamPerGpu: z.int().min(1).optional(),
    minVcpuCountPerGpu: z.int().min(1).optional(),
  }),
  entrypoint: z.array(z.string()).optional(),
  cmd: z.array(z.string()).optional(),
});

export function createPod(marketState: MarketState, { body }: Call): Reply {
  const order: z.infer<typeof podOrder> = readAs(marketState.variants.olderApi ? olderOrder : podOrder, body);
  const { gpu, cloud, dataCenterIds, entrypoint, cmd, registry } = order;
  if (order.args !== undefined && (entrypoint || cmd)) return problem(400, 'give args, or entrypoint and cmd');
  if (registry !== null && !marketState.records.registries.some(({ id }) => id === registry)) {
    return problem(404, 'registry not found');
  }
  const type = marketState.stock.find(({ id }) => id === gpu.id);
  if (type === undefined) return noCapacity;

  const price = type.dph[cloud];
  const place = placesWithStock(marketState, type, { ...gpu, cloud, cudaVersions: gpu.allowedCudaVersions }).find(
    (each) => !dataCenterIds?.length || dataCenterIds.includes(each),
  );
  const isLargeEnough = type.ramGb >= (gpu.minRamPerGpu ?? 0) && type.cores >= (gpu.minVcpuCountPerGpu ?? 0);
  if (price === null || place === undefined || !isLargeEnough || order.disk > mostDiskGb) return noCapacity;

  const mount = order.mounts?.persistent ?? null;
  const dph = price * gpu.count + diskDphOf(order.disk + (mount?.size ?? 0));
  if (marketState.creditUsd() < dph) return noCredit;
  if (marketState.spendDph() + dph > marketState.spendLimitDph) {
    return problem(400, 'This pod would bring the account over its spend limit.');
  }
  const { id, gpuRamGb, ramGb, cores, cudaVersion } = type;
  const rental = marketState.open({
    label: order.name,
    gpu: { id, gpuRamGb, ramGb, cores, cudaVersion },
    count: gpu.count,
    place,
    gpuDph: price * gpu.count,
    diskGb: order.disk,
    mount,
    image: order.image,
    registry,
    env: order.env,
    ports: order.ports,
    args: entrypoint || cmd ? JSON.stringify({ entrypoint, cmd }) : (order.args ?? ''),
    foreign: false,
  });
  return ok(podOf(marketState, rental), 201);
}
