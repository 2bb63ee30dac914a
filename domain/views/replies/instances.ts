import type { State } from '../../instance/lifecycle.js';
import type { ReleasedInstance } from '../released.js';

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
  /** In place of `max_price_dph`: the prices that were seen. Refuse the launch if either has risen by over 2%. */
  shown?: { dph: number; usd_per_gb_down?: number };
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
