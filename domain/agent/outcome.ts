import { formatDuration, oneLine, plural } from '../format.js';
import type { Settings } from '../schemas/settings/index.js';
import { toIso } from '../time.js';
import { listActions, tookEffect } from './account.js';
import type { Situation } from './briefing.js';
import { asIndecision, indecision, isFollowed, isUndecided, metRefusal } from './decision.js';
import { describeActions } from './memory.js';
import { sentences } from './sentences.js';
import { type AgentState, type Declined, kindsOf, type Outage, returnsAtMs } from './state.js';
import type { RunEnding } from './tool-loop.js';
import type { AgentAction, RunPath } from './views.js';

/** A run that is about to end. */
export interface RunRecord {
  situation: Situation;
  ending: RunEnding;
  actions: AgentAction[];
  /** A tool that changes something began, and its result is unknown. */
  mayHaveActed: boolean;
  /** The model's last words, or null when it never replied. */
  answer: string | null;
  /** How many of the proposed calls were put to whoever decided. */
  callsShown: number;
  heardOperator: boolean;
  /** The LLM had to follow or decline the proposal. */
  mustDecide?: boolean;
}

export interface Outcome {
  path: RunPath;
  summary: string;
  error: string | null;
  /** It consumes the notifications that it saw. */
  commits: boolean;
  state: AgentState;
}

interface Moment {
  state: AgentState;
  settings: Settings;
  nowMs: number;
}

const keptOutageActions = 20;

const hasActed = (run: RunRecord): boolean => run.mayHaveActed || run.actions.some(tookEffect);

function fastSummary({ situation }: RunRecord, { state, settings, nowMs }: Moment): string {
  const returnsMs = returnsAtMs(state, situation.proposal, settings);
  const wait = formatDuration(Math.max(0, (returnsMs ?? 0) - nowMs) / 1000);
  const declined = returnsMs !== null && `The LLM declined the planner's proposal, which comes back in ${wait}`;
  return `Fast-path: ${sentences(situation.status, declined)}`;
}

function summaryOf(run: RunRecord, moment: Moment): string {
  const { ending, situation } = run;
  const done = listActions(run.actions);
  const kept = !commits(run) && 'The notifications stay pending';
  const said = wasUndecided(run) && Boolean(run.answer) && `The LLM said: ${run.answer}`;
  switch (ending.kind) {
    case 'fast':
      return fastSummary(run, moment);
    case 'answered':
      return run.answer ?? '';
    case 'capped':
      return sentences(`Stopped after ${plural(moment.settings.agent_max_steps, 'step')} (agent_max_steps)`);
    case 'planned': {
      const unread = run.heardOperator && 'No LLM is configured, so nobody can act on your message';
      return `Planner: ${sentences(situation.status, done, unread)}`;
    }
    case 'stood_in':
      return `Planner, standing in for the LLM: ${sentences(situation.status, done, said)}`;
    case 'llm_failed':
      return sentences(`The LLM failed: ${ending.failure.error}`, said, kept);
    case 'interrupted':
      return sentences(`Interrupted: ${ending.error}`, pathOf(run) !== 'llm' && done, kept);
  }
}

function pathOf({ ending, answer, actions }: RunRecord): RunPath {
  if (ending.kind === 'fast') return 'fast';
  if (ending.kind === 'planned' || ending.kind === 'stood_in') return 'planner';
  if (ending.kind !== 'interrupted' || answer !== null) return 'llm';
  return actions.length > 0 ? 'planner' : 'fast';
}

const wasUndecided = ({ ending }: RunRecord): boolean => 'failure' in ending && ending.failure.isIndecision === true;

/** A model that left the proposal open has still read the news, and must not be given the operator's orders twice. */
function commits(run: RunRecord): boolean {
  const { kind } = run.ending;
  if (wasUndecided(run)) return true;
  if (kind === 'llm_failed' || kind === 'interrupted') return pathOf(run) === 'llm' && hasActed(run);
  return kind !== 'fast' && kind !== 'stood_in';
}

function nextOutage(run: RunRecord, { state, nowMs }: Moment): Outage | null {
  const { ending } = run;
  if (ending.kind === 'fast') return state.outage?.plannerStoodIn ? state.outage : null;
  if (ending.kind === 'interrupted') return state.outage;
  if (ending.kind !== 'llm_failed' && ending.kind !== 'stood_in') return null;
  // A model that acted in this run was alive in it, and has been told of any earlier outage.
  const wasSound = commits(run) && !wasUndecided(run);
  const earlier = wasSound ? null : state.outage;
  const actionLines = ending.kind === 'stood_in' ? describeActions(run.actions) : [];
  return {
    since: earlier?.since ?? (wasSound ? toIso(nowMs) : run.situation.now),
    error: ending.failure.error,
    retryAtMs: ending.failure.retryAfterMs === null ? null : nowMs + ending.failure.retryAfterMs,
    plannerStoodIn: ending.kind === 'stood_in' || (earlier?.plannerStoodIn ?? false),
    actionLines: [...(earlier?.actionLines ?? []), ...actionLines].slice(-keptOutageActions),
    actionCount: (earlier?.actionCount ?? 0) + actionLines.length,
  };
}

function nextDeclined(run: RunRecord, { state, settings, nowMs }: Moment): Declined | null {
  const { proposal } = run.situation;
  if (proposal.length === 0 || isFollowed(run.situation.proposal, run.actions) || run.ending.kind === 'planned')
    return null;
  if (
    (run.ending.kind !== 'answered' && run.ending.kind !== 'capped') ||
    metRefusal(run.situation.proposal, run.actions)
  )
    return state.declined;
  const returnsMs = returnsAtMs(state, proposal, settings);
  // It came along with a notification before it was due, which says nothing about how long it has been ignored.
  if (returnsMs !== null && returnsMs > nowMs) return state.declined;
  return { kinds: kindsOf(proposal), times: returnsMs === null ? 1 : (state.declined?.times ?? 0) + 1, atMs: nowMs };
}

/** A refused call is tried again at growing intervals, an unfinished plan goes on at once, and approvals expire. */
function followUpMs(run: RunRecord, refusals: number, { nowMs, settings }: Moment): number {
  const hasMoreToDo =
    refusals === 0 && isFollowed(run.situation.proposal, run.actions) && run.situation.proposed > run.callsShown;
  if (hasMoreToDo) return nowMs;
  const waitsMs = [
    refusals > 0 && 1000 * 2 ** Math.min(refusals, 20),
    run.actions.some(({ outcome }) => outcome === 'waiting') && settings.approval_timeout * 1000,
  ];
  return nowMs + Math.min(...waitsMs.filter((ms) => ms !== false));
}

/** The model's words keep their lines, but nothing that would steer a terminal or that Postgres refuses. */
const answerOf = (text: string): string =>
  text
    .slice(0, 4000)
    .split('\n')
    .map((line) => oneLine(line, 4000))
    .join('\n')
    .trim();

function errorOf(ending: RunEnding): string | null {
  if (ending.kind === 'interrupted') return ending.error;
  return 'failure' in ending ? ending.failure.error : null;
}

function endingOf(run: RunRecord): RunEnding {
  const { ending } = run;
  if (!run.mustDecide || !isUndecided(run.situation.proposal, run.actions)) return ending;
  if (ending.kind === 'capped') return { kind: 'llm_failed', failure: indecision };
  return ending.kind === 'llm_failed' && hasActed(run) ? { ...ending, failure: asIndecision(ending.failure) } : ending;
}

/** What a run means: its record, whether it consumes, and the state for the next one. */
export function judgeRun(given: RunRecord, moment: Moment): Outcome {
  const { state, nowMs } = moment;
  const run = { ...given, ending: endingOf(given) };
  const error = errorOf(run.ending);
  const refusals = metRefusal(run.situation.proposal, run.actions)
    ? isFollowed(run.situation.proposal, run.actions)
      ? 1
      : state.refusals + 1
    : 0;
  const wakeAtMs = Math.min(run.situation.changesAtMs ?? Number.POSITIVE_INFINITY, followUpMs(run, refusals, moment));
  const summary = summaryOf(run, moment);
  return {
    path: pathOf(run),
    summary: run.ending.kind === 'answered' ? answerOf(summary) : oneLine(summary, 1200),
    error,
    commits: commits(run),
    state: {
      ...state,
      lastEndedMs: nowMs,
      wakeAtMs: Number.isFinite(wakeAtMs) ? wakeAtMs : null,
      failures: error === null ? 0 : state.failures + 1,
      refusals,
      outage: nextOutage(run, moment),
      declined: nextDeclined(run, moment),
    },
  };
}
