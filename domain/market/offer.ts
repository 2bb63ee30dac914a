/** A machine for rent. Memory and cores are the offer's share of its host. */
export interface Offer {
  offer_id: number;
  /** The host: the physical box, which may appear in several overlapping offers. */
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  /** For each GPU. */
  gpu_ram_gb: number;
  cpu_ram_gb: number;
  cpu_cores: number;
  inet_down_mbps: number;
  usd_per_gb_down: number;
  reliability: number;
  /** Dollars an hour, with `disk_gb` of disk. */
  dph: number;
  /** The part of `dph` that pays for the disk. */
  disk_dph?: number;
  /** The most disk that can be had. */
  max_disk_gb?: number;
  cpu_name?: string;
  location?: string;
}

export function describeGpus(offer: Pick<Offer, 'gpu_name' | 'num_gpus'>): string {
  return `${offer.num_gpus}x ${offer.gpu_name}`;
}
