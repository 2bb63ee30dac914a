import type { State } from '../../instance/lifecycle.js';
import type { Appraisal } from '../../planner/snapshot.js';
import type { ReleasedOffer } from '../released.js';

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
