import { describe, expect, it } from 'vitest';
import { sourceOf } from '../../../adapters/llm/echo.js';
import { wireHistory } from '../../../adapters/llm/history.js';
import { tokensOf } from '../../../domain/agent/budget.js';
import { closeExchanges, fitExchanges } from '../../../domain/agent/exchanges.js';
import { type ChatMessage, estimateTokens, type LlmReply } from '../../../domain/agent/llm.js';
import { completion, currentRun, dialects, refusal, type Script } from '../../../sim/llm/index.js';
import { type LlmTrial, launch, llmAgainst } from '../../support/llm.js';

const look = { name: 'get_fleet', arguments: {} };
const briefing: ChatMessage = { role: 'user', content: 'Decide.' };

/** Two steps with calls, then the answer. */
const working: Script = (request) => {
  const { length } = currentRun(request).results;
  return length === 3
    ? { text: 'Done' }
    : { reasoning: `Thought ${length}`, calls: length === 0 ? [look, launch] : [look] };
};

const exchangeOf = ({ content, reasoning, toolCalls, echo }: LlmReply): ChatMessage[] => [
  { role: 'assistant', content, reasoning, toolCalls, echo },
  ...toolCalls.map(({ id }) => ({ role: 'tool', toolCallId: id, content: '{"ok":true}' }) as const),
];

/** One run after those in `memory`. Answers with the memory that the next run starts from. */
async function run({ ask }: LlmTrial, memory: ChatMessage[] = []): Promise<ChatMessage[]> {
  const exchanges: ChatMessage[] = [];
  for (;;) {
    const messages = [...memory, briefing, ...exchanges];
    const reply = await ask({ messages, turnId: String(messages.length) });
    if (reply.toolCalls.length === 0) return [...memory, briefing, ...closeExchanges(exchanges, reply.content)];
    expect(exchanges.length).toBeLessThan(5);
    exchanges.push(...exchangeOf(reply));
  }
}

const { bare: _bare, ...signing } = dialects;
const everyPair = Object.entries(dialects).flatMap(([first, one]) =>
  Object.entries(dialects).map(([second, other]) => ({ first, one, second, other })),
);
const unsigned: ChatMessage[] = [
  { role: 'assistant', content: '', toolCalls: [{ ...launch, id: 'abcdefgh1', defect: null }] },
  { role: 'tool', toolCallId: 'abcdefgh1', content: '{"rented":123}' },
];

describe.each(Object.entries(signing))('%s', (_, dialect) => {
  it('refuses no request of three runs, and gets its own fields back with every call', async () => {
    const trial = await llmAgainst(dialect(working));
    const tools = [look, launch].map(({ name }) => ({ name, description: name, parameters: {} }));
    const ask: LlmTrial['ask'] = (changes) => trial.ask({ ...changes, tools });
    await run({ ...trial, ask }, await run({ ...trial, ask }, await run({ ...trial, ask })));
    expect(trial.server.requests).toHaveLength(9);
    const calling = trial.server.requests.at(-1)?.messages.filter(({ tool_calls }) => tool_calls);
    const echoed = expect.stringMatching(/"thought_signature":"[^"]{88}"|Thought \d/);
    expect(calling?.map((message) => JSON.stringify(message))).toEqual(Array(6).fill(echoed));
  });

  it('takes calls that were stored without its fields, and refuses them only once', async () => {
    const { ask, server } = await llmAgainst(dialect(() => ({ text: 'Done' })));
    await ask({ messages: [briefing, ...unsigned], tools: [] });
    await ask({ messages: [briefing, ...unsigned], tools: [] });
    expect(server.requests.map(({ messages }) => messages[1]?.tool_calls?.length)).toEqual([1, 1, 1]);
  });
});

it.each(everyPair)('goes on at $second from a run at $first, with none of its fields', async ({ one, other }) => {
  const memory = await run(await llmAgainst(one(working)));
  const next = await llmAgainst(other(working));
  await run(next, memory);
  expect(JSON.stringify(next.server.requests[0])).not.toMatch(/extra_content|reasoning|tool_sim/);
  expect(next.server.requests.at(-1)?.messages.filter(({ role }) => role === 'tool')).toHaveLength(6);
});

describe('a field that is unknown today', () => {
  const seal = { sealed: ['x'] };
  const sealed: Script = (request) => {
    const tool_calls = [{ id: 'tool_sim_1', index: 0, function: look, stamp: 7 }];
    return completion(request, {}, { message: { tool_calls, seal, annotations: [], unused: null, odd: 'a\0b' } });
  };

  it('goes back as it came, from a message and from a call', async () => {
    const { ask, server } = await llmAgainst(sealed);
    await ask({ messages: [briefing, ...exchangeOf(await ask())] });
    const call = { id: 'tool_sim_1', type: 'function', function: { name: 'get_fleet', arguments: '{}' }, stamp: 7 };
    expect(server.requests[1]?.messages[1]).toEqual({
      role: 'assistant',
      content: null,
      tool_calls: [call],
      seal,
      odd: 'ab',
    });
  });

  it('is left out once its own server has refused it', async () => {
    const { ask, server } = await llmAgainst((request) =>
      request.messages[1]?.tool_calls?.[0]?.stamp
        ? refusal(422, 'Extra inputs are not permitted: stamp')
        : sealed(request),
    );
    const messages = [briefing, ...exchangeOf(await ask())];
    await ask({ messages });
    await ask({ messages });
    expect(server.requests).toHaveLength(4);
    expect(server.requests[3]?.messages[1]).toMatchObject({ seal, tool_calls: [{ id: 'tool_sim_1' }] });
  });

  it('is not needed when a server that misses it is told the calls in words', async () => {
    const { ask, server } = await llmAgainst((request) =>
      request.messages.some(({ tool_calls }) => tool_calls) ? refusal(400, 'Bad seal') : { text: 'Done' },
    );
    expect((await ask({ messages: [briefing, ...unsigned] })).content).toBe('Done');
    const content = expect.stringMatching(/^Decide\.\n\n.*launch_instance .*"offer_id":123.*\{"rented":123\}$/);
    expect(server.requests[1]?.messages).toEqual([{ role: 'user', content }]);
  });
});

it('keeps a signature with its call when the server gives two calls one id', async () => {
  const message = {
    tool_calls: [{ id: 'tool_sim_0', function: look }],
    reasoning_details: [{ id: 'tool_sim_0', data: 'x' }],
  };
  const { ask, server } = await llmAgainst((request) => completion(request, {}, { message }));
  await ask({
    messages: [briefing, ...exchangeOf(await ask({ turnId: 'a' })), ...exchangeOf(await ask({ turnId: 'b' }))],
  });
  const later = server.requests[2]?.messages[3];
  expect(later?.reasoning_details).toEqual([{ id: later?.tool_calls?.[0]?.id, data: 'x' }]);
  expect(server.rejections).toEqual([]);
});

it('sends back the parts of the content that are thoughts, and an id that holds a signature', async () => {
  const thought = { type: 'thinking', thinking: 'Hm', signature: 'x' };
  const id = `call_1__thought__${'x'.repeat(100)}`;
  const replay = async (message: object): Promise<unknown> => {
    const { ask, server } = await llmAgainst((request) => completion(request, { calls: [look] }, { message }));
    return wireHistory([briefing, ...exchangeOf(await ask())], {
      source: sourceOf(server.url, 'qwen'),
      inWords: false,
    })[1];
  };
  const content = [thought, { type: 'text', text: 'I look.' }];
  expect(await replay({ content })).toMatchObject({ content });
  expect(await replay({ tool_calls: [{ id, function: look }] })).toMatchObject({ tool_calls: [{ id }] });
});

it('declares no parameters to Gemini for a tool that takes none', async () => {
  const { ask, server } = await llmAgainst(dialects.gemini(() => ({ text: 'Done' })));
  await ask();
  expect(server.requests[1]?.tools?.map((tool) => 'parameters' in tool.function)).toEqual([false, false, true, true]);
});

describe('the budget', () => {
  const thinking =
    (words: number): Script =>
    () => ({ reasoning: 'so '.repeat(words), calls: [look] });

  it.each(Object.entries(signing))('counts all that goes back to %s', async (_, dialect) => {
    const { ask, server } = await llmAgainst(dialect(thinking(900)));
    const messages = closeExchanges(exchangeOf(await ask()), 'Done');
    await ask({ messages: [briefing, ...messages, briefing] });
    const sent = estimateTokens(JSON.stringify(server.requests.at(-1)?.messages.slice(1, -1)));
    expect(tokensOf(messages) - sent).toSatisfy((spare: number) => spare >= 0 && spare < 80);
  });

  it('drops an older exchange whole, and the newest echo only to keep its results', async () => {
    const { ask } = await llmAgainst(dialects.deepSeek(thinking(900)));
    const [older, newer] = [exchangeOf(await ask({ turnId: 'a' })), exchangeOf(await ask({ turnId: 'b' }))];
    expect(fitExchanges([...older, ...newer], 1500)).toEqual([{ ...newer[0], reasoning: undefined }, newer[1]]);
    const squeezed = fitExchanges([...older, ...newer], 500);
    expect(squeezed).toEqual([{ ...newer[0], reasoning: undefined, echo: undefined }, newer[1]]);
    expect((await ask({ messages: [briefing, ...squeezed] })).flaw).toBeNull();
  });
});
