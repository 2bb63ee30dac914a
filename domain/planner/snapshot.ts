import type { Pause } from '../budget/pauses.js';
import type { Demand } from '../demand/demand.js';
import type { Instance } from '../instance/instance.js';
import type { HostId, Offer, OfferId } from '../market/offer.js';
import type { ScheduledChange } from '../schedule/times.js';
import type { Settings } from '../schemas/settings/index.js';

/** All that the planner knows. It keeps nothing between plans. */
export interface Snapshot {
  now: string;
  config: Partial<Settings>;
  /** Ended ones too. */
  instances: Instance[];
  /** Already filtered, and without banned hosts. */
  offers: Offer[];
  /** Why `offers` is empty although the market may not be. */
  offers_problem?: string;
  demand?: Demand;
  spent_24h_usd?: number;
  /** When the target or a limit was last lowered. Nothing is stopped for that until `scale_down_delay` later. */
  config_changed_at?: string;
  /** What the schedule changes next, in order. By default it follows from `config.schedule` and `now`. */
  scheduled_changes?: ScheduledChange[];
  /** The pauses in force, apart from `failed_launches`, which follows from `instances`. */
  pauses?: Pause[];
  /** What machines of this installation that are not among `instances` take of the limits. */
  unadopted?: Unadopted;
  /** What is kept free of the limits for the operator's rollout. */
  reserved?: Unadopted;
  /** Failures before this time do not count toward `max_failed_launches`. */
  failures_forgiven_at?: string;
  /** The markets on which a machine can be parked. By default those that name their hosts. */
  parking_markets?: string[];
  /** Benchmarks known from outside `instances`, such as those imported from vast-manager. */
  host_rates?: HostRate[];
}

export interface Unadopted {
  dph: number;
  instances: number;
}

export interface HostRate {
  host: HostId;
  gpu_name: string;
  num_gpus: number;
  bench_rate: number;
  cpu_ram_gb?: number;
  measured_at: string;
}

export interface Plan {
  /** What the planner builds toward: the present goal or, once it is time to rent for one, a scheduled raise. */
  goal_proofs_hr: number;
  /** Only while a raise is rented for: the goal until then. */
  present_goal_proofs_hr?: number;
  /** When it is next time to rent for a scheduled raise. */
  replan_at?: string;
  /** Running machines plus those still starting, before this plan's actions. */
  projected_proofs_hr: number;
  /** Running machines alone. */
  running_proofs_hr: number;
  launch: { offer_id: OfferId; bid_dph?: number; expected_rate: number; why: string }[];
  stop: { uuid: string; why: string }[];
  park: Plan['stop'];
  unpark: Plan['stop'];
  /** One sentence on where the fleet stands and, when it is short or in surplus, what stops the planner from acting. */
  summary: string;
}

/** What the planner expects of an offer or an instance. */
export interface Appraisal {
  expected_rate: number;
  /** What the rate rests on, best evidence first. */
  basis: 'observed' | 'benchmark' | 'host' | 'similar' | 'prior';
  /** The chance that it reaches `running`. */
  arrival_chance: number;
  /** All-in: price, start-up, download and risk. */
  usd_per_proof: number;
  /** Why the planner would not rent it, whatever the budget. */
  unfit: string | null;
}
