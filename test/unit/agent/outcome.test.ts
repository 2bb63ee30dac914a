import { describe, expect, it } from 'vitest';
import { judgeRun, type Outcome, type RunRecord } from '../../../domain/agent/outcome.js';
import { type AgentState, initialState, nextRunMs, returnsAtMs, scheduleOf } from '../../../domain/agent/state.js';
import type { AgentAction } from '../../../domain/agent/views.js';
import { defaultSettings as settings } from '../../../domain/schemas/settings/index.js';
import { minuteMs, toIso } from '../../../domain/time.js';
import { launchOf, situationWith, times } from '../../support/agent-fixtures.js';

const proposal = [launchOf(7)];
const failure = { error: 'down', retryAfterMs: null };
const attempt = (outcome: AgentAction['outcome']): AgentAction => ({ ...launchOf(7), outcome, detail: 'offer 7' });

function end(run: Partial<RunRecord>, state = initialState, nowMs = 0): Outcome {
  const plain = {
    ending: { kind: 'answered' },
    actions: [],
    mayHaveActed: false,
    answer: 'No.',
    callsShown: 1,
  } as const;
  const situation = situationWith(proposal, { now: toIso(nowMs) });
  return judgeRun({ ...plain, actions: [], situation, heardOperator: false, ...run }, { state, settings, nowMs });
}

/** The waits between runs that all end alike, each begun when `dueMs` says. */
function waitsMs(count: number, run: Partial<RunRecord>, dueMs: (state: AgentState) => number): number[] {
  let [state, nowMs] = [initialState, 0];
  return times(count, () => {
    state = end(run, state, nowMs).state;
    const waitMs = dueMs(state) - nowMs;
    nowMs += waitMs;
    return waitMs;
  });
}

describe("a run's outcome", () => {
  it.each<[string, Partial<RunRecord>, boolean]>([
    ['the LLM answered', {}, true],
    ['it ran out of steps', { ending: { kind: 'capped' } }, true],
    ['the planner decides alone', { ending: { kind: 'planned' }, answer: null }, true],
    ['the LLM failed after acting', { ending: { kind: 'llm_failed', failure }, actions: [attempt('done')] }, true],
    ['it broke off inside a launch', { ending: { kind: 'interrupted', error: 'x' }, mayHaveActed: true }, true],
    ['the LLM failed before acting', { ending: { kind: 'llm_failed', failure }, actions: [attempt('refused')] }, false],
    ['the planner stood in', { ending: { kind: 'stood_in', failure }, actions: [attempt('done')] }, false],
    [
      'a stand-in broke off',
      { ending: { kind: 'interrupted', error: 'x' }, answer: null, actions: [attempt('done')] },
      false,
    ],
  ])('consumes or not when %s', (_when, run, commits) => {
    expect(end(run).commits).toBe(commits);
  });

  it('brings a declined proposal back at doubling intervals', () => {
    const waits = waitsMs(4, {}, (state) => returnsAtMs(state, proposal, settings) ?? 0);
    expect(waits.map((ms) => Math.round(ms / (5 * minuteMs)))).toEqual([1, 2, 4, 8]);
  });

  it('does not count a decline that came before the proposal was due', () => {
    const { state } = end({});
    expect(end({}, state, 1000).state.declined).toEqual(state.declined);
    expect(end({ actions: [attempt('done')] }, state, 1000).state.declined).toBeNull();
  });

  it('backs off after failed runs, although news is waiting', () => {
    const failed = { ending: { kind: 'llm_failed', failure } } as const;
    const waits = waitsMs(8, failed, (state) => nextRunMs(scheduleOf(state, settings), 0));
    expect(waits).toEqual([1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000]);
  });

  it('obeys Retry-After, but not past the end of llm_patience', () => {
    const { state } = end({ ending: { kind: 'llm_failed', failure: { error: 'busy', retryAfterMs: 90_000 } } });
    expect(scheduleOf(state, settings).timerMs).toBe(90_000);
    expect(scheduleOf(state, { ...settings, llm_patience: 30 }).timerMs).toBe(30_000);
  });

  it('tries a refused launch again at growing intervals, up to agent_interval', () => {
    const refused = { ending: { kind: 'planned' }, actions: [attempt('refused')] } satisfies Partial<RunRecord>;
    const waits = waitsMs(9, refused, (state) => scheduleOf(state, settings).timerMs);
    expect(waits.map((ms) => ms / 1000)).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 300]);
  });

  it('goes straight on with a plan that was too long to show', () => {
    const situation = situationWith(proposal, { proposed: 80 });
    expect(end({ situation, actions: [attempt('done')] }, initialState, 5).state.wakeAtMs).toBe(5);
    expect(end({ actions: [attempt('done')] }, initialState, 5).state.wakeAtMs).toBeNull();
  });

  it("keeps the lines of the model's answer, without what Postgres or a terminal would choke on", () => {
    expect(end({ answer: 'One.\0\u001b[2J\nTwo \ud800.' }).summary).toBe('One. [2J\nTwo \ufffd.');
  });
});
