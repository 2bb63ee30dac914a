import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import { type Cloud, cloudOf, community, countryOf, type GpuType, shortName } from '../stock.js';
import { type Call, ok, problem, Refusal, readAs } from '../wire.js';

const list = z.string().transform((text) => text.split(','));

const stockQuery = z.object({
  include: z.literal('AVAILABILITY').optional(),
  product: z.string().optional(),
  count: z.coerce.number().int().min(1).optional(),
  cloud: z.enum(['SECURE', 'COMMUNITY']).optional(),
  countryCodes: list.optional(),
  cudaVersions: list.optional(),
  minCudaVersion: z
    .string()
    .regex(/^\d+(\.\d+)?$/)
    .optional(),
});

export interface Wanted {
  count: number;
  cloud: Cloud;
  minCudaVersion?: string | undefined;
  cudaVersions?: string[] | undefined;
}

/** The places in which a pod of this type could be had now. */
export function placesWithStock(marketState: MarketState, type: GpuType, wanted: Wanted): string[] {
  const { count, cloud, minCudaVersion, cudaVersions } = wanted;
  if (minCudaVersion && cudaVersions) throw new Refusal(problem(400, 'give a least CUDA version or a list, not both'));
  const hasCuda = cudaVersions?.includes(type.cudaVersion) ?? Number(type.cudaVersion) >= Number(minCudaVersion ?? 0);
  if (!hasCuda || count > type.mostGpus) return [];
  return Object.keys(type.gpus).filter(
    (place) => cloudOf(place) === cloud && marketState.freeGpus(type, place) >= count,
  );
}

const levelOf = (pods: number): string => (pods < 1 ? 'NONE' : pods < 3 ? 'LOW' : pods < 8 ? 'MEDIUM' : 'HIGH');

/** The price for a cloud that does not offer a type is filler, and a trap for a client that reads it. */
const fillerDph = 0.01;

function rowOf(type: GpuType): object {
  const { SECURE, COMMUNITY } = type.dph;
  return {
    id: type.id,
    name: shortName(type.id),
    pool: null,
    manufacturer: type.id.startsWith('AMD') ? 'AMD' : 'NVIDIA',
    memory: type.gpuRamGb,
    secure: SECURE !== null,
    community: COMMUNITY !== null,
    price: { secure: SECURE ?? fillerDph, community: COMMUNITY ?? fillerDph },
    maxCount: { secure: type.mostGpus, community: type.mostGpus },
  };
}

function availabilityOf(marketState: MarketState, type: GpuType, query: z.infer<typeof stockQuery>): object {
  const { count = 1, cloud = 'SECURE', countryCodes } = query;
  const places = placesWithStock(marketState, type, { ...query, count, cloud }).filter(
    (place) => countryCodes?.includes(countryOf(place) ?? '') ?? true,
  );
  if (places.length === 0) return { availability: 'NONE' };
  const podsIn = (place: string): number => Math.floor(marketState.freeGpus(type, place) / count);
  return {
    availability: levelOf(places.reduce((sum, place) => sum + podsIn(place), 0)),
    ...(cloud === 'SECURE' && {
      dataCenters: places.map((id) => ({ id, name: id, availability: levelOf(podsIn(id)) })),
    }),
    cudaVersions: [{ version: type.cudaVersion, available: true }],
    ...(!marketState.variants.olderApi && { minRam: type.ramGb * count, minVcpuCount: type.cores * count }),
  };
}

/** All types, or the one that the path names. */
export function showGpuTypes(marketState: MarketState, call: Call): Reply {
  const query = readAs(stockQuery, call.query);
  if (query.include && !query.product) return problem(400, 'include=AVAILABILITY needs a product');
  if (!query.include && Object.keys(query).length > 0) return problem(400, 'these filters need include=AVAILABILITY');
  const gpus = marketState.stock
    .filter(({ id }) => call.id === null || id === call.id)
    .map((type) => ({ ...rowOf(type), ...(query.include && availabilityOf(marketState, type, query)) }));
  if (call.id === null) return ok({ gpus });
  return gpus[0] ? ok(gpus[0]) : problem(404, 'GPU type not found');
}

const regions: Record<string, string> = { EU: 'EUROPE', US: 'NORTH_AMERICA', CA: 'NORTH_AMERICA', AP: 'ASIA' };

export function listDataCenters({ stock }: MarketState): Reply {
  const ids = [...new Set(stock.flatMap(({ gpus }) => Object.keys(gpus)))].filter((place) => place !== community);
  const features = { networkVolumeTypes: [], compliance: [], globalNetwork: false };
  return ok({
    dataCenters: ids.map((id) => ({ id, name: id, region: regions[id.slice(0, 2)] ?? 'UNKNOWN', ...features })),
  });
}
