import { notificationsByIds, pendingIds } from '../../adapters/postgres/agent/inbox.js';
import { judgeRun } from '../../domain/agent/outcome.js';
import { plannedCalls } from '../../domain/agent/proposal.js';
import type { RunEnding } from '../../domain/agent/tool-loop.js';
import { draftRequest } from '../../domain/agent/turn.js';
import type { AgentAction, DryRun } from '../../domain/agent/views.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { checkLaunch } from '../instance/launch.js';
import { asRefusal } from './as-refusal.js';
import { assess, readApprovals } from './assess.js';
import { checkChange } from './changes.js';
import { checkCopy } from './live-world.js';
import { recall } from './notes.js';
import { mostNotificationsInRun } from './observe.js';
import { liveReaders } from './readers.js';
import { firstTurn, type Opening, Rehearsal, type RehearsalFleet } from './rehearsal.js';
import { viewOf } from './transcript.js';

type Deps = Needs<
  'dataDir' | 'fleet' | 'instanceWorkflows' | 'llm' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'
>;

const liveFleet = (ctx: Deps): RehearsalFleet => ({
  ...liveReaders(ctx),
  checkLaunch({ offerId, copy, bidDph }) {
    checkCopy(ctx, offerId, copy);
    return checkLaunch(ctx, { offerId, bidDph, by: 'agent', reason: 'dry run' }).catch(asRefusal);
  },
  checkChange: (change) => checkChange(ctx, change),
});

const provisos = { auto: '', approve: ', once approved', observe: ', were autonomy not observe' } as const;

function undone(action: AgentAction, { autonomy }: Settings): AgentAction {
  if (action.outcome === 'refused') return action;
  const actionLine = action.detail.replace(/^./, (initial) => initial.toLowerCase()).replace(/^began /, 'begun ');
  const proviso = action.outcome === 'done' && /_(instance|host)$/.test(action.tool) ? provisos[autonomy] : '';
  return { ...action, outcome: 'withheld', detail: `Would have ${actionLine}${proviso}` };
}

async function rehearse(ctx: Deps, rehearsal: Rehearsal, opening: Opening, signal?: AbortSignal): Promise<RunEnding> {
  const { pending, situation } = opening;
  if (pending.length === 0 && situation.proposal.length === 0) return { kind: 'fast' };
  if (ctx.llm !== null) return rehearsal.play(ctx.llm, signal);
  for (const call of plannedCalls(situation.proposal)) await rehearsal.call(call);
  return { kind: 'planned' };
}

/** What a run would do now. It needs no durability, so it happens in the caller's process, beside any real run. */
export async function dryRun(ctx: Deps, signal?: AbortSignal): Promise<DryRun> {
  const pending = await notificationsByIds(ctx.db, await pendingIds(ctx.db, mostNotificationsInRun));
  const { situation, snapshot, settings } = await assess(ctx, await readApprovals(ctx));
  const { state, memory, notes } = await recall(ctx);
  const opening = { settings, situation, pending, state, memory, notes };
  const rehearsal = new Rehearsal(opening, liveFleet(ctx), { snapshot, settings });
  const ending = await rehearse(ctx, rehearsal, opening, signal);

  const actions = rehearsal.actions.map((action) => undone(action, settings));
  const nowMs = ctx.clock.nowMs();
  const record = { situation, ending, actions, answer: rehearsal.answer };
  const { path, summary, error } = judgeRun(
    { ...record, mayHaveActed: false, callsShown: 0, heardOperator: false },
    { state, settings, nowMs },
  );
  const draft = draftRequest(firstTurn(opening));
  return {
    run: null,
    dry_run: true,
    started_at: situation.now,
    ended_at: toIso(nowMs),
    trigger: 'manual',
    path,
    summary,
    actions,
    status: situation.status,
    error,
    notifications_consumed: 0,
    llm_calls: rehearsal.llmCalls,
    tokens: rehearsal.tokens,
    prompt: draft.prompt.messages.map(viewOf),
    prompt_tokens: draft.promptTokens,
    replies: rehearsal.exchanges.map(viewOf),
  };
}
