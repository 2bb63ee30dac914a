/** A row of Vast's offer search, in Vast's names and units. Fields that the simulator does not read pass through. */
export interface OfferRow {
  id: number;
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  /** Offers of one host overlap when they share one of these. */
  gpu_ids: number[];
  /** MB for each GPU. */
  gpu_ram: number;
  /** MB, the offer's share. */
  cpu_ram: number;
  cpu_cores_effective: number;
  disk_space: number;
  dph_base: number;
  /** Dollars a GB and month. */
  storage_cost: number;
  inet_down: number;
  inet_down_cost: number;
  reliability2: number;
  [field: string]: unknown;
}

export interface OfferSpec {
  id: number;
  /** Default: a host of its own, with the offer's id. */
  machineId?: number;
  /** Without disk, which is free unless `usdPerGbMonth` is set. */
  dph?: number;
  usdPerGbMonth?: number;
  gpuName?: string;
  numGpus?: number;
  gpuRamGb?: number;
  cpuRamGb?: number;
  cpuCores?: number;
  inetDownMbps?: number;
  usdPerGbDown?: number;
  reliability?: number;
  /** Any of Vast's own fields, which win over the above. */
  fields?: Record<string, unknown>;
}

const hoursPerMonth = 720;

export const diskDphOf = (row: OfferRow, diskGb: number): number => (row.storage_cost * diskGb) / hoursPerMonth;

/** The host's lowest bid, without the disk. */
export const floorOf = (row: OfferRow): number => (typeof row.min_bid === 'number' ? row.min_bid : row.dph_base);

export function pricedFor(row: OfferRow, diskGb: number): OfferRow {
  const diskDph = diskDphOf(row, diskGb);
  const dph = row.dph_base + diskDph;
  return {
    ...row,
    storage_total_cost: diskDph,
    dph_total: dph,
    discounted_dph_total: dph,
    dlperf_per_dphtotal: Number(row.dlperf ?? 0) / Math.max(dph, 0.001),
    search: { gpuCostPerHour: row.dph_base, diskHour: diskDph, totalHour: dph, discountedTotalPerHour: dph },
  };
}

/** An offer that passes the default `offer_filter` unless `spec` says otherwise: one RTX 4090 with 256 GB, at $0.50/h. */
export function offerRow(spec: OfferSpec): OfferRow {
  const { id, machineId = id, dph = 0.5, numGpus = 1, gpuRamGb = 24, cpuCores = 32, reliability = 0.99 } = spec;
  const { usdPerGbDown = 0, inetDownMbps = 2000 } = spec;
  return {
    id,
    ask_contract_id: id,
    bundle_id: id + 1_000_000_000,
    machine_id: machineId,
    host_id: machineId + 100_000,
    gpu_name: spec.gpuName ?? 'RTX 4090',
    gpu_arch: 'nvidia',
    num_gpus: numGpus,
    gpu_ids: Array.from({ length: numGpus }, (_, index) => index),
    gpu_ram: Math.round(gpuRamGb * 1000),
    gpu_total_ram: Math.round(gpuRamGb * 1000) * numGpus,
    gpu_frac: 1,
    gpu_lanes: 16,
    gpu_mem_bw: 880,
    pcie_bw: 24.5,
    compute_cap: 890,
    cuda_max_good: 13,
    driver_version: '580.95.05',
    driver_vers: 580_095_005,
    dlperf: 97 * numGpus,
    cpu_name: 'AMD EPYC 7763 64-Core Processor',
    cpu_arch: 'amd64',
    cpu_ghz: 2.45,
    cpu_ram: Math.round((spec.cpuRamGb ?? 256) * 1000),
    cpu_cores: cpuCores,
    cpu_cores_effective: cpuCores,
    disk_space: 1000,
    disk_bw: 3000,
    direct_port_count: 100,
    inet_down: inetDownMbps,
    inet_up: inetDownMbps / 2,
    inet_down_cost: usdPerGbDown,
    inet_up_cost: usdPerGbDown,
    internet_down_cost_per_tb: usdPerGbDown * 1024,
    internet_up_cost_per_tb: usdPerGbDown * 1024,
    dph_base: dph,
    min_bid: dph * 0.7,
    storage_cost: spec.usdPerGbMonth ?? 0,
    reliability,
    reliability2: reliability,
    score: (97 * numGpus) / Math.max(dph, 0.001),
    duration: 3650 * 86_400,
    geolocation: 'Quebec, CA',
    public_ipaddr: `203.0.113.${1 + (machineId % 254)}`,
    hosting_type: 0,
    verification: 'verified',
    external: null,
    rentable: true,
    rented: false,
    is_bid: false,
    ...spec.fields,
  };
}
