export interface Settings {
  target_proofs_hr: number;
  scaling: 'target' | 'demand';
  min_proofs_hr: number;
  scale_down_delay: number;
  min_rate: number;
  max_usd_per_proof: number | null;
  max_dph: number;
  max_usd_per_day: number | null;
  max_instances: number;
  max_launches_per_hour: number;
  max_stops_per_hour: number;
  max_failed_launches: number;
  min_runway: number;
  offer_filter: string;
  image: string | null;
  disk_gb: number;
  params_gb: number;
  env: Record<string, string>;
  params_command: string | null;
  bench_command: string | null;
  run_command: string | null;
  onstart: string | null;
  load_timeout: number;
  params_timeout: number;
  bench_timeout: number;
  start_timeout: number;
  drain_timeout: number;
  heartbeat_timeout: number;
  heartbeat_interval: number;
  download_grace: number;
  slow_share: number;
  slow_window: number;
  fleet_fault_grace: number;
  orphan_timeout: number;
  running_orphan_timeout: number | null;
  max_log_lines: number;
  cordon_settle: number;
  demand_interval: number;
  autonomy: 'auto' | 'approve' | 'observe';
  approval_timeout: number;
  agent_interval: number;
  agent_debounce: number;
  agent_max_steps: number;
  agent_token_budget: number;
  note_lifetime: number;
  llm_patience: number;
  llm_timeout: number;
  llm_max_tokens: number;
  llm_extra_body: Record<string, unknown>;
  monitor_interval: number;
  settle_time: number;
  offline_grace: number;
  destroy_patience: number;
  probation: number;
  probe_delay: number;
  shun_time: number;
  retention: number;
}

export interface SettingDescription {
  key: string;
  group: string;
  kind: 'number' | 'integer' | 'duration' | 'choice' | 'text' | 'script' | 'object';
  default: unknown;
  help: string;
  choices?: readonly string[];
}

export interface ConfigPreview {
  changes: { key: string; from: unknown; to: unknown }[];
  sheds: { uuid: string; label: string; why: string }[];
}
