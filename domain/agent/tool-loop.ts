import type { ToolCall } from './llm.js';

/** A call by reference. Its arguments and its result stay out of the workflow's history. */
export interface CallRef {
  id: string;
  /** For people: `launch_instance 123`. */
  summary: string;
}

export function refOf({ id, name, arguments: { offer_id, instance, host } }: ToolCall): CallRef {
  const summary = `${name} ${JSON.stringify(offer_id ?? instance ?? host ?? '')}`.replace(/[^\w. -]/g, '');
  return { id, summary: summary.slice(0, 70).trim() };
}

export interface LlmFailure {
  error: string;
  /** How long the endpoint asked to be left alone. */
  retryAfterMs: number | null;
  /** The model read the run and replied, but left the proposal open. */
  isIndecision?: true;
}

/** What came of one request to the LLM. */
export type Turn =
  | { kind: 'calls'; calls: CallRef[] }
  | { kind: 'answered' }
  /** The reply was no decision, and the model has been told why. */
  | { kind: 'flawed'; flaw: string }
  /** Its words left the proposal open or claimed what no call did, and it has been asked once more. */
  | { kind: 'unsettled' }
  /** `blip` says that asking again in a moment may work. */
  | { kind: 'failed'; failure: LlmFailure; blip: boolean };

export type LoopEnding = { kind: 'answered' } | { kind: 'capped' } | { kind: 'llm_failed'; failure: LlmFailure };

export type RunEnding =
  | LoopEnding
  | { kind: 'fast' }
  /** The planner decided, because there is no LLM or in place of one that is down. */
  | { kind: 'planned' }
  | { kind: 'stood_in'; failure: LlmFailure }
  | { kind: 'interrupted'; error: string };

export interface LoopSteps {
  ask(step: number): Promise<Turn>;
  call(call: CallRef): Promise<unknown>;
  sleep(ms: number): Promise<unknown>;
}

const blipWaitsMs = [250, 1000];
const mostFlaws = 3;

async function askThroughBlips(steps: LoopSteps, step: number): Promise<Turn> {
  let turn = await steps.ask(step);
  for (const waitMs of blipWaitsMs) {
    if (turn.kind !== 'failed' || !turn.blip) break;
    await steps.sleep(Math.max(waitMs, turn.failure.retryAfterMs ?? 0));
    turn = await steps.ask(step);
  }
  return turn;
}

/** Asks the LLM and makes its calls, in order, until it answers in words. Runs, dry runs and the eval all use it. */
export async function runToolLoop(steps: LoopSteps, maxSteps: number): Promise<LoopEnding> {
  let flaws = 0;
  for (let step = 1; step <= maxSteps; step++) {
    const turn = await askThroughBlips(steps, step);
    if (turn.kind === 'answered') return turn;
    if (turn.kind === 'failed') return { kind: 'llm_failed', failure: turn.failure };
    if (turn.kind === 'calls') {
      for (const call of turn.calls) await steps.call(call);
    } else if (turn.kind === 'flawed' && ++flaws === Math.min(mostFlaws, maxSteps)) {
      const error = `The LLM gave no usable reply in ${flaws} tries (${turn.flaw.replaceAll('_', ' ')}).`;
      return { kind: 'llm_failed', failure: { error, retryAfterMs: null } };
    }
  }
  return { kind: 'capped' };
}
