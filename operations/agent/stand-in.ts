import { findOpenRun, stepsOfRuns, updateWork } from '../../adapters/postgres/agent/runs.js';
import { readAgentState } from '../../adapters/postgres/agent/state.js';
import { tookEffect } from '../../domain/agent/account.js';
import { asIndecision, isUndecided } from '../../domain/agent/decision.js';
import { proposalRefs } from '../../domain/agent/proposal.js';
import { patienceEndsMs } from '../../domain/agent/state.js';
import type { CallRef, LlmFailure } from '../../domain/agent/tool-loop.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { noteShownOffers } from '../market/quotes.js';
import { readSettings } from '../settings.js';
import { assess, readApprovals } from './assess.js';
import { actionsIn, mustDecide } from './transcript.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

export const llmDownAlertKey = 'llm_down';

/** After the LLM has failed: the calls that the planner makes in its place, or null while `llm_patience` lasts. */
export async function standIn(ctx: Deps, run: number, given: LlmFailure): Promise<CallRef[] | null> {
  const open = await findOpenRun(ctx.db, run);
  if (open === null) return null;
  if (open.work.standsInFor !== null) return proposalRefs(open.work.situation.proposal);
  const actions = actionsIn(await stepsOfRuns(ctx.db, run));
  const failure = actions.some(tookEffect) ? asIndecision(given) : given;
  const isOpen = mustDecide(open.work) && isUndecided(open.work.situation.proposal, actions);
  if (failure.isIndecision && !isOpen) return null;
  const { outage } = await readAgentState(ctx.db);
  const since = outage?.since ?? open.started_at;
  if (ctx.clock.nowMs() < patienceEndsMs(since, await readSettings(ctx))) return null;

  if (!outage?.plannerStoodIn) {
    const message = `The LLM has failed since ${since}, so the planner stands in. ${failure.error} Check it with: drover ${failure.isIndecision ? 'agent eval' : 'doctor'}`;
    await raiseAlert(ctx, { key: llmDownAlertKey, severity: 'warning', message });
  }
  // The LLM may have hung for minutes since the run looked at the fleet.
  const { situation, proposedOffers } = await assess(ctx, await readApprovals(ctx));
  await noteShownOffers(ctx, proposedOffers);
  const work = { ...open.work, situation: { ...situation, now: open.started_at }, standsInFor: failure };
  await updateWork(ctx.db, run, work);
  return proposalRefs(situation.proposal);
}
