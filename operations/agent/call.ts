import { findOpenRun, insertSteps, type OpenRun, stepsOfRuns, updateWork } from '../../adapters/postgres/agent/runs.js';
import { readAgentState } from '../../adapters/postgres/agent/state.js';
import { tokenShare } from '../../domain/agent/budget.js';
import { plannedCalls } from '../../domain/agent/proposal.js';
import { roomFor } from '../../domain/agent/turn.js';
import type { AgentAction } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { actingAs } from '../audit/record.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { liveWorld, type Mandate } from './live-world.js';
import { isActing, runTool, toolSpecs } from './tools/index.js';
import { actionsIn, callsIn, exchangesIn } from './transcript.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

export const mandateOf = ({ run, key, work }: OpenRun, settings: Settings, callId: string): Mandate => ({
  run,
  key,
  settings,
  situation: work.situation,
  isInstructed: work.shown?.isInstructed ?? false,
  isRetry: work.attempting === callId,
});

/** What a call came to, for the workflow's history. */
function describeOutcome(ctx: Deps, action: AgentAction | null, content: string | undefined): string {
  return oneLine(ctx.redact(action === null ? `read: ${content}` : `${action.outcome}: ${action.detail}`), 400);
}

/**
 * Makes one call of the LLM's or the planner's, and answers with what it came to. A call that has its result is
 * not made again. One that lost its result in a crash is, and every tool that acts is idempotent for that.
 */
export async function callTool(ctx: Deps, run: number, callId: string): Promise<string> {
  const steps = await stepsOfRuns(ctx.db, run);
  const made = steps.find(({ key }) => key === callId);
  if (made !== undefined) return describeOutcome(ctx, made.action, made.message?.content);
  const open = await findOpenRun(ctx.db, run);
  if (open === null) return 'not made: the run has ended';
  const asked = callsIn(exchangesIn(steps)).find(({ id }) => id === callId);
  const call = asked ?? plannedCalls(open.work.situation.proposal).find(({ id }) => id === callId);
  if (call === undefined)
    throw new DroverError('not_found', `Run ${run} has no call ${callId}: the database is older than the run.`);

  if (isActing(call.name)) await updateWork(ctx.db, run, { ...open.work, attempting: callId });
  const settings = await readSettings(ctx);
  const room = roomFor({ settings, tools: toolSpecs, state: await readAgentState(ctx.db) }, ctx.clock.nowMs());
  const acting = actingAs(ctx, { by: asked === undefined ? 'planner' : 'agent', via: 'agent' });
  const world = liveWorld(acting, mandateOf(open, settings, callId));
  const scope = { world, resultTokens: tokenShare('work', room) };
  const { content, action } = await runTool(call, scope, actionsIn(steps));
  const message = asked === undefined ? null : ({ role: 'tool', toolCallId: callId, content } as const);
  await insertSteps(ctx.db, run, [{ key: callId, message, turn: null, action }]);
  if (action !== null)
    ctx.log.info(`Run ${run}: ${action.detail}`, { event: 'action', tool: action.tool, outcome: action.outcome });
  return describeOutcome(ctx, action, content);
}
