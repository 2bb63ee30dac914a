import { oneLine } from '../format.js';
import type { Settings } from '../schemas/settings/index.js';
import { dayMs } from '../time.js';
import { falseClaimIn } from './account.js';
import { type Briefing, type Situation, writeBriefing } from './briefing.js';
import { tokenShare, tokensOf, toolTokens } from './budget.js';
import { indecision, isUndecided } from './decision.js';
import { corrections } from './instructions.js';
import { type ChatMessage, type Llm, LlmError, type LlmReply, type ToolCall, type ToolSpec } from './llm.js';
import { describeActions } from './memory.js';
import type { Notification } from './notification.js';
import { composePrompt, type Prompt, type PromptParts, roomIn } from './prompt.js';
import type { AgentState, PromptLimits } from './state.js';
import { refOf, type Turn } from './tool-loop.js';
import type { AgentAction, TokenCount } from './views.js';

/** All that goes into one request to the LLM. */
export interface TurnParts extends Pick<PromptParts, 'notes' | 'memory' | 'exchanges'> {
  /** What this run has done so far. */
  actions: readonly AgentAction[];
  /** Words alone do not settle the proposal. */
  mustDecide: boolean;
  turnId: string;
  settings: Settings;
  tools: ToolSpec[];
  situation: Situation;
  pending: readonly Notification[];
  state: Pick<AgentState, 'outage' | 'promptLimits'>;
}

export interface Draft {
  briefing: Briefing;
  prompt: Prompt;
  promptTokens: number;
  replyTokens: number;
}

export interface Replied extends Draft {
  turn: Turn;
  /** The reply, and the correction if it was flawed. */
  messages: ChatMessage[];
  usage: TokenCount;
  promptLimits: PromptLimits | null;
}

const objections: string[] = [corrections.undecided, corrections.false_claim];
const mostOverflows = 4;
const leastReplyTokens = 256;
const longestArguments = 4000;
/** A longer wait is left to the back-off between runs, during which the agent is free. */
const longestBlipMs = 5000;

function limitsOf(settings: Settings, promptLimits: PromptLimits | null, nowMs: number): Omit<PromptLimits, 'untilMs'> {
  const own = { promptTokens: settings.agent_token_budget, replyTokens: settings.llm_max_tokens };
  if (promptLimits === null || promptLimits.untilMs <= nowMs) return own;
  return {
    promptTokens: Math.min(own.promptTokens, promptLimits.promptTokens),
    replyTokens: Math.min(own.replyTokens, promptLimits.replyTokens),
  };
}

export function roomFor(parts: Pick<TurnParts, 'settings' | 'tools' | 'state'>, nowMs: number): number {
  return roomIn(
    limitsOf(parts.settings, parts.state.promptLimits, nowMs).promptTokens,
    parts.tools,
    parts.settings.unit,
  );
}

export function draftRequest(parts: TurnParts): Draft {
  const nowMs = Date.parse(parts.situation.now);
  const roomTokens = roomFor(parts, nowMs);
  const briefing = writeBriefing(
    parts.situation,
    parts.pending,
    parts.state.outage,
    tokenShare('briefing', roomTokens),
  );
  const prompt = composePrompt({
    ...parts,
    roomTokens,
    unit: parts.settings.unit,
    actionLines: describeActions(parts.actions),
    briefing: briefing.text,
  });
  const { replyTokens } = limitsOf(parts.settings, parts.state.promptLimits, nowMs);
  return { briefing, prompt, promptTokens: tokensOf(prompt.messages) + toolTokens(parts.tools), replyTokens };
}

/** The window holds the reply too. Fitting the window that the server names comes first, then shrinking blindly. */
function limitsAfterOverflow(draft: Draft, parts: TurnParts, contextTokens: number | undefined): PromptLimits {
  const nowMs = Date.parse(parts.situation.now);
  const untilMs = nowMs + dayMs;
  if (contextTokens !== undefined && draft.promptTokens + draft.replyTokens > contextTokens) {
    const replyTokens = Math.max(leastReplyTokens, Math.min(draft.replyTokens, Math.floor(contextTokens / 4)));
    return { promptTokens: contextTokens - replyTokens, replyTokens, untilMs };
  }
  const replyTokens = Math.max(leastReplyTokens, Math.floor(draft.replyTokens * 0.7));
  return { promptTokens: Math.floor(draft.promptTokens * 0.7), replyTokens, untilMs };
}

function bounded(call: ToolCall): ToolCall {
  if (JSON.stringify(call.arguments).length <= longestArguments) return call;
  return { ...call, arguments: {}, defect: `The arguments are over ${longestArguments} characters. Be brief.` };
}

/** Why an answer in words will not do. */
function objectionTo(
  answer: string,
  { mustDecide, situation, actions }: TurnParts,
): 'undecided' | 'false_claim' | null {
  if (mustDecide && isUndecided(situation.proposal, actions)) return 'undecided';
  return falseClaimIn(answer, actions) === null ? null : 'false_claim';
}

/** The model is asked once more. After that an open proposal is its failure, and a claim merely stands beside its deeds. */
function readAnswer(said: ChatMessage, parts: TurnParts): Pick<Replied, 'turn' | 'messages'> {
  const objection = objectionTo(said.content, parts);
  const wasAsked = parts.exchanges.some(({ role, content }) => role === 'user' && objections.includes(content));
  const step = parts.exchanges.filter(({ role }) => role === 'assistant').length + 1;
  if (objection !== null && !wasAsked && step < parts.settings.agent_max_steps) {
    return { turn: { kind: 'unsettled' }, messages: [said, { role: 'user', content: corrections[objection] }] };
  }
  const turn: Turn =
    objection === 'undecided' ? { kind: 'failed', failure: indecision, blip: false } : { kind: 'answered' };
  return { turn, messages: [said] };
}

function readReply(reply: LlmReply, parts: TurnParts): Pick<Replied, 'turn' | 'messages'> {
  const said = { role: 'assistant', content: reply.content, reasoning: reply.reasoning, echo: reply.echo } as const;
  if (reply.flaw !== null) {
    const correction = { role: 'user', content: corrections[reply.flaw] } as const;
    const flawed = { ...said, content: reply.content.trim() || '(nothing)' };
    return { turn: { kind: 'flawed', flaw: reply.flaw }, messages: [flawed, correction] };
  }
  if (reply.toolCalls.length === 0) return readAnswer(said, parts);
  const toolCalls = reply.toolCalls.map(bounded);
  const calls = toolCalls.map(refOf);
  return { turn: { kind: 'calls', calls }, messages: [{ ...said, toolCalls }] };
}

/** A request that hangs must not outlast the patience after which the planner stands in. */
const timeoutMsOf = ({ llm_timeout, llm_patience }: Settings): number =>
  1000 * (llm_patience > 0 ? Math.min(llm_timeout, Math.max(1, llm_patience)) : llm_timeout);

function failed({ kind, message, hints }: LlmError, parts: TurnParts, timedOut: boolean): Turn & { kind: 'failed' } {
  const retryAfterMs = hints.retryAfterMs ?? null;
  const blip = kind === 'transient' && !timedOut && parts.state.outage === null && (retryAfterMs ?? 0) <= longestBlipMs;
  return { kind: 'failed', failure: { error: oneLine(message, 400), retryAfterMs }, blip };
}

export interface Caller {
  llm: Llm;
  nowMs(): number;
  signal?: AbortSignal;
}

/** One step's request. When it overflows the model's context, the memory is compacted and it is sent again. */
export async function takeTurn(
  given: TurnParts,
  caller: Caller,
): Promise<Replied | { turn: Turn & { kind: 'failed' } }> {
  const { settings, tools, turnId } = given;
  const timeoutMs = timeoutMsOf(settings);
  let parts = given;
  for (let overflows = 0; ; overflows++) {
    const draft = draftRequest(parts);
    const sentMs = caller.nowMs();
    try {
      const reply = await caller.llm.complete({
        messages: draft.prompt.messages,
        tools,
        turnId,
        maxOutputTokens: draft.replyTokens,
        timeoutMs,
        extraBody: settings.llm_extra_body,
        signal: caller.signal,
      });
      const usage = { prompt: reply.usage.promptTokens, completion: reply.usage.completionTokens };
      return { ...draft, ...readReply(reply, parts), usage, promptLimits: parts.state.promptLimits };
    } catch (error) {
      if (!(error instanceof LlmError)) throw error;
      const timedOut = caller.nowMs() - sentMs > timeoutMs / 2;
      if (error.kind !== 'overflow' || overflows === mostOverflows) return { turn: failed(error, parts, timedOut) };
      parts = {
        ...parts,
        state: { ...parts.state, promptLimits: limitsAfterOverflow(draft, parts, error.hints.contextTokens) },
      };
    }
  }
}
