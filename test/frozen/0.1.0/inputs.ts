import type { DeployRequest, DroverClient, Page, SettingsPatch } from 'drover';
import type * as Released from './shapes/index.js';

export const everySetting: Released.Settings = {
  target_proofs_hr: 0,
  scaling: 'target',
  min_proofs_hr: 0,
  scale_down_delay: 600,
  min_rate: 30,
  max_usd_per_proof: null,
  max_dph: 10,
  max_usd_per_day: null,
  max_instances: 20,
  max_launches_per_hour: 20,
  max_stops_per_hour: 3,
  max_failed_launches: 5,
  min_runway: 43200,
  offer_filter: 'disk_space>=250 dph<=0.9 gpu_ram>12.5 cpu_ram>=240 cpu_cores>25 inet_down>100 cuda_vers>=13.0',
  image: 'example/prover:1',
  disk_gb: 250,
  params_gb: 144,
  env: { RUST_LOG: 'info' },
  params_command: null,
  bench_command: null,
  run_command: 'prove',
  onstart: null,
  load_timeout: 1800,
  params_timeout: 5400,
  bench_timeout: 2700,
  start_timeout: 900,
  drain_timeout: 900,
  heartbeat_timeout: 600,
  heartbeat_interval: 30,
  download_grace: 1800,
  slow_share: 0.3,
  slow_window: 3600,
  fleet_fault_grace: 3600,
  orphan_timeout: 1800,
  running_orphan_timeout: null,
  max_log_lines: 10000,
  cordon_settle: 35,
  demand_interval: 60,
  autonomy: 'observe',
  approval_timeout: 3600,
  agent_interval: 300,
  agent_debounce: 2,
  agent_max_steps: 12,
  agent_token_budget: 8000,
  note_lifetime: 7776000,
  llm_patience: 600,
  llm_timeout: 300,
  llm_max_tokens: 4096,
  llm_extra_body: { temperature: 0.2 },
  monitor_interval: 20,
  settle_time: 180,
  offline_grace: 300,
  destroy_patience: 300,
  probation: 900,
  probe_delay: 1800,
  shun_time: 21600,
  retention: 7776000,
};

/** Fails to compile if a patch no longer takes one of the settings. */
export const wholePatch: Required<Pick<SettingsPatch, keyof Released.Settings>> = everySetting;
export const typedPatch: SettingsPatch = { load_timeout: '45m', max_dph: '10', max_usd_per_day: null, min_rate: 30 };

export const emptyDeploy: DeployRequest = {};
export const deployOfOffer: DeployRequest = {
  offer_id: 1,
  image: 'example/prover:1',
  env: { RUST_LOG: 'debug' },
  disk: 250,
  min_rate: 40,
};
export const deployOfHost: DeployRequest = { machine_id: 2, hold: '1h' };
export const deployHeldForSeconds: DeployRequest = { offer_id: 3, hold: 3600 };

export const firstPage: Page = {};
export const pageBeforeId: Page = { limit: 10, before: 1000 };
export const pageBeforeUuid = (uuid: string): Page => ({ limit: 10, before: uuid });

export const savedFleet: Parameters<DroverClient['importFleet']>[0]['saved'] = {
  format: 'drover-import/1',
  saved_at: '2026-01-01T00:00:00.000Z',
  instances: [
    {
      uuid: '0f0e0d0c-0b0a-4908-8706-050403020100',
      label: 'C.7',
      state: 'running',
      runner_id: 1,
      vast_id: 7,
      dph_total: 0.5,
      min_rate: 30,
      bench_rate: 100,
      registered_at: '2026-01-01T00:00:00.000Z',
      param_done_at: null,
      bench_done_at: null,
    },
  ],
  bad_hosts: [{ machine_id: '8', reason: 'loud fans', added_at: null }],
  host_perf: [
    { machine_id: 9, gpu_name: 'RTX 5090', num_gpus: 1, bench_rate: 100, cpu_ram_mb: null, measured_at: null },
  ],
};
