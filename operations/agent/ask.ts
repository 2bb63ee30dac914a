import { notificationsByIds } from '../../adapters/postgres/agent/inbox.js';
import {
  findOpenRun,
  insertSteps,
  type OpenRun,
  type RunStep,
  stepsOfRuns,
  updateWork,
} from '../../adapters/postgres/agent/runs.js';
import { writeAgentState } from '../../adapters/postgres/agent/state.js';
import { isOrder } from '../../domain/agent/orders.js';
import type { AgentState } from '../../domain/agent/state.js';
import type { Turn } from '../../domain/agent/tool-loop.js';
import { type Replied, takeTurn } from '../../domain/agent/turn.js';
import { oneLine, plural } from '../../domain/format.js';
import { dayMs } from '../../domain/time.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { recall } from './notes.js';
import { toolSpecs } from './tools/index.js';
import { actionsIn, briefingKey, exchangesIn, mustDecide } from './transcript.js';

type Deps = Needs<'dataDir' | 'fleet' | 'llm' | 'markets' | 'node' | 'webhook' | 'workload'>;

const failed = (error: string): Turn => ({ kind: 'failed', failure: { error, retryAfterMs: null }, blip: false });
const replyKey = (step: number): string => `reply-${step}`;

function stepsOf(replied: Replied, step: number): RunStep[] {
  const briefing = { key: briefingKey, message: { role: 'user', content: replied.briefing.text } as const, turn: null };
  const said = replied.messages.map((message) =>
    message.role === 'assistant'
      ? { key: replyKey(step), message, turn: replied.turn }
      : { key: `correction-${step}`, message, turn: null },
  );
  return [...(step === 1 ? [briefing] : []), ...said].map((each) => ({ ...each, action: null }));
}

async function store(ctx: Deps, open: OpenRun, step: number, replied: Replied, state: AgentState): Promise<void> {
  const { briefing, prompt, usage } = replied;
  const first = open.work.shown ?? {
    ids: briefing.seen.map(({ id }) => id),
    calls: briefing.callsShown,
    isInstructed: briefing.seen.some(isOrder),
  };
  const shown = { ...first, messages: prompt.messages.length };
  const tokens = { prompt: state.tokens.prompt + usage.prompt, completion: state.tokens.completion + usage.completion };
  await ctx.db.transaction().execute(async (db) => {
    if (!(await updateWork(db, open.run, { ...open.work, shown }, usage))) return;
    await insertSteps(db, open.run, stepsOf(replied, step));
    await writeAgentState(db, {
      state: { ...state, tokens, promptLimits: replied.promptLimits },
      memory: prompt.memory,
    });
  });
}

async function warnOfCrowding(ctx: Deps, { prompt: { crowdedOut } }: Replied): Promise<void> {
  const [first] = crowdedOut;
  if (first === undefined) return;
  const what = `${plural(crowdedOut.length, 'note or standing instruction')}, such as "${oneLine(first.text, 100)}"`;
  const message = `The agent's prompt has no room for ${what}. Give it more with: drover config set agent_token_budget=N`;
  await raiseAlert(ctx, { key: 'agent_memory_full', severity: 'warning', message, expiresInMs: dayMs });
}

/** One request to the LLM. A reply is stored before this returns, and a step that has its reply is not asked again. */
export async function askLlm(ctx: Deps, run: number, step: number, signal?: AbortSignal): Promise<Turn> {
  const [open, steps, { state, memory, notes }, settings] = await Promise.all([
    findOpenRun(ctx.db, run),
    stepsOfRuns(ctx.db, run),
    recall(ctx),
    readSettings(ctx),
  ]);
  const answered = steps.find(({ key }) => key === replyKey(step))?.turn;
  if (answered) return answered;
  if (open === null) return failed('The run has ended.');
  if (open.work.standsInFor !== null) return failed(open.work.standsInFor.error);
  if (ctx.llm === null) return failed('This worker has no AGENT_LLM_BASE_URL, although another has.');

  const replied = await takeTurn(
    {
      turnId: `run-${run}/step-${step}`,
      settings,
      tools: toolSpecs,
      situation: open.work.situation,
      pending: await notificationsByIds(ctx.db, open.work.shown?.ids ?? open.work.pendingIds),
      state,
      memory,
      // This run's own notes are in its exchanges, and would change the cached start of the prompt.
      notes: notes.filter((note) => note.run !== run),
      exchanges: exchangesIn(steps),
      actions: actionsIn(steps),
      mustDecide: mustDecide(open.work),
    },
    { llm: ctx.llm, nowMs: ctx.clock.nowMs, signal },
  );
  if (!('messages' in replied)) {
    // A request that this worker broke off says nothing about the LLM.
    signal?.throwIfAborted();
    return replied.turn;
  }
  await store(ctx, open, step, replied, state);
  await warnOfCrowding(ctx, replied);
  return replied.turn;
}
