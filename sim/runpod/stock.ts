import { Random } from '../model/index.js';

export type Cloud = 'SECURE' | 'COMMUNITY';

/** The place of the Community cloud's hosts, which are in no data centre. */
export const community = 'community';

export const usdPerGbMonth = 0.1;
export const diskDphOf = (gb: number): number => (gb * usdPerGbMonth) / 720;

/** A type of GPU, and its hosts. Amounts and prices are for one GPU. */
export interface GpuType {
  id: string;
  gpuRamGb: number;
  ramGb: number;
  cores: number;
  /** Without disk. Null where that cloud does not offer it. */
  dph: Record<Cloud, number | null>;
  /** The most in one pod. */
  mostGpus: number;
  cudaVersion: string;
  /** The GPUs in each data centre and in `community`, rented or not. */
  gpus: Record<string, number>;
}

export type GpuTypeSpec = Partial<Omit<GpuType, 'dph'>> & { dph?: number | null; communityDph?: number };

/** A type that passes the default `offer_filter` unless `spec` says otherwise: an RTX 4090 with 256 GB, at $0.50/h. */
export function gpuType({ dph = 0.5, communityDph, ...spec }: GpuTypeSpec = {}): GpuType {
  return {
    id: 'NVIDIA GeForce RTX 4090',
    gpuRamGb: 24,
    ramGb: 256,
    cores: 32,
    mostGpus: 8,
    cudaVersion: '13.0',
    gpus: { 'EU-RO-1': 64 },
    ...spec,
    dph: { SECURE: dph, COMMUNITY: communityDph ?? null },
  };
}

export const shortName = (gpuId: string): string => gpuId.replace(/^NVIDIA (GeForce )?/, '');

export const cloudOf = (place: string): Cloud => (place === community ? 'COMMUNITY' : 'SECURE');

export const countryOf = (place: string): string | undefined => /^(?:EUR?-|AP-|OC-)?([A-Z]{2})-/.exec(place)?.[1];

/** RunPod's prices of July 2026, with the memory and cores that usually come with one GPU. */
const types: GpuTypeSpec[] = [
  { id: 'NVIDIA A40', gpuRamGb: 48, ramGb: 48, cores: 9, dph: 0.44 },
  { id: 'NVIDIA RTX A6000', gpuRamGb: 48, ramGb: 50, cores: 8, dph: 0.49, communityDph: 0.33 },
  { id: 'NVIDIA L40', gpuRamGb: 48, ramGb: 125, cores: 9, dph: 0.82, communityDph: 0.69 },
  { id: 'NVIDIA GeForce RTX 3090', gpuRamGb: 24, ramGb: 25, cores: 4, dph: 0.46, communityDph: 0.22 },
  { id: 'NVIDIA GeForce RTX 4090', gpuRamGb: 24, ramGb: 29, cores: 5, dph: 0.69, communityDph: 0.34 },
  { id: 'NVIDIA GeForce RTX 5090', gpuRamGb: 32, ramGb: 46, cores: 6, dph: 0.99, communityDph: 0.69 },
  { id: 'NVIDIA H100 PCIe', gpuRamGb: 80, ramGb: 176, cores: 16, dph: 2.89, communityDph: 1.99 },
  {
    id: 'NVIDIA RTX PRO 6000 Blackwell Workstation Edition',
    gpuRamGb: 96,
    ramGb: 186,
    cores: 12,
    dph: 1.89,
    communityDph: 1.69,
  },
];

const places = ['EU-RO-1', 'EU-SE-1', 'EUR-IS-1', 'CA-MTL-1', 'US-KS-2', 'US-TX-3', 'AP-JP-1', community];

/** Real types, in amounts that follow from `seed`. */
export function generatedStock(seed: number): GpuType[] {
  return types.map((spec) => {
    const random = new Random(seed, 'stock', String(spec.id));
    const stocked = places.filter(() => random.chance(0.4));
    return gpuType({
      ...spec,
      gpus: Object.fromEntries(stocked.map((place) => [place, Math.round(random.between(2, 32))])),
    });
  });
}
