import type { BasicState } from '../instance/lifecycle.js';
import type { MarketFields } from '../market/provider.js';
import type { BadHost } from '../views/replies.js';

// vast-manager's shapes, for the programs that were written against it. What is unknown is 0 or empty.

export interface StatusRow {
  uuid: string;
  label: string;
  /** vast-manager had no `draining`, so a machine that drains is still `running`. A stopped one shows what it has left to do. */
  state: Exclude<BasicState, 'draining'>;
  runner_id: number;
  min_rate: number;
  registered_at: string;
  param_done_at?: string;
  bench_done_at?: string;
  bench_rate?: number;
  killed_at?: string;
  kill_reason?: string;
  draining?: true;
  interrupted?: 'parked' | 'outbid' | 'resuming';
}

/** The dashboard's name for each of Vast's fields that is passed on as it is. */
export const dashboardTexts = {
  driver_version: 'driver_version',
  status_msg: 'status_msg',
  public_ip: 'public_ipaddr',
} as const;

export const dashboardNumbers = {
  host_id: 'host_id',
  gpu_util: 'gpu_util',
  gpu_temp: 'gpu_temp',
  gpu_mem_bw: 'gpu_mem_bw',
  gpu_frac: 'gpu_frac',
  cuda_version: 'cuda_max_good',
  inet_up_mbps: 'inet_up',
  cpu_util: 'cpu_util',
  mem_usage_gb: 'mem_usage',
  mem_limit_gb: 'mem_limit',
  disk_space_gb: 'disk_space',
} as const;

export interface DashboardInstance
  extends StatusRow,
    Record<keyof typeof dashboardTexts, string>,
    Record<keyof typeof dashboardNumbers, number> {
  vast_id: number;
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  geolocation: string;
  ssh_cmd: string;
  dph_total: number;
  price_per_proof: number;
  cpu_ram_mb: number;
  gpu_ram_mb: number;
  inet_down_mbps: number;
  reliability: number;
  /** Unix seconds. */
  start_date: number;
  has_logs: boolean;
  log_lines: number;
}

export interface DashboardSummary {
  total: number;
  running: number;
  benching: number;
  fetching: number;
  loading: number;
  killed: number;
  /** Of every machine that bills. The three below cover those that are running. */
  total_dph: number;
  total_proofs_hour: number;
  avg_price_per_proof: number;
  total_gpus: number;
}

export interface Dashboard {
  instances: DashboardInstance[];
  bad_hosts: BadHost[];
  summary: DashboardSummary;
  updated_at: string;
  vast_cache_age_s: number;
  /** vast-manager has no such field, so it tells the two apart. */
  fleet: string;
}

const offerTexts = ['gpu_name', 'cpu_name', 'geolocation', 'country_code'];
const offerNumbers = `host_id machine_id num_gpus gpu_ram gpu_total_ram cpu_ram gpu_mem_bw gpu_lanes cpu_cores
  cpu_cores_effective cpu_ghz dph_base dph_total disk_space disk_bw inet_down inet_up cuda_max_good reliability2 dlperf
  compute_cap pcie_bw host_run_time`.split(/\s+/);

/** vast-manager gave an offer every one of its fields, also those that Vast had left out. */
export function completeOfferFields(fields: MarketFields): MarketFields {
  const complete = { ...fields };
  for (const name of offerTexts) if (typeof complete[name] !== 'string') complete[name] = '';
  for (const name of offerNumbers) if (typeof complete[name] !== 'number') complete[name] = 0;
  return complete;
}
