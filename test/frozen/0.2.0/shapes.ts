// What drover 0.2.0's clients took and answered, written out from its declarations so that it stays as it was.

export interface Api {
  overview: () => Promise<Overview>;
  demand: () => Promise<DemandView>;
  snapshot: () => Promise<ReleasedSnapshot>;
  ownLog: (tail?: number) => Promise<LogLine[]>;
  changes: (after?: string) => Promise<Changes>;
  series: (range?: string | number) => Promise<Series>;
  config: () => Promise<Settings>;
  configSchema: () => Promise<SettingDescription[]>;
  previewConfig: (body: SettingsPatch) => Promise<ConfigPreview>;
  setConfig: (body: SettingsPatch) => Promise<Settings>;
  changeConfig: (set: SettingsPatch, agreed: Agreement) => Promise<{ settings: Settings; changes: SettingChange[] }>;
  configHistory: (query?: Page) => Promise<ConfigChange[]>;
  undoConfig: (id?: number, options?: { sheds?: string[] }) => Promise<{ ok: true; changes: SettingChange[] }>;
  audit: (query?: Page) => Promise<AuditEntry[]>;
  tokens: () => Promise<TokenView[]>;
  createToken: (
    name: string,
    options?: { read_only?: boolean },
  ) => Promise<{ name: string; read_only: boolean; created_at: string; token: string }>;
  revokeToken: (name: string) => Promise<Ok>;
  instances: (query?: { limit?: number; before?: string | number; live?: boolean }) => Promise<InstanceView[]>;
  instance: (instance: string) => Promise<InstanceView>;
  timeline: (instance: string) => Promise<InstanceEvent[]>;
  readings: (instance: string) => Promise<MachineReadings>;
  deploy: (body: MarketDeployRequest) => Promise<Deployed>;
  kill: (instance: string, options?: { drain?: boolean; reason?: string }) => Promise<Ok>;
  park: (instance: string, reason?: string) => Promise<InstanceView>;
  unpark: (instance: string, reason?: string) => Promise<InstanceView>;
  hold: (instance: string, duration: string | number) => Promise<InstanceView>;
  release: (instance: string) => Promise<InstanceView>;
  quoteTrial: (market?: string) => Promise<TrialQuote>;
  startTrial: (options: TrialQuote) => Promise<TrialReport>;
  trial: (instance: string) => Promise<TrialReport>;
  health: (instance: string) => Promise<InstanceHealth>;
  logs: (instance: string, query?: LogQuery) => Promise<InstanceLogLine[]>;
  cuzkStatus: (instance: string) => Promise<unknown>;
  match: (instance: string, prover: string | null) => Promise<InstanceHealth>;
  replace: (body: { instance: string } | { outdated: true }) => Promise<Rollout>;
  rollout: () => Promise<Rollout | null>;
  cancelRollout: () => Promise<Rollout>;
  importFleet: (body: {
    saved: {
      format: 'drover-import/1';
      saved_at: string | null;
      instances: {
        uuid: string;
        label: string;
        state: 'loading' | 'registered' | 'params_done' | 'bench_done' | 'running' | 'killed';
        runner_id: number | null;
        vast_id: number | null;
        dph_total: number | null;
        min_rate: number | null;
        bench_rate: number | null;
        registered_at: string | null;
        param_done_at: string | null;
        bench_done_at: string | null;
      }[];
      bad_hosts: { machine_id: string; reason: string; added_at: string | null }[];
      host_perf: {
        machine_id: number | null;
        gpu_name: string;
        num_gpus: number | null;
        bench_rate: number | null;
        cpu_ram_mb: number | null;
        measured_at: string | null;
      }[];
    };
    dry_run?: boolean;
  }) => Promise<Takeover>;
  adopt: (body?: { dry_run?: boolean }) => Promise<Takeover>;
  offers: (query?: { filter?: string; stored?: boolean; fresh?: boolean }) => Promise<OfferList>;
  hosts: () => Promise<HostRecord[]>;
  badHosts: () => Promise<BadHost[]>;
  ban: (
    machineId: string | number,
    reason?: string,
  ) => Promise<{
    ok: true;
    was_banned?: boolean;
    machines?: {
      label: string;
      state:
        | 'loading'
        | 'registered'
        | 'params_done'
        | 'bench_done'
        | 'resuming'
        | 'running'
        | 'draining'
        | 'outbid'
        | 'parked'
        | 'killed';
      held: boolean;
    }[];
  }>;
  unban: (machineId: string | number) => Promise<{ ok: true; was_banned?: boolean }>;
  pause: (body?: { for?: string | number; reason?: string }) => Promise<Ok>;
  resume: () => Promise<{ ok: true; still_paused?: string }>;
  resumeSeen: (seen_at: string) => Promise<{ ok: true; still_paused?: string }>;
  alerts: (query?: { limit?: number; before?: string | number; open?: boolean }) => Promise<Alert[]>;
  dismissAlert: (id: number) => Promise<{ ok: true; dismissed?: boolean }>;
  agent: () => Promise<AgentStatus>;
  agentTools: () => Promise<ToolView[]>;
  callTool: (name: string, body?: Record<string, unknown>) => Promise<Record<string, unknown>>;
  agentRuns: (query?: Page) => Promise<AgentRun[]>;
  conversation: (query?: Page) => Promise<ConversationRun[]>;
  notifications: (query?: {
    limit?: number;
    before?: string | number;
    pending?: boolean;
  }) => Promise<AgentNotification[]>;
  runAgent: () => Promise<AgentRun>;
  dryRun: () => Promise<DryRun>;
  say: (text: string, wait?: string | number) => Promise<MessageReceipt>;
  approvals: (query?: {
    limit?: number;
    before?: string | number;
    state?: 'refused' | 'expired' | 'waiting' | 'approved' | 'rejected';
    decided?: boolean;
  }) => Promise<Approval[]>;
  approve: (id: string | number, options?: { sheds?: string[] }) => Promise<ApprovalReceipt>;
  reject: (id: string | number, reason?: string) => Promise<ApprovalReceipt>;
  notes: () => Promise<Note[]>;
  addNote: (text: string, expiresIn?: string | number) => Promise<Note>;
  removeNote: (id: string | number) => Promise<Ok>;
}

export type ScheduledSettings = { target_proofs_hr?: number; min_proofs_hr?: number; scaling?: 'target' | 'demand' };

export type ScheduledChange = { at: string; set: ScheduledSettings };

export type DayEarnings = {
  day: string;
  usd: number;
  proofs: number | null;
  revenue_usd: number | null;
  margin_usd: number | null;
  break_even_usd: number | null;
  uncounted_usd: number;
};

export type StoppedMachine = {
  label: string;
  state: 'outbid' | 'parked';
  dph: number;
  reserved_dph: number;
  deadline_at: string | null;
};

export type LeverFigures = { rentals: number; gained_usd: number; lost_usd: number; saved_usd: number };

export type ReleasedPause = {
  market?: string;
  reason: string;
  since: string;
  until: string | null;
  mayProbe?: boolean;
  kind: 'operator' | 'panic' | 'mass_loss' | 'failed_launches' | 'refused';
  remedy?: string;
  outlasts_resume?: boolean;
};

export type Alert = {
  id: number;
  key: string;
  severity: 'info' | 'warning' | 'critical';
  message: string;
  at: string;
  last_seen_at: string;
  resolved_at: string | null;
  ending?: 'resolved' | 'ended' | 'dismissed' | 'expired' | null;
  outcome?: string | null;
};

export type WorkOverview = {
  waiting: number | null;
  running: number | null;
  stale: boolean;
  completed_last_hour: number | null;
  failed_last_hour: number | null;
  outside_proofs_hr: number | null;
  completed: number | null;
  failed: number | null;
  recent?: { seconds: number; completed: number } | null;
  observed: { machines: number; proofs_hr: number; bench_proofs_hr: number } | null;
};

export type MarketOverview = {
  name: string;
  title: string;
  renting: boolean;
  machines: number;
  dph: number;
  credit_usd: number | null;
  runway_hours: number | null;
  listed_at: string | null;
  stale: boolean;
  offers_problem: string | null;
};

export type Overview = {
  now: string;
  fleet: string;
  demo: boolean;
  llm_model: string | null;
  autonomy: string;
  scaling: string;
  target_proofs_hr: number;
  goal_proofs_hr: number;
  next_change?: ScheduledChange;
  running_proofs_hr: number;
  projected_proofs_hr: number;
  dph: number;
  billed_dph?: number;
  max_dph: number;
  spent_24h_usd: number;
  max_usd_per_day: number | null;
  usd_per_proof: number | null;
  earnings?: { revenue_per_proof: number; today: DayEarnings | null; yesterday: DayEarnings | null };
  credit_usd: number | null;
  runway_hours: number | null;
  instances: {
    loading: number;
    registered: number;
    params_done: number;
    bench_done: number;
    running: number;
    draining: number;
    killed: number;
    resuming?: number;
    outbid?: number;
    parked?: number;
  };
  stopped?: StoppedMachine[];
  held?: { machines: number; dph: number };
  savings?: { bids?: LeverFigures; parking?: LeverFigures };
  pauses: ReleasedPause[];
  missing: string[];
  alerts: Alert[];
  pending_notifications: number;
  work?: WorkOverview;
  suspects?: { label: string; why: string }[];
  images?: { image: string | null; machines: number }[];
  markets?: MarketOverview[];
  vast: { listed_at: string | null; stale: boolean; offers_problem: string | null };
  temporal_ui_url: string | null;
};

export type Peak = { goal_proofs_hr: number; keep_proofs_hr: number };

export type DemandView = {
  arrivals_estimate?: 'used' | 'too_short' | 'uncounted' | 'quiet';
  outside_workers?: { name: string; proofs_hr: number }[];
  source: string | null;
  stale: boolean;
  pending: number;
  running: number;
  arrivals: number[];
  upcoming?: number[];
  saturated?: boolean;
  completed_last_hour?: number;
  failed_last_hour?: number;
  outside_proofs_hr?: number;
  recent_peak?: Peak;
  warnings?: string[];
  read_at?: string;
  error?: string;
};

export type ReleasedOffer = {
  market?: string;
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
  min_bid_dph?: number | null;
  max_disk_gb?: number;
  ends_at?: string | null;
  cpu_name?: string;
  location?: string;
};

export type Interruption = { cause: 'outbid' | 'parked'; at: string; resumed_at: string | null };

export type Suspicion = {
  kind: 'down' | 'silent' | 'gpu_lost' | 'crashing' | 'failing' | 'slow';
  text: string;
  is_working?: boolean;
};

export type ReleasedInstance = {
  state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed';
  market?: string;
  market_id?: string | null;
  vast_id: number | null;
  offer: ReleasedOffer;
  parking?: boolean;
  uuid: string;
  label: string;
  bid_dph?: number | null;
  interruptions?: Interruption[];
  unpark_refused_at?: string | null;
  launched_at: string;
  state_since: string;
  running_at: string | null;
  killed_at: string | null;
  destroyed_at: string | null;
  bench_rate: number | null;
  kill_reason: string | null;
  kill_cause:
    | 'stopped'
    | 'manual'
    | 'timeout'
    | 'bench_failed'
    | 'disappeared'
    | 'unhealthy'
    | 'rent_failed'
    | 'budget'
    | null;
  observed_rate?: number | null;
  download_usd?: number;
  held_until?: string | null;
  blameless?: boolean;
  short_stop_at?: string | null;
  replaces?: string | null;
  symptom?: Suspicion | null;
  unproven?: boolean;
};

export type ReleasedHostRate = {
  bench_rate: number;
  gpu_name: string;
  num_gpus: number;
  cpu_ram_gb?: number;
  measured_at: string;
  machine_id: number;
};

export type Demand = {
  source: string | null;
  stale: boolean;
  pending: number;
  running: number;
  arrivals: number[];
  upcoming?: number[];
  saturated?: boolean;
  completed_last_hour?: number;
  failed_last_hour?: number;
  outside_proofs_hr?: number;
  recent_peak?: Peak;
  warnings?: string[];
  read_at?: string;
  error?: string;
};

export type ScheduleEntry = { cron: string; zone: string; set: ScheduledSettings };

export type Unadopted = { dph: number; instances: number };

export type ReleasedSnapshot = {
  pauses?: ReleasedPause[];
  instances: ReleasedInstance[];
  offers: ReleasedOffer[];
  host_rates?: ReleasedHostRate[];
  demand?: Demand;
  now: string;
  config: {
    autonomy?: 'approve' | 'auto' | 'observe';
    approval_timeout?: number;
    agent_bans_per_day?: number;
    agent_replacements_per_day?: number;
    agent_interval?: number;
    agent_debounce?: number;
    agent_max_steps?: number;
    agent_token_budget?: number;
    note_lifetime?: number;
    llm_patience?: number;
    llm_timeout?: number;
    llm_max_tokens?: number;
    llm_extra_body?: Record<string, unknown>;
    target_proofs_hr?: number;
    scaling?: 'target' | 'demand';
    min_proofs_hr?: number;
    outside_proofs_hr?: number | null;
    shortfall_patience?: number;
    scale_down_delay?: number;
    workload?: 'cuzk' | 'generic';
    expected_rate?: number | null;
    min_rate?: number;
    max_usd_per_proof?: number | null;
    max_dph?: number;
    max_usd_per_day?: number | null;
    max_instances?: number;
    max_bid_instances?: number;
    max_parked?: number;
    max_launches_per_hour?: number;
    max_stops_per_hour?: number;
    max_failed_launches?: number;
    min_runway?: number;
    load_timeout?: number;
    params_timeout?: number;
    bench_timeout?: number;
    start_timeout?: number;
    drain_timeout?: number;
    park_timeout?: number;
    resume_timeout?: number;
    monitor_interval?: number;
    settle_time?: number;
    offline_grace?: number;
    destroy_patience?: number;
    probation?: number;
    probe_delay?: number;
    shun_time?: number;
    retention?: number;
    heartbeat_timeout?: number;
    heartbeat_interval?: number;
    download_grace?: number;
    hardware_check?: 'enforce' | 'warn';
    slow_share?: number;
    slow_window?: number;
    fleet_fault_grace?: number;
    orphan_timeout?: number;
    running_orphan_timeout?: number | null;
    max_log_lines?: number;
    cordon_settle?: number;
    demand_interval?: number;
    markets?: ('runpod' | 'vast')[];
    offer_filter?: string;
    image?: string | null;
    disk_gb?: number;
    params_gb?: number;
    env?: Record<string, string>;
    params_command?: string | null;
    bench_command?: string | null;
    run_command?: string | null;
    onstart?: string | null;
    schedule?: ScheduleEntry[];
    unit?: string;
    revenue_per_proof?: number | null;
  };
  offers_problem?: string;
  spent_24h_usd?: number;
  config_changed_at?: string;
  scheduled_changes?: ScheduledChange[];
  unadopted?: Unadopted;
  reserved?: Unadopted;
  failures_forgiven_at?: string;
  parking_markets?: string[];
};

export type LogLine = { src: string; text: string; ts: number };

export type Changes = {
  now: string;
  cursor: string;
  revisions: {
    instances: string;
    offers: string;
    settings: string;
    status: string;
    agent: string;
    samples: string;
    log: string;
  };
  read_only?: true;
};

export type Sample = {
  at: string;
  goal_proofs_hr: number;
  running_proofs_hr: number;
  projected_proofs_hr: number;
  demand_proofs_hr: number | null;
  dph: number;
  max_dph: number;
};

export type Mark = { at: string; kind: 'launch' | 'kill' | 'setting'; count: number; text: string };

export type Series = {
  from: string;
  to: string;
  gap_s: number;
  samples: Sample[];
  marks: Mark[];
};

export type Settings = {
  autonomy: 'approve' | 'auto' | 'observe';
  approval_timeout: number;
  agent_bans_per_day: number;
  agent_replacements_per_day: number;
  agent_interval: number;
  agent_debounce: number;
  agent_max_steps: number;
  agent_token_budget: number;
  note_lifetime: number;
  llm_patience: number;
  llm_timeout: number;
  llm_max_tokens: number;
  llm_extra_body: Record<string, unknown>;
  target_proofs_hr: number;
  scaling: 'target' | 'demand';
  min_proofs_hr: number;
  outside_proofs_hr: number | null;
  shortfall_patience: number;
  scale_down_delay: number;
  workload: 'cuzk' | 'generic';
  expected_rate: number | null;
  min_rate: number;
  max_usd_per_proof: number | null;
  max_dph: number;
  max_usd_per_day: number | null;
  max_instances: number;
  max_bid_instances: number;
  max_parked: number;
  max_launches_per_hour: number;
  max_stops_per_hour: number;
  max_failed_launches: number;
  min_runway: number;
  load_timeout: number;
  params_timeout: number;
  bench_timeout: number;
  start_timeout: number;
  drain_timeout: number;
  park_timeout: number;
  resume_timeout: number;
  monitor_interval: number;
  settle_time: number;
  offline_grace: number;
  destroy_patience: number;
  probation: number;
  probe_delay: number;
  shun_time: number;
  retention: number;
  heartbeat_timeout: number;
  heartbeat_interval: number;
  download_grace: number;
  hardware_check: 'enforce' | 'warn';
  slow_share: number;
  slow_window: number;
  fleet_fault_grace: number;
  orphan_timeout: number;
  running_orphan_timeout: number | null;
  max_log_lines: number;
  cordon_settle: number;
  demand_interval: number;
  markets: ('runpod' | 'vast')[];
  offer_filter: string;
  image: string | null;
  disk_gb: number;
  params_gb: number;
  env: Record<string, string>;
  params_command: string | null;
  bench_command: string | null;
  run_command: string | null;
  onstart: string | null;
  schedule: ScheduleEntry[];
  unit: string;
  revenue_per_proof: number | null;
};

export type SettingDescription = {
  key:
    | 'autonomy'
    | 'approval_timeout'
    | 'agent_bans_per_day'
    | 'agent_replacements_per_day'
    | 'agent_interval'
    | 'agent_debounce'
    | 'agent_max_steps'
    | 'agent_token_budget'
    | 'note_lifetime'
    | 'llm_patience'
    | 'llm_timeout'
    | 'llm_max_tokens'
    | 'llm_extra_body'
    | 'target_proofs_hr'
    | 'scaling'
    | 'min_proofs_hr'
    | 'outside_proofs_hr'
    | 'shortfall_patience'
    | 'scale_down_delay'
    | 'workload'
    | 'expected_rate'
    | 'min_rate'
    | 'max_usd_per_proof'
    | 'max_dph'
    | 'max_usd_per_day'
    | 'max_instances'
    | 'max_bid_instances'
    | 'max_parked'
    | 'max_launches_per_hour'
    | 'max_stops_per_hour'
    | 'max_failed_launches'
    | 'min_runway'
    | 'load_timeout'
    | 'params_timeout'
    | 'bench_timeout'
    | 'start_timeout'
    | 'drain_timeout'
    | 'park_timeout'
    | 'resume_timeout'
    | 'monitor_interval'
    | 'settle_time'
    | 'offline_grace'
    | 'destroy_patience'
    | 'probation'
    | 'probe_delay'
    | 'shun_time'
    | 'retention'
    | 'heartbeat_timeout'
    | 'heartbeat_interval'
    | 'download_grace'
    | 'hardware_check'
    | 'slow_share'
    | 'slow_window'
    | 'fleet_fault_grace'
    | 'orphan_timeout'
    | 'running_orphan_timeout'
    | 'max_log_lines'
    | 'cordon_settle'
    | 'demand_interval'
    | 'markets'
    | 'offer_filter'
    | 'image'
    | 'disk_gb'
    | 'params_gb'
    | 'env'
    | 'params_command'
    | 'bench_command'
    | 'run_command'
    | 'onstart'
    | 'schedule'
    | 'unit'
    | 'revenue_per_proof';
  group: string;
  kind: 'number' | 'object' | 'integer' | 'duration' | 'choice' | 'text' | 'script';
  default: unknown;
  help: string;
  choices?: readonly string[];
};

export type SettingsPatch = {
  autonomy?: string | null;
  approval_timeout?: string | number | null;
  agent_bans_per_day?: string | number | null;
  agent_replacements_per_day?: string | number | null;
  agent_interval?: string | number | null;
  agent_debounce?: string | number | null;
  agent_max_steps?: string | number | null;
  agent_token_budget?: string | number | null;
  note_lifetime?: string | number | null;
  llm_patience?: string | number | null;
  llm_timeout?: string | number | null;
  llm_max_tokens?: string | number | null;
  llm_extra_body?: string | Record<string, unknown> | null;
  target_proofs_hr?: string | number | null;
  scaling?: string | null;
  min_proofs_hr?: string | number | null;
  outside_proofs_hr?: string | number | null;
  shortfall_patience?: string | number | null;
  scale_down_delay?: string | number | null;
  workload?: string | null;
  expected_rate?: string | number | null;
  min_rate?: string | number | null;
  max_usd_per_proof?: string | number | null;
  max_dph?: string | number | null;
  max_usd_per_day?: string | number | null;
  max_instances?: string | number | null;
  max_bid_instances?: string | number | null;
  max_parked?: string | number | null;
  max_launches_per_hour?: string | number | null;
  max_stops_per_hour?: string | number | null;
  max_failed_launches?: string | number | null;
  min_runway?: string | number | null;
  load_timeout?: string | number | null;
  params_timeout?: string | number | null;
  bench_timeout?: string | number | null;
  start_timeout?: string | number | null;
  drain_timeout?: string | number | null;
  park_timeout?: string | number | null;
  resume_timeout?: string | number | null;
  monitor_interval?: string | number | null;
  settle_time?: string | number | null;
  offline_grace?: string | number | null;
  destroy_patience?: string | number | null;
  probation?: string | number | null;
  probe_delay?: string | number | null;
  shun_time?: string | number | null;
  retention?: string | number | null;
  heartbeat_timeout?: string | number | null;
  heartbeat_interval?: string | number | null;
  download_grace?: string | number | null;
  hardware_check?: string | null;
  slow_share?: string | number | null;
  slow_window?: string | number | null;
  fleet_fault_grace?: string | number | null;
  orphan_timeout?: string | number | null;
  running_orphan_timeout?: string | number | null;
  max_log_lines?: string | number | null;
  cordon_settle?: string | number | null;
  demand_interval?: string | number | null;
  markets?: string | ('runpod' | 'vast')[] | null;
  offer_filter?: string | null;
  image?: string | null;
  disk_gb?: string | number | null;
  params_gb?: string | number | null;
  env?: string | Record<string, string> | null;
  params_command?: string | null;
  bench_command?: string | null;
  run_command?: string | null;
  onstart?: string | null;
  schedule?: string | ScheduleEntry[] | null;
  unit?: string | null;
  revenue_per_proof?: string | number | null;
};

export type ConfigPreview = {
  changes: { key: string; from: unknown; to: unknown }[];
  sheds: { uuid: string; label: string; why: string }[];
  dph_after?: number;
  may_change?: string;
};

export type Agreement = { expected?: Record<string, unknown>; sheds?: string[] };

export type SettingChange = { key: string; from: unknown; to: unknown };

export type Page = { limit?: number; before?: string | number };

export type Channel = 'agent' | 'api' | 'cli' | 'dashboard' | 'temporal' | 'mcp' | 'limit' | 'drover';

export type ConfigChange = {
  changes: SettingChange[];
  reason: string | null;
  id: number;
  at: string;
  by: string;
  via: Channel;
};

export type AuditAction =
  | 'panic'
  | 'config'
  | 'approve'
  | 'launch'
  | 'kill'
  | 'drain'
  | 'park'
  | 'unpark'
  | 'hold'
  | 'release'
  | 'match'
  | 'adopt'
  | 'replace'
  | 'cancel_replace'
  | 'ban'
  | 'unban'
  | 'pause'
  | 'resume'
  | 'dismiss_alert'
  | 'say'
  | 'run_agent'
  | 'ask_approval'
  | 'alert'
  | 'reject'
  | 'add_note'
  | 'remove_note'
  | 'create_token'
  | 'revoke_token'
  | 'restore';

export type AuditEntry = {
  id: number;
  at: string;
  by: string;
  via: Channel;
  user: string | null;
  action: AuditAction;
  target: string;
  instance: string | null;
  reason: string | null;
};

export type TokenView = { name: string; read_only: boolean; created_at: string };

export type Ok = { ok: true };

export type InstanceView = {
  runner_id: number;
  min_rate: number;
  quoted_dph: number;
  current_dph?: number;
  launched_by: string;
  launch_reason: string;
  deadline_at: string | null;
  drain_reason: string | null;
  usd_per_proof: number | null;
  cost_usd: number;
  booked_download_usd?: number;
  proofs_done: number | null;
  proofs_failed?: number | null;
  trusted_rate?: number | null;
  vast_status: string | null;
  ssh_command: string | null;
  image: string | null;
  outdated: boolean;
  workflow_id: string;
  workflow_url: string | null;
  state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed';
  market?: string;
  market_id?: string | null;
  vast_id: number | null;
  offer: ReleasedOffer;
  parking?: boolean;
  uuid: string;
  label: string;
  bid_dph?: number | null;
  interruptions?: Interruption[];
  unpark_refused_at?: string | null;
  launched_at: string;
  state_since: string;
  running_at: string | null;
  killed_at: string | null;
  destroyed_at: string | null;
  bench_rate: number | null;
  kill_reason: string | null;
  kill_cause:
    | 'stopped'
    | 'manual'
    | 'timeout'
    | 'bench_failed'
    | 'disappeared'
    | 'unhealthy'
    | 'rent_failed'
    | 'budget'
    | null;
  observed_rate?: number | null;
  download_usd?: number;
  held_until?: string | null;
  blameless?: boolean;
  short_stop_at?: string | null;
  replaces?: string | null;
  symptom?: Suspicion | null;
  unproven?: boolean;
};

export type InstanceEvent = {
  id: number;
  uuid: string;
  at: string;
  from_state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed'
    | null;
  to_state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed';
  reason: string;
};

export type MachineReadings = {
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
};

export type MarketDeployRequest = {
  offer_id?: string | number;
  shown?: { dph: number; usd_per_gb_down?: number };
  max_usd_per_proof?: number;
  wait?: string | number;
  bid_dph?: number;
  machine_id?: number;
  min_rate?: number;
  image?: string;
  env?: Record<string, string>;
  hold?: string | number;
  max_price_dph?: number;
  key?: string;
  disk?: number;
};

export type Deployed = { ok: true; uuid: string; instance_id: number | null };

export type TrialQuote = {
  market: string;
  offer_id: string | number;
  description: string;
  dph: number;
  seconds: number;
  most_usd: number;
  download_usd_per_gb: number;
};

export type TrialCheck = {
  check: string;
  verdict: 'warning' | 'ok' | 'failed' | 'skipped' | 'pending';
  detail: string;
};

export type TrialReport = {
  uuid: string;
  label: string;
  market: string;
  description: string;
  ended: boolean;
  ends_by: string;
  checks: TrialCheck[];
  cost_usd: number;
};

export type GpuReading = {
  index: number;
  load_percent: number | null;
  memory_used_mib: number | null;
  memory_total_mib: number | null;
  temperature_c: number | null;
  power_w: number | null;
};

export type CuzkSummary = {
  age_s: number;
  completed: number | null;
  failed: number | null;
  queue_depth: number | null;
  gpus: number;
  gpus_proving: number;
  memory_used_gb: number | null;
  memory_total_gb: number | null;
};

export type InstanceLogLine = { seq: number; src: string; text: string; ts: number };

export type InstanceHealth = {
  uuid: string;
  label: string;
  state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed';
  verdict: 'ended' | 'unhealthy' | 'healthy' | 'suspect' | 'unknown';
  findings: string[];
  vast_status: string | null;
  heartbeat_age_s: number | null;
  hardware: { verdict: 'unknown' | 'fits' | 'short'; detail: string } | null;
  gpus: GpuReading[] | null;
  download: { gb: number; of_gb: number; mbps: number | null } | null;
  bench_rate: number | null;
  observed_rate: number | null;
  proofs: { completed: number; failed: number } | null;
  prover: string | null;
  cuzk: CuzkSummary | null;
  recent_logs: InstanceLogLine[];
};

export type LogQuery = { tail?: number; source?: string; after?: number };

export type Named = { uuid: string; label: string };

export type Rollout = {
  id: string;
  scope: 'instance' | 'outdated';
  state: 'active' | 'done' | 'halted' | 'cancelled';
  started_at: string;
  ended_at: string | null;
  note: string;
  remaining: Named[];
  replaced: { uuid: string; label: string; by: Named; also?: Named[] }[];
  skipped: { uuid: string; label: string; why: string }[];
  refusals: number;
  reserved?: { dph: number; instances: number; after?: string };
};

export type TakeoverLine = {
  label: string;
  outcome: 'adopted' | 'known' | 'left';
  state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed'
    | null;
  uuid: string | null;
  gpus: string | null;
  dph: number | null;
  why: string | null;
};

export type Takeover = {
  dry_run: boolean;
  machines: TakeoverLine[];
  bad_hosts: number;
  host_rates: number;
  refusal: string | null;
  warnings: string[];
};

export type Appraisal = {
  expected_rate: number;
  basis: 'host' | 'observed' | 'benchmark' | 'similar' | 'prior';
  arrival_chance: number;
  usd_per_proof: number;
  unfit: string | null;
};

export type HostPerf = {
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  bench_rate: number;
  cpu_ram_mb?: number;
  measured_at: string;
};

export type OfferView = {
  id: number;
  offer: ReleasedOffer;
  appraisal: Appraisal;
  is_bad_host: boolean;
  bad_reason?: string;
  known_perf?: HostPerf;
};

export type MarketSearch = {
  market: string;
  offers: number;
  unjudged_terms: string[];
  problem: string | null;
  cut?: string;
  searched_at?: string;
};

export type OfferList = {
  offers: OfferView[];
  total: number;
  filtered: number;
  filter: string;
  searched_at: string;
  why_empty?: string;
  markets?: MarketSearch[];
};

export type HostRecord = {
  machine_id: number;
  gpu_name: string;
  country?: string;
  rentals: number;
  failures: number;
  last_failure: string | null;
  benchmarks: HostPerf[];
  failed_bench_rate?: number;
  observed_rate: number | null;
  usd_per_proof: number | null;
  last_rented_at: string | null;
  shunned_until: string | null;
  banned: string | null;
};

export type BadHost = { machine_id: string; reason: string; added_at: string };

export type Trigger = 'manual' | 'start' | 'timer' | 'notification' | 'nudge';

export type AgentAction = {
  tool: string;
  arguments: Record<string, unknown>;
  outcome: 'refused' | 'done' | 'waiting' | 'withheld';
  detail: string;
  is_out_of_bounds?: true;
};

export type TokenCount = { prompt: number; completion: number };

export type AgentRun = {
  run: number;
  started_at: string;
  ended_at: string;
  trigger: Trigger;
  path: 'llm' | 'fast' | 'planner';
  summary: string;
  actions: AgentAction[];
  status: string;
  error: string | null;
  notifications_consumed: number;
  llm_calls: number;
  tokens: TokenCount;
};

export type AgentStatus = {
  pending_notifications: number;
  oldest_pending_at: string | null;
  last_run: AgentRun | null;
  next_run_at: string | null;
  current_run: { run: number; started_at: string; trigger: Trigger } | null;
  autonomy: 'approve' | 'auto' | 'observe';
  waiting_approvals: number;
  llm: { model: string; failing_since: string | null; error: string | null; planner_stands_in: boolean } | null;
  tokens_24h: TokenCount;
  tokens_total: TokenCount;
};

export type ToolCategory = 'read-only' | 'costs money' | 'destructive' | 'health' | 'escalation' | 'memory';

export type ToolView = {
  name: string;
  description: string;
  category: ToolCategory;
  read_only?: boolean;
  parameters: Record<string, unknown>;
};

export type AgentNotification = { id: number; at: string; text: string; consumed_by_run: number | null };

export type ConversationRun = {
  ended_at: string | null;
  path: 'llm' | 'fast' | 'planner' | null;
  notifications: AgentNotification[];
  messages: {
    role: 'system' | 'user' | 'assistant' | 'tool';
    content: string;
    reasoning?: string;
    tool_calls?: { id: string; name: string; arguments: Record<string, unknown> }[];
    tool_call_id?: string;
    id: number;
    at: string;
  }[];
  status: string;
  run: number;
  started_at: string;
  trigger: Trigger;
  summary: string;
  actions: AgentAction[];
  error: string | null;
  notifications_consumed: number;
  llm_calls: number;
  tokens: TokenCount;
};

export type MessageView = {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  reasoning?: string;
  tool_calls?: { id: string; name: string; arguments: Record<string, unknown> }[];
  tool_call_id?: string;
};

export type DryRun = {
  run: null;
  dry_run: true;
  prompt: MessageView[];
  prompt_tokens: number;
  replies: MessageView[];
  status: string;
  ended_at: string;
  path: 'llm' | 'fast' | 'planner';
  started_at: string;
  trigger: Trigger;
  summary: string;
  actions: AgentAction[];
  error: string | null;
  notifications_consumed: number;
  llm_calls: number;
  tokens: TokenCount;
};

export type MessageReceipt = { ok: true; id: number; run: AgentRun | null };

export type ApprovalRequest =
  | { tool: 'launch_instance'; offer: ReleasedOffer; copy?: number; bid_dph?: number }
  | { tool: 'stop_instance' | 'park_instance' | 'unpark_instance' | 'replace_instance'; uuid: string; label: string }
  | { tool: 'ban_host'; host: string | number }
  | { tool: 'propose_settings'; changes: SettingChange[] };

export type Approval = {
  id: number;
  run: number;
  asked_by?: string;
  is_out_of_bounds?: boolean;
  request: ApprovalRequest;
  description: string;
  reason: string;
  state: 'refused' | 'expired' | 'waiting' | 'approved' | 'rejected';
  asked_at: string;
  expires_at: string;
  decided_at: string | null;
  outcome: string | null;
};

export type ApprovalReceipt = { ok: true; approval: Approval };

export type Note = {
  id: number;
  at: string;
  text: string;
  author: 'operator' | 'agent';
  expires_at: string | null;
};

export type InstanceStatus = {
  revision: number;
  state:
    | 'loading'
    | 'registered'
    | 'params_done'
    | 'bench_done'
    | 'resuming'
    | 'running'
    | 'draining'
    | 'outbid'
    | 'parked'
    | 'killed';
  label: string;
  gpu: string;
  dph: number;
  deadlineMs: number | null;
  rental: 'unsent' | 'unclear' | 'settled';
  order?: 'start' | 'stop';
  drain_reason: string | null;
  kill_cause:
    | 'stopped'
    | 'manual'
    | 'timeout'
    | 'bench_failed'
    | 'disappeared'
    | 'unhealthy'
    | 'rent_failed'
    | 'budget'
    | null;
  kill_reason: string | null;
  cost_usd: number;
  cost_at: string;
};

export type InstanceClient = {
  kill: (reason?: string) => Promise<void>;
  drain: (reason?: string) => Promise<void>;
  hold: (duration: string | number) => Promise<void>;
  release: () => Promise<void>;
  status: () => Promise<InstanceStatus | null>;
};

export type InboxItem = { id: number; text: string; kind?: 'operator' | 'config' | 'instance' | 'fleet' };

export type AgentWorkflowStatus = {
  doing: string;
  inbox: InboxItem[];
  queued_signals: number;
  last_run: { run: number; summary: string } | null;
  next_run_at: string | null;
  dph: number | null;
  max_dph: number | null;
  goal_proofs_hr: number | null;
  running_proofs_hr: number | null;
};

export type FleetClient = {
  applyConfig: (settings: SettingsPatch) => Promise<{ changes: SettingChange[] }>;
  ask: (text: string) => Promise<string>;
  pause: (request?: { for?: string | number; reason?: string }) => Promise<void>;
  resume: () => Promise<void>;
  approve: (id: number) => Promise<void>;
  reject: (id: number, reason?: string) => Promise<void>;
  instance: (uuid: string) => InstanceClient;
  setConfig: (settings: SettingsPatch) => Promise<void>;
  say: (text: string) => Promise<void>;
  runNow: () => Promise<void>;
  status: () => Promise<AgentWorkflowStatus>;
  close: () => Promise<void>;
};
