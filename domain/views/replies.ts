import type { Alert } from '../alerts/alert.js';
import type { Demand } from '../demand/demand.js';
import type { BasicState, State } from '../instance/lifecycle.js';
import type { Appraisal } from '../planner/snapshot.js';
import type { ScheduledChange } from '../schedule/times.js';
import type { Earnings } from '../spend/earnings.js';
import type { Lever, LeverFigures } from '../spend/savings.js';
import type { ReleasedInstance, ReleasedOffer, ReleasedPause } from './released.js';

// What the operator API answers. Times are RFC 3339 in UTC.

export interface InstanceView<S extends State = State> extends ReleasedInstance<S> {
  runner_id: number;
  /** Its pass mark. */
  min_rate: number;
  /** Its price at the launch. `bid_dph`, or else `offer.dph`, is what its market bills while it runs. */
  quoted_dph: number;
  /** What it costs now: its disk alone while it is stopped. */
  current_dph?: number;
  launched_by: string;
  launch_reason: string;
  /** When its stage times out. */
  deadline_at: string | null;
  drain_reason: string | null;
  /** Price over observed or benchmarked rate. */
  usd_per_proof: number | null;
  /** What it has cost so far. */
  cost_usd: number;
  /** The part of `cost_usd` that is an estimate: its download, as far as that has got. */
  booked_download_usd?: number;
  proofs_done: number | null;
  /** Null while nothing counts its tasks. */
  proofs_failed?: number | null;
  /** What its benchmark counts as, when that is implausible for its hardware. */
  trusted_rate?: number | null;
  /** What its market says of it, whichever that is. */
  vast_status: string | null;
  ssh_command: string | null;
  image: string | null;
  /** The image, variables or commands have changed since its launch. */
  outdated: boolean;
  workflow_id: string;
  workflow_url: string | null;
}

/** A line of an instance's timeline. `from_state` equals `to_state` for news that is no transition. */
export interface InstanceEvent<S extends State = State> {
  id: number;
  uuid: string;
  at: string;
  from_state: S | null;
  to_state: S;
  reason: string;
}

/** What is really being done. A figure that nothing gives is null. */
export interface WorkOverview {
  /** Of the whole queue, at the last reading. */
  waiting: number | null;
  running: number | null;
  stale: boolean;
  completed_last_hour: number | null;
  failed_last_hour: number | null;
  outside_proofs_hr: number | null;
  /** Of the live machines, since each one's start. */
  completed: number | null;
  failed: number | null;
  /** What the fleet completed in about the last hour, or since it has been counted. Idle time is included. */
  recent?: { seconds: number; completed: number } | null;
  /** The running machines whose real rate is known: how many, that rate, and their benchmarks. */
  observed: { machines: number; proofs_hr: number; bench_proofs_hr: number } | null;
}

export interface DemandView extends Demand {
  /** Set when the source gives no `arrivals`, so that they are drover's estimate: whether the forecast uses it, or why not. */
  arrivals_estimate?: 'used' | 'too_short' | 'uncounted' | 'quiet';
  /** The measured workers behind `outside_proofs_hr`. */
  outside_workers?: { name: string; proofs_hr: number }[];
}

/** A market that drover rents on, or still has machines on. */
export interface MarketOverview {
  name: string;
  title: string;
  /** The setting `markets` names it, and it has a key. */
  renting: boolean;
  /** Those not yet confirmed gone, and their price. */
  machines: number;
  dph: number;
  credit_usd: number | null;
  runway_hours: number | null;
  /** The last whole listing. */
  listed_at: string | null;
  stale: boolean;
  /** Why there are no offers, and when they return. */
  offers_problem: string | null;
}

export interface StoppedMachine {
  label: string;
  state: 'parked' | 'outbid';
  dph: number;
  /** What it takes of `max_dph`. */
  reserved_dph: number;
  /** When `park_timeout` destroys it. */
  deadline_at: string | null;
}

/** One UTC day, as the spend report has it. */
export interface DayEarnings extends Earnings {
  day: string;
  usd: number;
  proofs: number | null;
}

export interface Overview<S extends State = State> {
  now: string;
  fleet: string;
  /** The market is simulated. */
  demo: boolean;
  /** The agent's model, or null when the planner decides alone. */
  llm_model: string | null;
  autonomy: string;
  scaling: string;
  target_proofs_hr: number;
  goal_proofs_hr: number;
  /** What the schedule changes next. */
  next_change?: ScheduledChange;
  running_proofs_hr: number;
  projected_proofs_hr: number;
  /** What all machines not yet confirmed gone take of `max_dph`. That includes the whole bid of an outbid one. */
  dph: number;
  max_dph: number;
  spent_24h_usd: number;
  max_usd_per_day: number | null;
  /** The fleet's price over its running capacity. Held machines are in neither. */
  usd_per_proof: number | null;
  /** While `revenue_per_proof` is set. A day without spend is null. */
  earnings?: { revenue_per_proof: number; today: DayEarnings | null; yesterday: DayEarnings | null };
  /** Of all `markets` together. */
  credit_usd: number | null;
  /** Of the market whose credit runs out first. */
  runway_hours: number | null;
  /** Machines not yet confirmed gone, so `killed` counts those still being destroyed. */
  instances: Record<S & BasicState, number> & Partial<Record<S, number>>;
  /** The parked and outbid machines, and what each costs now. */
  stopped?: StoppedMachine[];
  /** While any machine is held: how many, and what they cost now. They are no part of the capacity. */
  held?: { machines: number; dph: number };
  /** What bids and parking saved in the last 24 hours, while either is in use. */
  savings?: Partial<Record<Lever, LeverFigures>>;
  pauses: ReleasedPause[];
  /** Why drover can rent nothing, each with its fix. */
  missing: string[];
  /** The open ones. */
  alerts: Alert[];
  pending_notifications: number;
  work?: WorkOverview;
  /** The live machines in which health has found something wrong. */
  suspects?: { label: string; why: string }[];
  /** How many live machines run each image. */
  images?: { image: string | null; machines: number }[];
  markets?: MarketOverview[];
  /** Vast's entry of `markets`, or nothing amiss when it has none. */
  vast: {
    /** The last whole listing. */
    listed_at: string | null;
    stale: boolean;
    /** Why there are no offers, and when they return. */
    offers_problem: string | null;
  };
  temporal_ui_url: string | null;
}

/** vast-manager's record of a benchmark. */
export interface HostPerf {
  machine_id: number;
  gpu_name: string;
  num_gpus: number;
  bench_rate: number;
  cpu_ram_mb?: number;
  measured_at: string;
}

/** What a host has done for this fleet. */
export interface HostRecord {
  machine_id: number;
  gpu_name: string;
  /** Two letters, from its last rental. */
  country?: string;
  rentals: number;
  failures: number;
  last_failure: string | null;
  /** The latest benchmark of each of its GPU configurations. */
  benchmarks: HostPerf[];
  /** Its last benchmark, if that was below the pass mark. */
  failed_bench_rate?: number;
  observed_rate: number | null;
  usd_per_proof: number | null;
  last_rented_at: string | null;
  shunned_until: string | null;
  /** The operator's reason, or null when it is not banned. */
  banned: string | null;
}

/** What a ban did. */
export interface BanReceipt {
  was_banned?: boolean;
  /** The fleet's machines on the host, each in its state after the ban. A held one stays as it was. */
  machines?: { label: string; state: State; held: boolean }[];
}

export interface BadHost {
  machine_id: string;
  reason: string;
  added_at: string;
}

/** Beside these it has the fields that vast-manager gave, in Vast's names and units. */
export interface OfferView {
  id: number;
  offer: ReleasedOffer;
  appraisal: Appraisal;
  is_bad_host: boolean;
  bad_reason?: string;
  known_perf?: HostPerf;
}

export interface OfferList {
  /** Cheapest proofs first. */
  offers: OfferView[];
  total: number;
  filtered: number;
  filter: string;
  searched_at: string;
  /** After a search that found nothing: the term of the filter that is at fault. */
  why_empty?: string;
  /** Each market that `markets` names. */
  markets?: MarketSearch[];
}

export interface MarketSearch {
  market: string;
  /** How many of the offers are its own. */
  offers: number;
  /** The terms of the filter that it has no figure for, and that its offers therefore pass. */
  unjudged_terms: string[];
  /** Why it has no offers, or why drover does not rent them. */
  problem: string | null;
  /** Set when it has more offers than the search returned: which are listed, and why no more. */
  cut?: string;
  searched_at?: string;
}

export interface ConfigPreview {
  changes: { key: string; from: unknown; to: unknown }[];
  /** The machines that would go, `scale_down_delay` after the change. */
  sheds: { uuid: string; label: string; why: string }[];
  /** What the fleet costs once those, and the machines that are leaving already, have gone. */
  dph_after?: number;
  /** Why other machines than those may go in the end, or none. */
  may_change?: string;
}

/** What a change of settings was agreed on. It is refused if that no longer holds. */
export interface Agreement {
  /** Settings, with the values that they must still have. */
  expected?: Record<string, unknown>;
  /** The uuids of the machines that it may shed. */
  sheds?: string[];
}

export interface DeployRequest {
  /** One of these two. */
  offer_id?: number;
  machine_id?: number;
  /** Refuse the launch if the offer now costs more than this, in dollars an hour with its disk. */
  max_price_dph?: number;
  /** Rent it as a bid at this price, disk included. */
  bid_dph?: number;
  /** Any text. A second request with the same key answers with the first launch, and rents nothing. */
  key?: string;
  /** A duration: keep it for debugging. */
  hold?: string | number;
  image?: string;
  env?: Record<string, string>;
  disk?: number;
  min_rate?: number;
}

/** The same for any market, whose offer id may be text. */
export interface MarketDeployRequest extends Omit<DeployRequest, 'offer_id'> {
  offer_id?: number | string;
  /** Raises its pass mark to its price over this. It never lowers it. */
  max_usd_per_proof?: number;
  /** A duration: how long to wait for the market's answer, 30 seconds at most and by default. */
  wait?: string | number;
}

export interface Deployed {
  ok: true;
  uuid: string;
  /** Vast's id. Null on another market, and when Vast has not answered in 30 seconds. */
  instance_id: number | null;
}

export interface LogLine {
  src: string;
  text: string;
  /** Unix milliseconds. */
  ts: number;
}

export interface Page {
  limit?: number;
  /** The id, or an instance's uuid, of the row before which to list. */
  before?: string | number;
}
