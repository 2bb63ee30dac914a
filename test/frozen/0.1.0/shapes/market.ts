export interface Offer {
  offer_id: number;
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  gpu_ram_gb: number;
  cpu_ram_gb: number;
  cpu_cores: number;
  inet_down_mbps: number;
  usd_per_gb_down: number;
  reliability: number;
  dph: number;
  disk_dph?: number;
  max_disk_gb?: number;
  cpu_name?: string;
  location?: string;
}

export interface Appraisal {
  expected_rate: number;
  basis: 'observed' | 'benchmark' | 'host' | 'similar' | 'prior';
  arrival_chance: number;
  usd_per_proof: number;
  unfit: string | null;
}

export interface HostRate {
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  bench_rate: number;
  cpu_ram_gb?: number;
  measured_at: string;
}

export interface HostPerf {
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  bench_rate: number;
  cpu_ram_mb?: number;
  measured_at: string;
}

export interface HostRecord {
  machine_id: number;
  gpu_name: string;
  rentals: number;
  failures: number;
  last_failure: string | null;
  benchmarks: HostPerf[];
  observed_rate: number | null;
  usd_per_proof: number | null;
  last_rented_at: string | null;
  shunned_until: string | null;
  banned: string | null;
}

export interface BadHost {
  machine_id: string;
  reason: string;
  added_at: string;
}

export interface OfferView {
  id: number;
  offer: Offer;
  appraisal: Appraisal;
  is_bad_host: boolean;
  bad_reason?: string;
  known_perf?: HostPerf;
}

export interface OfferList {
  offers: OfferView[];
  total: number;
  filtered: number;
  filter: string;
  searched_at: string;
}
