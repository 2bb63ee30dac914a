import type { KillCause } from './instance.js';
import type { PowerOrder } from './interruptions.js';
import { type ReportStep, type State, stages } from './lifecycle.js';

/** What a machine tells its workflow. */
export type Report =
  | { step: Exclude<ReportStep, 'bench-done' | 'drained'> }
  | { step: 'drained' }
  | { step: 'bench-done'; rate: number }
  | { step: 'failed'; message: string; blameless?: true };

/** Anybody can send an update, so the workflow takes only what has a report's shape, and nothing beside it. */
export function isReport(input: unknown): input is Report {
  const { step, rate, message, blameless, ...rest } = (input ?? {}) as Record<string, unknown>;
  if (Object.keys(rest).length > 0) return false;
  if (blameless !== undefined && (blameless !== true || step !== 'failed')) return false;
  if (step === 'failed') return typeof message === 'string' && message.length <= 1000 && rate === undefined;
  if (step === 'bench-done') return typeof rate === 'number' && rate >= 0 && message === undefined;
  return Object.values(stages).some(({ report }) => report === step) && rate === undefined && message === undefined;
}

export type Verdict = { kind: 'accepted'; passed: boolean } | { kind: 'refused'; reason: string };

/** A change of an instance's row, as its workflow is told of it. */
export interface InstanceNews {
  revision: number;
  /** The state after the change. */
  to: State;
  /** Set when it is draining or killed. */
  cause: KillCause | null;
  reason: string;
}

/** All that an instance's workflow knows of its row. */
export interface InstanceStatus {
  /** Grows with every change that the workflow must hear of, so the newest status is known. */
  revision: number;
  state: State;
  label: string;
  gpu: string;
  /** What it costs now, or did until its kill. */
  dph: number;
  /** When the state's timer fires. Null in a state that has none. */
  deadlineMs: number | null;
  rental: RentalPhase;
  /** Set until the market has stopped or started the machine. */
  order?: PowerOrder;
  /** Null until it is draining. */
  drain_reason: string | null;
  /** Null until it is killed. */
  kill_cause: KillCause | null;
  kill_reason: string | null;
  /** What it had cost at `cost_at`, when the workflow last read its row. */
  cost_usd: number;
  cost_at: string;
}

/** The answer to a report. */
export interface Ruling {
  verdict: Verdict;
  /** The instance's status, under the name that recorded histories have. */
  standing: InstanceStatus;
}

/** What an instance's workflow ends with. */
export type InstanceResult = Pick<InstanceStatus, 'label' | 'kill_cause' | 'kill_reason' | 'cost_usd'>;

/** `unclear`: a create was sent, and may have made a machine. `settled`: it has a machine, or certainly has none. */
export type RentalPhase = 'unsent' | 'unclear' | 'settled';

export function rentalPhase(row: Record<'market_id' | 'destroyed_at' | 'create_sent_at', string | null>): RentalPhase {
  if (row.market_id !== null || row.destroyed_at !== null) return 'settled';
  return row.create_sent_at === null ? 'unsent' : 'unclear';
}

/** A `kill` signal always kills. Its reason is kept only if it is short text. */
export function killReasonIn(input: unknown): string {
  const isShortText = typeof input === 'string' && input.trim() !== '' && input.length <= 500;
  return isShortText ? input : 'killed by a signal';
}

export const cancelledReason = 'its workflow was cancelled';
