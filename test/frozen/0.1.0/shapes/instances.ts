import type { Offer } from './market.js';

export type State = 'loading' | 'registered' | 'params_done' | 'bench_done' | 'running' | 'draining' | 'killed';

export type KillCause =
  'stopped' | 'manual' | 'timeout' | 'bench_failed' | 'disappeared' | 'unhealthy' | 'rent_failed' | 'budget';

export interface Instance {
  uuid: string;
  label: string;
  vast_id: number | null;
  state: State;
  offer: Offer;
  launched_at: string;
  state_since: string;
  running_at: string | null;
  killed_at: string | null;
  destroyed_at: string | null;
  bench_rate: number | null;
  kill_reason: string | null;
  kill_cause: KillCause | null;
  observed_rate?: number | null;
  download_usd?: number;
  held_until?: string | null;
  blameless?: boolean;
  short_stop_at?: string | null;
  replaces?: string | null;
}

export interface InstanceView extends Instance {
  runner_id: number;
  min_rate: number;
  quoted_dph: number;
  launched_by: string;
  launch_reason: string;
  deadline_at: string | null;
  drain_reason: string | null;
  usd_per_proof: number | null;
  cost_usd: number;
  proofs_done: number | null;
  vast_status: string | null;
  ssh_command: string | null;
  image: string | null;
  outdated: boolean;
  workflow_id: string;
  workflow_url: string | null;
}

export interface InstanceEvent {
  id: number;
  uuid: string;
  at: string;
  from_state: State | null;
  to_state: State;
  reason: string;
}

export interface Deployed {
  ok: true;
  uuid: string;
  instance_id: number | null;
}

export interface LogLine {
  src: string;
  text: string;
  ts: number;
}

export interface InstanceLogLine extends LogLine {
  seq: number;
}

export interface InstanceHealth {
  uuid: string;
  label: string;
  state: State;
  verdict: 'healthy' | 'suspect' | 'unhealthy' | 'unknown' | 'ended';
  findings: string[];
  vast_status: string | null;
  heartbeat_age_s: number | null;
  download: { gb: number; of_gb: number; mbps: number | null } | null;
  bench_rate: number | null;
  observed_rate: number | null;
  proofs: { completed: number; failed: number } | null;
  prover: string | null;
  cuzk: CuzkSummary | null;
  recent_logs: InstanceLogLine[];
}

export interface CuzkSummary {
  age_s: number;
  completed: number | null;
  failed: number | null;
  queue_depth: number | null;
  gpus: number;
  gpus_proving: number;
  memory_used_gb: number | null;
  memory_total_gb: number | null;
}

export interface MachineReadings {
  gpu_load_percent: number | null;
  gpu_celsius: number | null;
  gpu_bandwidth_gb_s: number | null;
  driver: string | null;
  cuda: number | null;
  cpu_load_percent: number | null;
  ram_used_gb: number | null;
  disk_gb: number | null;
  inet_up_mbps: number | null;
  address: string | null;
  message: string | null;
}

export interface Named {
  uuid: string;
  label: string;
}

export interface Rollout {
  id: string;
  scope: 'instance' | 'outdated';
  state: 'active' | 'done' | 'halted' | 'cancelled';
  started_at: string;
  ended_at: string | null;
  note: string;
  remaining: Named[];
  replaced: (Named & { by: Named })[];
  skipped: (Named & { why: string })[];
  refusals: number;
}

export interface TakeoverLine {
  label: string;
  outcome: 'adopted' | 'known' | 'left';
  state: State | null;
  uuid: string | null;
  gpus: string | null;
  dph: number | null;
  why: string | null;
}

export interface Takeover {
  dry_run: boolean;
  machines: TakeoverLine[];
  bad_hosts: number;
  host_rates: number;
  refusal: string | null;
  warnings: string[];
}
