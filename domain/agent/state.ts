import type { Settings } from '../schemas/settings/index.js';
import { minuteMs } from '../time.js';
import type { ProposedCall } from './proposal.js';
import type { TokenCount } from './views.js';

/** The time since the LLM last saw a run through. */
export interface Outage {
  since: string;
  error: string;
  /** When the endpoint asked to be called again. */
  retryAtMs: number | null;
  plannerStoodIn: boolean;
  /** The last few things that the planner did meanwhile, and how many there were. */
  actionLines: string[];
  actionCount: number;
}

/** A proposal that the LLM did not follow. Offers come and go, so it is known by its kinds of call alone. */
export interface Declined {
  kinds: string;
  times: number;
  atMs: number;
}

/** Limits below the settings, learned from a context overflow. */
export interface PromptLimits {
  promptTokens: number;
  replyTokens: number;
  untilMs: number;
}

/** What one run leaves for the next, apart from the memory. */
export interface AgentState {
  lastEndedMs: number | null;
  /** A reason to run before `agent_interval` is over. */
  wakeAtMs: number | null;
  /** Runs in a row that failed, and runs in a row in which a proposed call was refused. */
  failures: number;
  refusals: number;
  outage: Outage | null;
  declined: Declined | null;
  promptLimits: PromptLimits | null;
  tokens: TokenCount;
}

export const initialState: AgentState = {
  lastEndedMs: null,
  wakeAtMs: null,
  failures: 0,
  refusals: 0,
  outage: null,
  declined: null,
  promptLimits: null,
  tokens: { prompt: 0, completion: 0 },
};

export const kindsOf = (proposal: readonly ProposedCall[]): string =>
  [...new Set(proposal.map((call) => call.tool))].join();

/** When a declined proposal comes back: after 1, 2, 4 and up to 64 intervals. Null when this one was not declined. */
export function returnsAtMs(state: AgentState, proposal: readonly ProposedCall[], settings: Settings): number | null {
  const { declined } = state;
  if (declined === null || declined.kinds !== kindsOf(proposal)) return null;
  // A little early, so that the timer run at that very moment finds it due.
  return declined.atMs + settings.agent_interval * 1000 * (2 ** Math.min(declined.times - 1, 6) - 0.1);
}

export const patienceEndsMs = (since: string, settings: Settings): number =>
  Date.parse(since) + settings.llm_patience * 1000;

/** When the agent runs next, in milliseconds on one clock. */
export interface Schedule {
  timerMs: number;
  debounceMs: number;
  /** After a failed run, news does not bring the next one forward. */
  backingOff: boolean;
}

function retryAtMs(state: AgentState, settings: Settings, endedMs: number): number {
  const longestMs = Math.min(minuteMs, Math.max(5000, settings.agent_interval * 1000));
  const backOffMs = endedMs + Math.min(1000 * 2 ** (state.failures - 1), longestMs);
  const { outage } = state;
  if (outage === null) return backOffMs;
  const askedMs = Math.max(backOffMs, Math.min(outage.retryAtMs ?? 0, endedMs + 5 * minuteMs));
  if (outage.plannerStoodIn) return askedMs;
  return Math.min(askedMs, Math.max(endedMs + 200, patienceEndsMs(outage.since, settings)));
}

/** It follows from the settings as they are now, so a change applies to the timer that is already running. */
export function scheduleOf(state: AgentState, settings: Settings): Schedule {
  const debounceMs = settings.agent_debounce * 1000;
  const endedMs = state.lastEndedMs ?? 0;
  if (state.failures > 0) return { timerMs: retryAtMs(state, settings, endedMs), debounceMs, backingOff: true };
  const timerMs = Math.min(endedMs + settings.agent_interval * 1000, state.wakeAtMs ?? Number.POSITIVE_INFINITY);
  return { timerMs, debounceMs, backingOff: false };
}

export const shifted = (schedule: Schedule, byMs: number): Schedule => ({
  ...schedule,
  timerMs: schedule.timerMs + byMs,
});

/** `newsSinceMs` is when the oldest news that no run has looked at arrived. */
export function nextRunMs(schedule: Schedule, newsSinceMs: number | null): number {
  if (newsSinceMs === null || schedule.backingOff) return schedule.timerMs;
  return Math.min(schedule.timerMs, newsSinceMs + schedule.debounceMs);
}
