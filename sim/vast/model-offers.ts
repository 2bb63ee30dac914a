import type { Offer } from '../../domain/market/offer.js';
import { type Listing, marketModel } from '../model/index.js';
import { type OfferRow, offerRow } from './offer-rows.js';

export function rowOf({ offer, host, gpuDph }: Listing): OfferRow {
  return offerRow({
    id: Number(offer.offer_id),
    machineId: host.machineId,
    dph: gpuDph,
    usdPerGbMonth: host.usdPerGbMonth,
    gpuName: offer.gpu_name,
    numGpus: offer.num_gpus,
    gpuRamGb: offer.gpu_ram_gb,
    cpuRamGb: offer.cpu_ram_gb,
    cpuCores: offer.cpu_cores,
    inetDownMbps: offer.inet_down_mbps,
    usdPerGbDown: offer.usd_per_gb_down,
    reliability: offer.reliability,
    fields: {
      host_id: host.ownerId,
      min_bid: gpuDph * host.bidFloor,
      cpu_name: host.cpuName,
      cpu_cores: host.cores,
      gpu_frac: offer.num_gpus / host.gpuCount,
      disk_space: offer.max_disk_gb,
      inet_up: host.upMbps,
      cuda_max_good: host.cudaVersion,
      verification: host.verified ? 'verified' : 'unverified',
      geolocation: host.location,
    },
  });
}

/** The model's market for `seed`, as Vast would list it. */
export const generatedOffers = (seed: number): OfferRow[] => marketModel(seed).listings(0).map(rowOf);

/** A row as the model reads it. */
export function offerOf(row: OfferRow): Offer {
  return {
    market: 'vast',
    offer_id: row.id,
    machine_id: row.machine_id,
    gpu_name: row.gpu_name,
    num_gpus: row.num_gpus,
    gpu_ram_gb: row.gpu_ram / 1000,
    cpu_ram_gb: row.cpu_ram / 1000,
    cpu_cores: row.cpu_cores_effective,
    inet_down_mbps: row.inet_down,
    usd_per_gb_down: row.inet_down_cost,
    reliability: row.reliability2,
    dph: row.dph_base,
  };
}
