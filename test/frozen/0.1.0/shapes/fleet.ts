import type { Instance, State } from './instances.js';
import type { HostRate, Offer } from './market.js';
import type { Settings } from './settings.js';

export interface Alert {
  id: number;
  key: string;
  severity: 'info' | 'warning' | 'critical';
  message: string;
  at: string;
  last_seen_at: string;
  resolved_at: string | null;
}

export type PauseKind = 'operator' | 'panic' | 'mass_loss' | 'failed_launches' | 'refused';

export interface Pause {
  kind: PauseKind;
  reason: string;
  since: string;
  until: string | null;
}

export interface Overview {
  now: string;
  fleet: string;
  demo: boolean;
  llm_model: string | null;
  autonomy: string;
  scaling: string;
  target_proofs_hr: number;
  goal_proofs_hr: number;
  running_proofs_hr: number;
  projected_proofs_hr: number;
  dph: number;
  max_dph: number;
  spent_24h_usd: number;
  max_usd_per_day: number | null;
  usd_per_proof: number | null;
  credit_usd: number | null;
  runway_hours: number | null;
  instances: Record<State, number>;
  pauses: Pause[];
  missing: string[];
  alerts: Alert[];
  pending_notifications: number;
  vast: {
    listed_at: string | null;
    stale: boolean;
    offers_problem: string | null;
  };
  temporal_ui_url: string | null;
}

export interface Demand {
  source: string | null;
  stale: boolean;
  pending: number;
  running: number;
  arrivals: number[];
  upcoming?: number[];
  saturated?: boolean;
  completed_last_hour?: number;
  failed_last_hour?: number;
  warnings?: string[];
  read_at?: string;
  error?: string;
}

export interface Snapshot {
  now: string;
  config: Partial<Settings>;
  instances: Instance[];
  offers: Offer[];
  offers_problem?: string;
  demand?: Demand;
  spent_24h_usd?: number;
  config_changed_at?: string;
  pauses?: Pause[];
  failures_forgiven_at?: string;
  host_rates?: HostRate[];
}

export interface Changes {
  now: string;
  cursor: string;
  revisions: Record<'instances' | 'settings' | 'status' | 'agent' | 'offers' | 'samples' | 'log', string>;
}

export interface Sample {
  at: string;
  goal_proofs_hr: number;
  running_proofs_hr: number;
  projected_proofs_hr: number;
  demand_proofs_hr: number | null;
  dph: number;
  max_dph: number;
}

export type MarkKind = 'launch' | 'kill' | 'setting';

export interface Mark {
  at: string;
  kind: MarkKind;
  count: number;
  text: string;
}

export interface Series {
  from: string;
  to: string;
  gap_s: number;
  samples: Sample[];
  marks: Mark[];
}
