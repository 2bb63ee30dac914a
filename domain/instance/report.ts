import type { KillCause } from './instance.js';
import type { ReportStep, State } from './lifecycle.js';

/** What a machine tells its workflow. */
export type Report =
  | { step: Exclude<ReportStep, 'bench-done'> }
  | { step: 'bench-done'; rate: number }
  | { step: 'failed'; message: string };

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
  /** Grows with every change that the workflow must hear of, so the newest standing is known. */
  revision: number;
  state: State;
  label: string;
  gpu: string;
  dph: number;
  /** When the state's timer fires. Null in a state that has none. */
  deadlineMs: number | null;
}

/** `unclear`: a create was sent, and may have made a machine. `settled`: it has a machine, or certainly has none. */
export type RentalPhase = 'unsent' | 'unclear' | 'settled';

export function rentalPhase(row: Record<'market_id' | 'destroyed_at' | 'create_sent_at', string | null>): RentalPhase {
  if (row.market_id !== null || row.destroyed_at !== null) return 'settled';
  return row.create_sent_at === null ? 'unsent' : 'unclear';
}
