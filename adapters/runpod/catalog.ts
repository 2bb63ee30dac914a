import { amountIn, isRow, type Row, textIn } from '../market/rows.js';
import { askRows, type Client } from './client.js';
import { type Cloud, community, plainIdIn } from './names.js';
import type { CudaNeed } from './terms.js';

/** A GPU type that is in stock, for pods of `count` GPUs in one cloud. */
export interface Stock {
  gpuId: string;
  count: number;
  mostGpus: number;
  manufacturer: string;
  gpuRamGb: number;
  /** The least that such a pod gets. Null when RunPod does not say. */
  ramGb: number | null;
  cores: number | null;
  /** For one GPU. */
  dph: number;
  places: { place: string; availability: string }[];
}

export interface StockQuery {
  cloud: Cloud;
  count: number;
  cuda: CudaNeed;
}

const isInStock = (row: Row): boolean => ['LOW', 'MEDIUM', 'HIGH'].includes(textIn(row.availability));

function placesOf(row: Row, cloud: Cloud): Stock['places'] {
  if (cloud === 'COMMUNITY') return [{ place: community, availability: textIn(row.availability) }];
  const centres = Array.isArray(row.dataCenters) ? row.dataCenters.filter(isRow).filter(isInStock) : [];
  return centres.flatMap((centre) => {
    const place = plainIdIn(centre.id);
    return place === null ? [] : [{ place, availability: textIn(centre.availability) }];
  });
}

/** Null for a type that cannot be rented. The price for a cloud that does not offer it is filler. */
function stockOf(row: Row, { cloud, count }: StockQuery): Stock | null {
  const side = cloud.toLowerCase();
  const [dph, mostGpus] = [row.price, row.maxCount].map((sides) => (isRow(sides) ? amountIn(sides[side]) : null));
  const gpuId = textIn(row.id);
  if (gpuId === '' || row[side] !== true || !dph || !mostGpus || mostGpus < count || !isInStock(row)) return null;
  return {
    gpuId,
    count,
    mostGpus,
    manufacturer: textIn(row.manufacturer).toLowerCase(),
    gpuRamGb: amountIn(row.memory) ?? 0,
    ramGb: amountIn(row.minRam),
    cores: amountIn(row.minVcpuCount),
    dph,
    places: placesOf(row, cloud),
  };
}

/** One call: each count and cloud takes its own. */
export async function readStock(client: Client, query: StockQuery, task: string, isUrgent = false): Promise<Stock[]> {
  const { cloud, count, cuda } = query;
  if (cuda && 'among' in cuda && cuda.among.length === 0) return [];
  const parameters = new URLSearchParams({
    include: 'AVAILABILITY',
    product: 'POD',
    count: String(count),
    cloud,
    ...(cuda && ('least' in cuda ? { minCudaVersion: cuda.least } : { cudaVersions: cuda.among.join(',') })),
  });
  const { rows } = await askRows(client, { path: `/v2/catalog/gpus?${parameters}`, task, isUrgent }, 'gpus');
  return rows.filter(isRow).flatMap((row) => stockOf(row, query) ?? []);
}
