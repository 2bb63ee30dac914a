import { pendingIds } from '../../adapters/postgres/agent/inbox.js';
import { findOpenRun, insertRun, type RunWork } from '../../adapters/postgres/agent/runs.js';
import { readAgentState } from '../../adapters/postgres/agent/state.js';
import { proposalRefs } from '../../domain/agent/proposal.js';
import { returnsAtMs } from '../../domain/agent/state.js';
import type { Observation, Wake } from '../../domain/agent/steps.js';
import type { Needs } from '../context.js';
import { noteShownOffers } from '../market/quotes.js';
import { readSettings } from '../settings.js';
import { tidyApprovals } from './approvals.js';
import { assess } from './assess.js';
import { commitRun } from './commit.js';
import { describeNextRun, readNextRun } from './next-run.js';
import { mustDecide } from './transcript.js';

type Deps = Needs<
  | 'agentLogFile'
  | 'dataDir'
  | 'fleet'
  | 'instanceWorkflows'
  | 'llm'
  | 'markets'
  | 'node'
  | 'temporal'
  | 'webhook'
  | 'workload'
>;

/** A longer backlog is read over several runs. */
export const mostNotificationsInRun = 2000;

type Begun = Omit<Observation, 'proposesChange' | 'mustDecide' | 'proposal' | 'hasLlm'>;

const observationOf = (ctx: Deps, begun: Begun, work: RunWork): Observation => ({
  ...begun,
  proposesChange: work.proposesChange,
  mustDecide: mustDecide(work),
  proposal: ctx.llm === null ? proposalRefs(work.situation.proposal) : [],
  hasLlm: ctx.llm !== null,
});

/** Begins a run: what is pending, and what the planner proposes. The same `wake` again finds the run that it began. */
export async function observe(ctx: Deps, wake: Wake): Promise<Observation> {
  // The ids come before the snapshot, so that the numbers are never older than the news beside them.
  const [open, ids, state, approvals] = await Promise.all([
    findOpenRun(ctx.db),
    pendingIds(ctx.db, mostNotificationsInRun),
    readAgentState(ctx.db),
    tidyApprovals(ctx),
  ]);
  if (open?.key === wake.key) {
    const nextRun = await readNextRun(ctx, open.work.pendingIds);
    const maxSteps = (await readSettings(ctx)).agent_max_steps;
    return observationOf(ctx, { ...nextRun, run: open.run, maxSteps }, open.work);
  }
  if (open !== null) {
    await commitRun(ctx, open.run, { kind: 'interrupted', error: 'its workflow was ended' });
    return observe(ctx, wake);
  }

  const { situation, settings, figures, proposedOffers } = await assess(
    ctx,
    approvals,
    wake.trigger === 'notification',
  );
  await noteShownOffers(ctx, proposedOffers);
  const returnsMs = wake.trigger === 'manual' ? null : returnsAtMs(state, situation.proposal, settings);
  const proposesChange = situation.proposal.length > 0 && (ctx.llm === null || (returnsMs ?? 0) <= ctx.clock.nowMs());
  const work: RunWork = {
    situation,
    proposesChange,
    pendingIds: ids,
    shown: null,
    attempting: null,
    standsInFor: null,
  };

  const isOldNews = wake.trigger === 'notification' && ids.length === 0;
  const [run, nextRun] = await Promise.all([
    isOldNews && !proposesChange ? null : insertRun(ctx.db, wake, work),
    describeNextRun(ctx, state, settings, ids),
  ]);
  return observationOf(ctx, { ...nextRun, run, figures, maxSteps: settings.agent_max_steps }, work);
}
