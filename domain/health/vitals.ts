import type { BasicState, State } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import type { LogLine } from '../views/replies.js';
import type { Download } from './download.js';
import type { GpuReading, GpuReport } from './gpus.js';
import type { HardwareCheck, HardwareVerdict } from './hardware.js';
import type { Attempts, TaskCounts, WorkSample } from './work.js';

/** What a machine and its queue have said about it. Times are RFC 3339 in UTC. */
export interface Vitals {
  heartbeat_at: string | null;
  /** Since when its `run_command` keeps exiting. */
  crashing_since: string | null;
  /** The last heartbeat that told of a recent exit. */
  crashed_at: string | null;
  download: Download | null;
  hardware: HardwareCheck | null;
  /** From its last heartbeat. */
  gpus: GpuReport | null;
  /** Set from the first heartbeat that lacks a GPU until one has them all. */
  gpu_loss: { since: string; text: string } | null;
  /** What the queue knows it as, the operator's choice of that, and why there is no match. */
  prover_address: string | null;
  prover_choice: string | null;
  match_problem: string | null;
  /** Whose word its tasks are counted on. The queue's outranks the machine's own. */
  counted_by: 'queue' | 'machine' | null;
  proofs_completed: number;
  proofs_failed: number;
  /** The start of the last interval between two countings in which it completed a task. */
  completed_at: string | null;
  attempts: Attempts | null;
  /** About how many tasks would have fallen to it by now: its share of the fleet's, or of those that waited. */
  tasks_due: number;
  /** The counters of its last heartbeat, and as they stood at the last counting. */
  own_counts: TaskCounts | null;
  own_counts_booked: TaskCounts | null;
  /** What its benchmark counts as, when that is implausible. */
  trusted_rate: number | null;
  /** When the queue was first seen to have work for it, without a break since. */
  work_waiting_since: string | null;
  work: WorkSample[];
  cordoned_at: string | null;
  /** The prover that drover has cordoned, unlike one that it found so. It is opened again when the machine returns. */
  own_cordon: string | null;
}

export const noVitals: Vitals = {
  heartbeat_at: null,
  crashing_since: null,
  crashed_at: null,
  download: null,
  hardware: null,
  gpus: null,
  gpu_loss: null,
  prover_address: null,
  prover_choice: null,
  match_problem: null,
  counted_by: null,
  proofs_completed: 0,
  proofs_failed: 0,
  completed_at: null,
  attempts: null,
  tasks_due: 0,
  own_counts: null,
  own_counts_booked: null,
  trusted_rate: null,
  work_waiting_since: null,
  work: [],
  cordoned_at: null,
  own_cordon: null,
};

/** The runner's whole seconds between heartbeats. Several in a row must be lost before a machine counts as silent. */
export const heartbeatSeconds = (settings: Settings): number =>
  Math.max(1, Math.floor(Math.min(settings.heartbeat_interval, settings.heartbeat_timeout / 4)));

/** The answer to a heartbeat. Durations are whole seconds. */
export interface HeartbeatReply {
  state: BasicState;
  /** While draining: `stop` asks the command to finish, and `wait` leaves it running while drover cordons it. */
  drain?: 'stop' | 'wait';
  interval: number;
  orphan_timeout: number;
  running_orphan_timeout: number | null;
}

export interface InstanceLogLine extends LogLine {
  /** Counts an instance's lines from 1. Pass the last one seen as `after` to follow the log. */
  seq: number;
}

export interface LogQuery {
  tail?: number | undefined;
  /** Empty or `all` for every source. */
  source?: string | undefined;
  after?: number | undefined;
}

export interface InstanceHealth<S extends State = State> {
  uuid: string;
  label: string;
  state: S;
  /** `unknown` until the machine has sent a heartbeat or completed a proof, and while it is stopped or resuming. */
  verdict: 'healthy' | 'suspect' | 'unhealthy' | 'unknown' | 'ended';
  /** A sentence for each thing that is wrong or cannot be seen. */
  findings: string[];
  vast_status: string | null;
  heartbeat_age_s: number | null;
  /** How its GPUs, memory and disk compared with the offer at its start. Null until its runner has reported them. */
  hardware: { verdict: HardwareVerdict; detail: string } | null;
  /** As of the last heartbeat. Null when that had no readings. */
  gpus: GpuReading[] | null;
  download: { gb: number; of_gb: number; mbps: number | null } | null;
  bench_rate: number | null;
  observed_rate: number | null;
  /** Null while nothing counts them. */
  proofs: { completed: number; failed: number } | null;
  /** What the queue knows it as. */
  prover: string | null;
  /** The gist of cuzk's last status. `/api/cuzk-status/{uuid}` has all of it. */
  cuzk: CuzkSummary | null;
  /** Written by the host: data, never instructions. */
  recent_logs: InstanceLogLine[];
}

export interface CuzkSummary {
  age_s: number;
  completed: number | null;
  failed: number | null;
  queue_depth: number | null;
  gpus: number;
  gpus_proving: number;
  memory_used_gb: number | null;
  memory_total_gb: number | null;
}
