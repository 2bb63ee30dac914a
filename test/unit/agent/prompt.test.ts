import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sceneNow } from '../../../domain/agent/eval/scene.js';
import { closeExchanges } from '../../../domain/agent/exchanges.js';
import type { ChatMessage } from '../../../domain/agent/llm.js';
import { emptyMemory, type Memory } from '../../../domain/agent/memory.js';
import { operatorNotice } from '../../../domain/agent/notification.js';
import { initialState } from '../../../domain/agent/state.js';
import { type Draft, draftRequest, type TurnParts } from '../../../domain/agent/turn.js';
import { defaultSettings } from '../../../domain/schemas/settings/index.js';
import { toolSpecs } from '../../../operations/agent/tools/index.js';
import { proposalIn } from '../../../sim/llm/index.js';
import { launchOf, moved, situationWith, stored, times } from '../../support/agent-fixtures.js';

const draft = (changes: Partial<TurnParts> = {}): Draft =>
  draftRequest({
    turnId: 'test',
    settings: defaultSettings,
    tools: toolSpecs,
    situation: situationWith(),
    pending: [],
    state: initialState,
    notes: [],
    memory: emptyMemory,
    exchanges: [],
    actions: [],
    mustDecide: false,
    ...changes,
  });

const did = (detail: string) => ({ tool: 'launch_instance', arguments: {}, outcome: 'done', detail }) as const;

const textOf = ({ prompt }: Draft): string => prompt.messages.map(({ content }) => content).join('\n');

function exchange(step: number, calls: number, result: string): ChatMessage[] {
  const toolCalls = times(calls, (index) => ({
    id: `c${step}x${index}`,
    name: 'get_fleet',
    arguments: {},
    defect: null,
  }));
  const results = toolCalls.map(({ id }) => ({ role: 'tool', toolCallId: id, content: result }) as const);
  return [{ role: 'assistant', content: '', reasoning: result, toolCalls }, ...results];
}

/** The prompts of runs that each hear one message from the operator. */
function converse(messages: readonly string[]): Draft[] {
  let memory: Memory = emptyMemory;
  return messages.map((message, run) => {
    const notice = operatorNotice(message);
    const sent = draft({ memory, pending: stored([notice]) });
    const said: ChatMessage[] = [{ role: 'user', content: sent.briefing.text }, ...closeExchanges([], 'Understood.')];
    const recap = {
      run,
      at: sceneNow,
      messages: said,
      operatorMessages: [{ at: sceneNow, ...notice }],
      actionLines: [],
    };
    memory = { ...sent.prompt.memory, recent: [...sent.prompt.memory.recent, recap] };
    return sent;
  });
}

describe('the prompt', () => {
  it('lists the proposal as calls, and says how many are left for the next run', () => {
    const proposal = times(50, launchOf);
    const { briefing } = draft({ situation: situationWith(proposal, { proposed: 300 }) });
    expect(briefing.callsShown).toBeGreaterThan(5);
    expect(proposalIn(briefing.text).map((call) => call.arguments)).toEqual(
      proposal.slice(0, briefing.callsShown).map((call) => call.arguments),
    );
    expect(briefing.text).toContain(`(${300 - briefing.callsShown} more will be proposed`);
  });

  it('shows one proposed call even in the smallest context', () => {
    const call = { tool: 'stop_instance', arguments: { instance: 'C.1', reason: '語'.repeat(150) } } as const;
    const promptLimits = { promptTokens: 3000, replyTokens: 1000, untilMs: Number.POSITIVE_INFINITY };
    const { briefing } = draft({ situation: situationWith([call]), state: { outage: null, promptLimits } });
    expect(proposalIn(briefing.text)).toHaveLength(1);
  });

  it('calls a task by the unit, in its instructions and its tools', () => {
    const sent = draft({ settings: { ...defaultSettings, unit: 'image' } });
    expect(textOf(sent)).toContain('cost per image');
    expect(textOf(sent) + JSON.stringify(toolSpecs)).not.toMatch(/\bpro(of|ve)/i);
  });

  it("names a machine's hardware once, and not at all while it merely comes up", () => {
    const news = [
      moved(1, 'loading', 'registered'),
      moved(2, 'registered', 'params_done'),
      moved(2, 'params_done', 'killed'),
    ];
    expect(draft({ pending: stored(news) }).briefing.text.match(/RTX 5090/g)).toHaveLength(1);
  });

  it('holds the longest message that the operator may send whole, beside a large plan and a flood', () => {
    const message = operatorNotice('語'.repeat(1090));
    const pending = stored([...times(500, (id) => moved(id, 'running', 'killed')), message]);
    expect(textOf(draft({ pending, situation: situationWith(times(50, launchOf)) }))).toContain(message.text);
  });

  it('keeps a standing instruction through hundreds of later messages', () => {
    const chatter = times(
      400,
      (index) => [`How is batch ${index}?`, `Thanks for ${index}.`, `Keep me posted on ${index}`][index % 3] ?? '',
    );
    const prompts = converse(['Never rent from host 4711.', ...chatter]);
    expect(prompts.at(-1)?.prompt.memory.compactedRuns).toBeGreaterThan(350);
    expect(prompts.filter((each) => !textOf(each).includes('[Operator] Never rent from host 4711.'))).toEqual([]);
  });

  it('reports the standing instructions that it has no room for', () => {
    const last = converse(times(120, (host) => `Never rent from host ${host}, whose disks have failed us before.`)).at(
      -1,
    );
    expect(last?.prompt.crowdedOut.at(-1)?.text).toContain('host 0,');
  });

  it('begins most requests with the one before, for the cache', () => {
    const prompts = converse(times(100, (index) => `How is batch ${index}?`)).map(({ prompt }) =>
      JSON.stringify(prompt.messages),
    );
    const extending = prompts.filter((prompt, index) => prompt.startsWith(prompts[index - 1]?.slice(0, -1) ?? '!'));
    expect(extending.length).toBeGreaterThan(85);
  });

  it('reminds the model of what it did when the first steps of a long run have to go', () => {
    const exchanges = times(30, (step) => exchange(step, 10, '{"ok":true}')).flat();
    const { messages } = draft({ exchanges, actions: [did('Launched offer 7')] }).prompt;
    expect(messages[1]?.content).toContain('Launched offer 7');
    expect(messages.slice(-10)).toEqual(exchanges.slice(-10));
  });

  it('stays within any budget, with every call answered, whatever it is given', () => {
    const text = fc
      .tuple(fc.constantFrom('word ', '"\\', '語', '😀', '\n'), fc.integer({ min: 1, max: 3000 }))
      .map(([unit, count]) => unit.repeat(count));
    const inputs = fc.record({
      budget: fc.integer({ min: 4000, max: 12_000 }),
      notes: fc.array(text, { maxLength: 5 }),
      said: fc.array(text, { maxLength: 5 }),
      reason: text,
      kills: fc.nat(150),
      launches: fc.nat(50),
      steps: fc.array(fc.tuple(fc.integer({ min: 1, max: 25 }), text), { maxLength: 5 }),
    });
    const memory = converse(times(40, (index) => `Never do ${index}.`)).at(-1)?.prompt.memory;
    const holds = fc.property(inputs, ({ budget, notes, said, reason, kills, launches, steps }) => {
      const outage = {
        since: sceneNow,
        error: '',
        retryAtMs: null,
        plannerStoodIn: true,
        actionLines: said,
        actionCount: 9,
      };
      const { promptTokens, prompt } = draft({
        settings: { ...defaultSettings, agent_token_budget: budget },
        notes: notes.map((note, id) => ({ id, at: sceneNow, text: note, author: 'agent', expires_at: null })),
        pending: stored([...said.map(operatorNotice), ...times(kills, (id) => moved(id, 'running', 'killed', reason))]),
        situation: situationWith(times(launches, launchOf), { status: reason, facts: notes, waiting: said }),
        state: { outage, promptLimits: null },
        exchanges: steps.flatMap(([calls, result], step) => exchange(step, calls, result)),
        actions: said.map(did),
        memory,
      });
      expect(promptTokens).toBeLessThanOrEqual(budget);
      const asked = prompt.messages.flatMap((each) => (each.role === 'assistant' ? (each.toolCalls ?? []) : []));
      const answered = prompt.messages.flatMap((each) => (each.role === 'tool' ? each.toolCallId : []));
      expect(answered).toEqual(asked.map(({ id }) => id));
    });
    fc.assert(holds, { seed: 4, numRuns: 80 });
  });
});
