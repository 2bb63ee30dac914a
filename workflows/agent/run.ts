import { ActivityFailure, isCancellation, rootCause, sleep } from '@temporalio/workflow';
import type { AgentActivities } from '../../activities/agent.js';
import { indecision } from '../../domain/agent/decision.js';
import type { NextRun, Observation } from '../../domain/agent/steps.js';
import { type CallRef, type RunEnding, runToolLoop } from '../../domain/agent/tool-loop.js';
import { bookkeeping, runStep } from './activities.js';
import type { Inbox } from './inbox.js';
import type { Journal } from './journal.js';

export interface Progress {
  figures: Observation['figures'];
  doing(what: string): void;
  ended(run: number, summary: string): void;
}

async function decide(run: number, observation: Observation, journal: Journal, progress: Progress): Promise<RunEnding> {
  const step = <T>(what: string, act: (activities: AgentActivities) => Promise<T>): Promise<T> =>
    journal.take(() => {
      progress.doing(`Run ${run}: ${what}`);
      return act(runStep(`Run ${run}: ${what}`));
    });
  const call = ({ id, summary }: CallRef): Promise<string> => step(summary, ({ callTool }) => callTool(run, id));

  if (!observation.hasLlm) {
    for (const proposed of observation.proposal) await call(proposed);
    return { kind: 'planned' };
  }
  const ending = await runToolLoop(
    {
      ask: (number) => step(`ask the LLM (step ${number})`, ({ askLlm }) => askLlm(run, number)),
      call,
      sleep: (ms) => journal.take(() => sleep(ms, { summary: 'Before asking the LLM again' })),
    },
    observation.maxSteps,
  );
  const mayBeUndecided = ending.kind === 'capped' && observation.mustDecide;
  if (ending.kind !== 'llm_failed' && !mayBeUndecided) return ending;

  const failure = ending.kind === 'llm_failed' ? ending.failure : indecision;
  const proposal = await step('see whether the planner stands in', ({ standIn }) => standIn(run, failure));
  if (proposal === null) return ending;
  for (const proposed of proposal) await call(proposed);
  return { kind: 'stood_in', failure };
}

function interruptedBy(error: unknown): RunEnding {
  if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
  return { kind: 'interrupted', error: rootCause(error) ?? error.message };
}

/** Observe, decide, commit. */
export async function runOnce(journal: Journal, inbox: Inbox, progress: Progress): Promise<NextRun> {
  const { wake } = journal;
  progress.doing(`Observing (${wake.trigger})`);
  const observation = await journal.take(() =>
    inbox.reconcile(() => bookkeeping(`Observe (${wake.trigger})`).observe(wake)),
  );
  const { run, pending, proposesChange } = observation;
  progress.figures = observation.figures ?? progress.figures;
  if (run === null) return observation;

  // Notifications come first: numbers that look right must not hide what just happened.
  const ending: RunEnding =
    pending.length > 0 || proposesChange
      ? await decide(run, observation, journal, progress).catch(interruptedBy)
      : { kind: 'fast' };

  const committed = await inbox.reconcile(() => bookkeeping(`Run ${run}: commit`).commitRun(run, ending));
  progress.ended(run, committed.summary);
  return committed;
}
