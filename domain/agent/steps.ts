import type { SettingChange } from '../audit/entry.js';
import type { Schedule } from './state.js';
import type { CallRef } from './tool-loop.js';
import type { Trigger } from './views.js';

// What passes between the agent's workflow and its activities. It all goes into the history, so it is all small.

export interface Wake {
  /** Makes a repeated start of a run find the first. */
  key: string;
  trigger: Trigger;
}

/** What the rows say is left to do. */
export interface NextRun {
  /** The oldest few pending notifications. Empty only when none is pending. */
  pending: { id: number; text: string }[];
  /** Counted from now, so that the worker's clock need not agree with the server's. */
  schedule: Schedule;
}

export interface Observation extends NextRun {
  /** Null when no run began, because the notifications that woke the agent had all been consumed. */
  run: number | null;
  /** The planner wants something that the LLM has not just declined. */
  proposesChange: boolean;
  /** The LLM must follow or decline it, or else the run counts as a failure. */
  mustDecide?: boolean;
  proposal: CallRef[];
  hasLlm: boolean;
  maxSteps: number;
  figures?: FleetFigures;
}

/** Where the fleet stood when a run began. */
export interface FleetFigures {
  goal_proofs_hr: number;
  running_proofs_hr: number;
  dph: number;
  max_dph: number;
}

export interface Committed extends NextRun {
  summary: string;
}

/** A signal or an update from a person, as it came. */
export interface QueuedSignal {
  key: string;
  name: string;
  input?: unknown;
  /** What the sender's Temporal client says of itself. */
  identity?: string;
  /** Why the workflow kept the signal's input out. */
  problem?: string;
  /** Its sender waits for the outcome, so a refusal needs no alert. */
  isUpdate?: boolean;
}

/** What an applied signal came to. */
export interface SignalOutcome {
  outcome: string;
  /** Of `setConfig`. */
  changes?: SettingChange[];
  /** Of `say`: the notification's id. */
  message?: number;
}
