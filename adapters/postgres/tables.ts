import type { ColumnType, Generated } from 'kysely';
import type { Subject } from '../../domain/agent/notification.js';
import type { Alert, AlertEnding } from '../../domain/alerts/alert.js';
import type { AuditEntry, SettingChange, TokenView } from '../../domain/audit/entry.js';
import type { AgreedPrice } from '../../domain/budget/agreed-price.js';
import type { Pause } from '../../domain/budget/pauses.js';
import type { KillCause, Suspicion } from '../../domain/instance/instance.js';
import type { Interruption, PowerOrder, ResumePoint } from '../../domain/instance/interruptions.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { Spec } from '../../domain/instance/spec.js';
import type { HostId, Offer } from '../../domain/market/offer.js';
import type { Machine, MarketFields, MarketOffer } from '../../domain/market/provider.js';
import type { HostRate } from '../../domain/planner/snapshot.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Lever } from '../../domain/spend/savings.js';
import type { InstanceEvent } from '../../domain/views/replies.js';

/** Read as a value, written as text with `json()`. Timestamps are read and written as RFC 3339 text. */
export type Json<T> = ColumnType<T, string, string>;

export interface MarketAccount {
  origin?: string;
  id?: string | null;
}

export interface FleetTable {
  name: string;
  installation: string;
  /** By market: the address and the account that this database belongs to. */
  accounts: ColumnType<Record<string, MarketAccount | undefined>, never, string>;
  /** Only the settings that the operator has given. */
  settings: ColumnType<Partial<Settings>, never, string>;
  target_lowered_at: string | null;
  limit_lowered_at: string | null;
  failures_forgiven_at: string | null;
}

export interface InstancesTable {
  uuid: string;
  seq: Generated<number>;
  runner_id: Generated<number>;
  /** Makes a repeated launch find the first. */
  launch_key: string | null;
  launched_by: string;
  launch_reason: string;
  state: State;
  offer: Json<Offer>;
  quoted_dph: number;
  spec: Json<Spec>;
  /** The operator's pass mark for this one, in place of the setting. */
  min_rate: number | null;
  download_usd: number;
  /** What bounds the rental's price. Null when the operator named none. */
  agreed_price: ColumnType<AgreedPrice | null, string | null | undefined, never>;
  market: string;
  market_id: string | null;
  label: string;
  /** The id that the machine gave when it registered. Believed only once the market shows our label on it. */
  claimed_market_id: string | null;
  token_hash: string | null;
  /** Adopted from vast-manager, so it has no token and may report without one. */
  tokenless: Generated<boolean>;
  launched_at: string;
  /** Set right before the create is sent, and cleared only when it definitely made nothing. */
  create_sent_at: string | null;
  state_since: string;
  running_at: string | null;
  killed_at: string | null;
  destroyed_at: string | null;
  bench_rate: number | null;
  observed_rate: number | null;
  /** Why it is draining. These become its kill's cause and reason. */
  drain_cause: KillCause | null;
  drain_reason: string | null;
  kill_cause: KillCause | null;
  kill_reason: string | null;
  held_until: string | null;
  /** More time for the present state. */
  extended_until: string | null;
  short_stop_at: string | null;
  blameless: Generated<boolean>;
  replaces: string | null;
  symptom: ColumnType<Suspicion | null, never, string | null>;
  unproven: Generated<boolean>;
  bid_dph: number | null;
  interruptions: ColumnType<Interruption[], string | undefined, string>;
  parking: Generated<boolean>;
  unpark_refused_at: string | null;
  /** Every transition ends it. */
  power_order: PowerOrder | null;
  power_order_at: string | null;
  /** As of its last stop. */
  resume_to: ResumePoint | null;
  stage_used_ms: Generated<number>;
  /** The outbox for its workflow, which has news to hear while `revision` is ahead of the acknowledged one. */
  revision: Generated<number>;
  acknowledged_revision: Generated<number>;
  /** By the database's clock. Null once the workflow has read the newest revision. */
  unacknowledged_since: Generated<string | null>;
}

/** An instance's machine as the market last showed it. */
export interface MachinesTable {
  uuid: string;
  condition: Machine['condition'];
  status: string;
  ssh: Json<Machine['ssh']>;
  fields: Json<MarketFields>;
  down_since: string | null;
}

export interface PausesTable extends Pick<Pause, 'reason' | 'since' | 'until'> {
  kind: string;
}

export interface NotificationsTable {
  id: Generated<number>;
  at: string;
  text: string;
  subject: Json<Subject>;
  /** Makes a repeated notification find the first. */
  key: string | null;
  consumed_by_run: number | null;
}

/** A period of one rental at one price. It outlives the instance's row. */
export interface LedgerTable {
  id: Generated<number>;
  uuid: string;
  market: string;
  label: string;
  host: HostId;
  gpu_name: string;
  num_gpus: number;
  started_at: string;
  ended_at: string | null;
  gpu_dph: number;
  disk_dph: number;
  /** The estimated download, booked on the entry in which it began. */
  download_usd: Generated<number>;
  downloaded_at: string | null;
  /** The rental reached `running`. The same on all its entries. */
  ran: Generated<boolean>;
  /** Proofs really completed in this period. Null when nothing counts them. */
  proofs: number | null;
  /** The same by UTC day. Proofs that 0.1.0 counted have no day. */
  proofs_by_day: Generated<Record<string, number>>;
  /** What the period gained over renting on demand and never parking: by the hour, and once. A loss is negative. */
  lever: Lever | null;
  saving_dph: Generated<number>;
  saving_usd: Generated<number>;
}

export interface AlertsTable extends Omit<Alert, 'id' | 'ending' | 'outcome'> {
  id: Generated<number>;
  ending: AlertEnding | null;
  outcome: string | null;
  /** For an alert about an event, whose cause has no end that drover could see. */
  expires_at: string | null;
  /** What the webhook has been told, and when to tell it more. */
  sent: Generated<'nothing' | 'raised' | 'resolved'>;
  send_attempts: Generated<number>;
  send_at: string | null;
  /** The same for the pager. */
  paged: AlertsTable['sent'];
  page_attempts: Generated<number>;
  page_at: string | null;
}

export interface FleetTables {
  fleet: FleetTable;
  instances: InstancesTable;
  machines: MachinesTable;
  events: Omit<InstanceEvent, 'id'> & { id: Generated<number> };
  notifications: NotificationsTable;
  ledger: LedgerTable;
  alerts: AlertsTable;
  audit: Omit<AuditEntry, 'id'> & {
    id: Generated<number>;
    changes: ColumnType<SettingChange[] | null, string | null, never>;
    /** Makes a repeated request find the first. */
    key: string | null;
  };
  tokens: TokenView & { hash: string };
  pauses: PausesTable;
  bad_hosts: { host: HostId; reason: string; added_at: string };
  host_rates: Omit<HostRate, 'cpu_ram_gb'> & { cpu_ram_gb: number | null };
  searches: { key: string; searched_at: string; offers: Json<MarketOffer[]>; cut: string | null };
  refused_offers: { offer_id: string; until: string };
  pacing: { endpoint: string; next_at: string };
  presence: { role: string; seen_at: string; up_since: string };
  facts: { key: string; value: Json<unknown> };
  own_log: { id: Generated<number>; at: string; level: string; text: string };
}
