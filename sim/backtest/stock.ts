import type { Offer } from '../../domain/market/offer.js';
import { community, diskDphOf, type GpuType, generatedStock, shortName } from '../runpod/stock.js';

const stateMountGb = 10;

/** As drover's adapter shows it, with the link and reliability that it assumes. */
function offerOf(type: GpuType, count: number, place: string, diskGb: number): Offer {
  const diskDph = diskDphOf(diskGb + stateMountGb);
  return {
    market: 'runpod',
    offer_id: `runpod:${count}x${type.id.replaceAll(' ', '_')}:${place}`,
    machine_id: null,
    gpu_name: shortName(type.id),
    num_gpus: count,
    gpu_ram_gb: type.gpuRamGb,
    cpu_ram_gb: type.ramGb * count,
    cpu_cores: type.cores * count,
    inet_down_mbps: 1000,
    usd_per_gb_down: 0,
    reliability: 0.99,
    dph: (type.dph.SECURE ?? Number.POSITIVE_INFINITY) * count + diskDph,
    disk_dph: diskDph,
  };
}

/** RunPod's Secure cloud at its real prices: each type in each of its places, at the fewest GPUs that pass. */
export function stockOffers(seed: number, diskGb: number, passes: (offer: Offer) => boolean): Offer[] {
  return generatedStock(seed).flatMap((type) =>
    Object.keys(type.gpus)
      .filter((place) => place !== community)
      .flatMap((place) => {
        const sizes = Array.from({ length: type.mostGpus }, (_, index) => offerOf(type, index + 1, place, diskGb));
        return sizes.find(passes) ?? [];
      }),
  );
}
