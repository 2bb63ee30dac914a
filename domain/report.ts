import type { State, Step } from './lifecycle.js';

/** What a machine tells its workflow. */
export type Report =
  { step: Exclude<Step, 'bench-done'> } | { step: 'bench-done'; rate: number } | { step: 'failed'; message: string };

export type Verdict = { kind: 'accepted'; passed: boolean } | { kind: 'refused'; reason: string };

/** All that an instance's workflow knows of its row. */
export interface Standing {
  /** Grows with every change that the workflow must hear of, so the newest standing is known. */
  revision: number;
  state: State;
  label: string;
  gpu: string;
  dph: number;
  /** When the state's timer fires. Null in a state that has none. */
  deadlineMs: number | null;
}
