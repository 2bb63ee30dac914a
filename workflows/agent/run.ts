import { ActivityFailure, isCancellation, rootCause, sleep } from '@temporalio/workflow';
import type { NextRun, Observation, Wake } from '../../domain/agent/steps.js';
import { type CallRef, type RunEnding, runToolLoop } from '../../domain/agent/tool-loop.js';
import { bookkeeping, runStep } from './activities.js';
import type { Inbox } from './inbox.js';

export interface Progress {
  doing(what: string): void;
  ended(run: number, summary: string): void;
}

async function decide(run: number, observation: Observation, progress: Progress): Promise<RunEnding> {
  const step = (what: string): ReturnType<typeof runStep> => {
    progress.doing(`Run ${run}: ${what}`);
    return runStep(`Run ${run}: ${what}`);
  };
  const call = ({ id, summary }: CallRef): Promise<string> => step(summary).callTool(run, id);

  if (!observation.hasLlm) {
    for (const proposed of observation.proposal) await call(proposed);
    return { kind: 'planned' };
  }
  const ending = await runToolLoop(
    {
      ask: (number) => step(`ask the LLM (step ${number})`).askLlm(run, number),
      call,
      sleep: (ms) => sleep(ms, { summary: 'Before asking the LLM again' }),
    },
    observation.maxSteps,
  );
  if (ending.kind !== 'llm_failed') return ending;

  const proposal = await step('see whether the planner stands in').standIn(run, ending.failure);
  if (proposal === null) return ending;
  for (const proposed of proposal) await call(proposed);
  return { kind: 'stood_in', failure: ending.failure };
}

function interruptedBy(error: unknown): RunEnding {
  if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
  return { kind: 'interrupted', error: rootCause(error) ?? error.message };
}

/** Observe, decide, commit. Every step stores its result, so the same `wake` again takes up where it stopped. */
export async function runOnce(wake: Wake, inbox: Inbox, progress: Progress): Promise<NextRun> {
  progress.doing(`Observing (${wake.trigger})`);
  const observation = await inbox.reconcile(() => bookkeeping(`Observe (${wake.trigger})`).observe(wake));
  const { run, pending, proposesChange } = observation;
  if (run === null) return observation;

  // Notifications come first: numbers that look right must not hide what just happened.
  const ending: RunEnding =
    pending.length > 0 || proposesChange
      ? await decide(run, observation, progress).catch(interruptedBy)
      : { kind: 'fast' };

  const committed = await inbox.reconcile(() => bookkeeping(`Run ${run}: commit`).commitRun(run, ending));
  progress.ended(run, committed.summary);
  return committed;
}
