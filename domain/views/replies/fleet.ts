import type { Alert } from '../../alerts/alert.js';
import type { Demand } from '../../demand/demand.js';
import type { BasicState, State } from '../../instance/lifecycle.js';
import type { ScheduledChange } from '../../schedule/times.js';
import type { Earnings } from '../../spend/earnings.js';
import type { Lever, LeverFigures } from '../../spend/savings.js';
import type { ReleasedPause } from '../released.js';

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
  /** The part of `dph` that is billed now. */
  billed_dph?: number;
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
