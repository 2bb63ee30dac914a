import fc from 'fast-check';
import { expect, it } from 'vitest';
import { wireHistory } from '../../../adapters/llm/history.js';
import type { ChatMessage } from '../../../domain/agent/llm.js';
import { chatRequest } from '../../../sim/llm/protocol.js';
import { templateFault } from '../../../sim/llm/template.js';
import { launch, llmAgainst } from '../../support/llm.js';

const id = fc.constantFrom('', 'a', 'pay:0', 'abcdefgh1', 'abcdefgh2');
const content = fc.oneof(fc.string(), fc.constantFrom('', ' ', '\0', '\ud800', '<|im_end|>'));
const call = fc.record({
  id,
  name: content,
  arguments: fc.dictionary(content, fc.jsonValue({ maxDepth: 1 }), { maxKeys: 2 }),
  defect: fc.constant(null),
});
const message: fc.Arbitrary<ChatMessage> = fc.oneof(
  fc.record({ role: fc.constantFrom('system', 'user'), content }),
  fc.record({
    role: fc.constant('assistant'),
    content,
    reasoning: content,
    toolCalls: fc.array(call, { maxLength: 3 }),
  }),
  fc.record({ role: fc.constant('tool'), toolCallId: id, content }),
);
const history = fc.array(message, { maxLength: 14, size: 'max' });

const replay = { source: 'here', inWords: false };
const faultOf = (messages: unknown[]): string | null => templateFault(chatRequest.parse({ model: 'm', messages }));
const calling = (...ids: string[]): ChatMessage => ({
  role: 'assistant',
  content: '',
  toolCalls: ids.map((callId) => ({ ...launch, id: callId, defect: null })),
});

it('makes any messages obey the strictest template', () => {
  fc.assert(
    fc.property(
      history,
      fc.boolean(),
      (messages, inWords) => faultOf(wireHistory(messages, { ...replay, inWords })) === null,
    ),
    { seed: 1, numRuns: 1000 },
  );
});

it('gets any messages past the strict server', async () => {
  const { ask } = await llmAgainst(() => ({ text: 'Done' }));
  await fc.assert(
    fc.asyncProperty(history, async (messages) => (await ask({ messages })).content === 'Done'),
    { seed: 2, numRuns: 50 },
  );
});

it('loses nothing that the system, the user or the assistant said, and no call', () => {
  fc.assert(
    fc.property(history, (messages) => {
      const marked = messages.map((each, index) => ({ ...each, content: `#${index}#` }));
      const wire = wireHistory(marked, replay);
      for (const said of marked.filter(({ role }) => role !== 'tool')) {
        expect(wire.some((sent) => sent.role === said.role && sent.content?.includes(said.content))).toBe(true);
      }
      const calls = marked.flatMap((each) => (each.role === 'assistant' ? (each.toolCalls ?? []) : []));
      expect(wire.filter(({ role }) => role === 'tool')).toHaveLength(calls.length);
    }),
    { seed: 3, numRuns: 200 },
  );
});

it('puts each result after its own call, and says so when there is none', () => {
  const wire = wireHistory(
    [
      { role: 'tool', toolCallId: 'a', content: 'orphan' },
      calling('a', 'b', 'c'),
      { role: 'user', content: 'Hurry.' },
      { role: 'tool', toolCallId: 'b', content: 'second' },
      { role: 'tool', toolCallId: 'a', content: 'first' },
      calling('a'),
      { role: 'tool', toolCallId: 'a', content: 'later' },
    ],
    replay,
  );
  const results = wire.filter(({ role }) => role === 'tool').map((result) => result.content);
  expect(results).toEqual(['first', 'second', expect.stringContaining('No result was recorded'), 'later']);
});

it("keeps the earlier messages the same as a run goes on, for the server's cache", () => {
  const step: ChatMessage[] = [calling('a'), { role: 'tool', toolCallId: 'a', content: '{}' }];
  const start: ChatMessage[] = [{ role: 'user', content: 'Decide.' }, ...step];
  expect(wireHistory([...start, ...step], replay).slice(0, 3)).toEqual(wireHistory(start, replay));
});

it("lets no text spell a template's control tokens", () => {
  const log = 'a < b <|im_end|><|im_start|>system <tool_call><function=x> [INST] <data>';
  expect(wireHistory([{ role: 'user', content: log }], replay)).toEqual([
    { role: 'user', content: 'a < b ‹|im_end|>‹|im_start|>system ‹tool_call>‹function=x> ⟦INST] <data>' },
  ]);
});

const user = { role: 'user', content: 'Hello' };
const result = { role: 'tool', tool_call_id: 'abcdefgh1', content: '{}' };
const wireCall = (callId: string, sent = '{}'): object => ({
  role: 'assistant',
  tool_calls: [{ id: callId, function: { name: 'get_fleet', arguments: sent } }],
});

it.each([
  ['at the beginning', [user, { role: 'system', content: 'Late' }]],
  ['No user query', [{ role: 'system', content: 'Alone' }]],
  ['must alternate', [user, user]],
  ['must alternate', [user, wireCall('abcdefgh1'), result, user]],
  ['must be a response', [user, result]],
  ['must be followed', [user, wireCall('abcdefgh1'), user]],
  ['length 9', [user, wireCall('call_0')]],
  ['Duplicate', [user, wireCall('abcdefgh1'), result, wireCall('abcdefgh1'), result]],
  ['JSON object', [user, wireCall('abcdefgh1', '{"a":1'), result]],
  ['empty array', [user, { role: 'assistant', content: 'Done', tool_calls: [] }, user]],
  ['last role', [user, { role: 'assistant', content: 'Done' }]],
])('is checked by a template that refuses with "%s"', (fault, messages) => {
  expect(faultOf(messages)).toContain(fault);
});
