import type { Offer } from '../../domain/market/offer.js';
import type { GpuModel, MarketLaws } from './laws.js';
import { Random } from './random.js';

/** A physical box, as far as the market shows it. */
export interface Host {
  machineId: number;
  ownerId: number;
  gpu: Pick<GpuModel, 'name' | 'ramGb'>;
  gpuCount: number;
  ramGb: number;
  cores: number;
  cpuName: string;
  diskGb: number;
  dphPerGpu: number;
  /** The lowest bid, as a share of the price. */
  bidFloor: number;
  usdPerGbMonth: number;
  downMbps: number;
  upMbps: number;
  usdPerGbDown: number;
  reliability: number;
  cudaVersion: number;
  verified: boolean;
  /** `Region, CC`. */
  location: string;
}

/** An offer together with what a market's own row says beyond it. */
export interface Listing {
  offer: Offer;
  host: Host;
  /** The price without the disk. */
  gpuDph: number;
}

const cpuNames = ['AMD EPYC 7742 64-Core Processor', 'AMD EPYC 9554 64-Core Processor', 'Xeon Gold 6430'];
const locations = ['Texas, US', 'Quebec, CA', 'Bavaria, DE', 'Norway, NO', 'Poland, PL', 'Taiwan, TW'];
const offerSizes = [1, 2, 4, 8];
const hoursPerMonth = 720;

const rounded = (value: number, digits: number): number => Number(value.toFixed(digits));

export function drawHost(seed: number, index: number, laws: MarketLaws): Host {
  const random = new Random(seed, 'host', index);
  const { name, ramGb, dph } = random.pick(laws.gpus, (gpu) => gpu.share);
  const gpuCount = random.pick([1, 1, 2, 2, 4, 4, 8]);
  const ramPerGpu = random.pick(gpuCount > 2 ? [64, 128, 128, 192, 256] : [128, 192, 256, 256, 384, 512]);
  const downMbps = Math.min(10_000, random.around(laws.medianLinkMbps, 0.9));
  return {
    machineId: 10_001 + index,
    ownerId: 300_000 + Math.floor(random.between(0, laws.hosts)),
    gpu: { name, ramGb },
    gpuCount,
    ramGb: gpuCount * ramPerGpu,
    cores: gpuCount * random.pick(gpuCount > 2 ? [16, 24, 32, 48] : [16, 32, 32, 48, 64, 96]),
    cpuName: random.pick(cpuNames),
    diskGb: gpuCount * Math.round(random.between(260, 1800)),
    // Hosts ask somewhat more for a GPU that comes with more memory.
    dphPerGpu: random.around(dph, laws.priceSpread) * (ramPerGpu / 128) ** 0.15,
    usdPerGbMonth: rounded(Math.min(0.92, random.around(0.18, 0.5)), 3),
    downMbps: rounded(downMbps, 1),
    upMbps: rounded(downMbps * random.between(0.3, 1), 1),
    usdPerGbDown: random.pick(laws.usdPerGbDown),
    reliability: rounded(1 - Math.min(0.12, random.around(0.008, 1.1)), 5),
    cudaVersion: random.pick([12.8, 13, 13, 13, 13.1, 13.1, 13.1, 13.2]),
    verified: random.chance(0.9),
    location: random.pick(locations),
    bidFloor: random.chance(laws.noDiscountShare) ? 1 : Math.min(1, random.around(laws.bidFloor, 0.4)),
  };
}

/** The host's overlapping offers of 1, 2, 4 and 8 GPUs. An offer's id follows from its host and its size. */
export function listingsOf(host: Host, diskGb: number, priceFactor = 1): Listing[] {
  const diskDph = rounded((host.usdPerGbMonth * diskGb) / hoursPerMonth, 5);
  return offerSizes
    .filter((size) => size <= host.gpuCount)
    .map((size) => {
      const share = size / host.gpuCount;
      const gpuDph = rounded(host.dphPerGpu * priceFactor * size, 4);
      const offer: Offer = {
        market: 'vast',
        offer_id: 40_000_000 + host.machineId * 10 + size,
        machine_id: host.machineId,
        gpu_name: host.gpu.name,
        num_gpus: size,
        gpu_ram_gb: host.gpu.ramGb,
        cpu_ram_gb: host.ramGb * share,
        cpu_cores: host.cores * share,
        inet_down_mbps: host.downMbps,
        usd_per_gb_down: host.usdPerGbDown,
        reliability: host.reliability,
        dph: rounded(gpuDph + diskDph, 5),
        disk_dph: diskDph,
        min_bid_dph: rounded(gpuDph * host.bidFloor + diskDph, 5),
        max_disk_gb: host.diskGb * share,
        cpu_name: host.cpuName,
        location: host.location,
      };
      return { offer, host, gpuDph };
    });
}
