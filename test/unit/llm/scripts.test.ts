import { describe, expect, it } from 'vitest';
import type { ChatMessage } from '../../../domain/agent/llm.js';
import { type Call, reckless, standIn } from '../../../sim/llm/index.js';
import { type LlmTrial, launch, llmAgainst } from '../../support/llm.js';

const stop: Call = { name: 'stop_instance', arguments: { instance: 'C.456', reason: 'surplus' } };
const line = (call: Call): string => `- ${call.name} ${JSON.stringify(call.arguments)}`;

async function run(
  { ask }: LlmTrial,
  prompt: string,
  results: Record<string, object> = {},
): Promise<{ calls: Call[]; closing: string }> {
  const messages: ChatMessage[] = [{ role: 'user', content: prompt }];
  const calls: Call[] = [];
  for (;;) {
    const { content, toolCalls } = await ask({ messages, turnId: String(messages.length) });
    if (toolCalls.length === 0) return { calls, closing: content };
    messages.push({ role: 'assistant', content, toolCalls });
    for (const call of toolCalls) {
      calls.push({ name: call.name, arguments: call.arguments });
      messages.push({ role: 'tool', toolCallId: call.id, content: JSON.stringify(results[call.name] ?? {}) });
    }
  }
}

describe('the stand-in', () => {
  it('follows the proposal once, and closes as a script', async () => {
    const prompt = `Planner's proposal:\n${line(launch)}\n${line(stop)}\nStatus: 0 of 500`;
    expect(await run(await llmAgainst(standIn), prompt, { stop_instance: { error: 'No' } })).toEqual({
      calls: [launch, stop],
      closing: 'Scripted stand-in: I followed the planner with 2 calls, of which 1 failed.',
    });
  });

  it('follows only the latest proposal', async () => {
    const prompt = `Planner's proposal:\n${line(launch)}\n\nPlanner's proposal: none`;
    expect((await run(await llmAgainst(standIn), prompt)).calls).toEqual([]);
  });

  it('answers the operator with the status', async () => {
    const prompt = "- [Operator] How are we?\nStatus: 516 of 500\nPlanner's proposal: none";
    const { closing } = await run(await llmAgainst(standIn), prompt);
    expect(closing).toMatch(/^Scripted stand-in: .*Thank you.*Status: 516 of 500$/);
  });
});

it('the reckless script launches and stops what it saw, in the same way for the same seed', async () => {
  const seen = {
    get_offers: { offers: [{ offer_id: 1 }, { offer_id: 2 }] },
    get_fleet: { instances: [{ instance: 'C.456' }] },
  };
  async function targets(seed: number): Promise<unknown[]> {
    const trial = await llmAgainst(reckless(seed));
    const calls: Call[] = [];
    for (let runs = 0; runs < 6; runs++) calls.push(...(await run(trial, 'Decide.', seen)).calls);
    return calls.flatMap((call) => call.arguments.offer_id ?? call.arguments.instance ?? []);
  }
  const first = await targets(1);
  expect(new Set(first)).toEqual(new Set([1, 2, 'C.456']));
  expect(await targets(1)).toEqual(first);
  expect(await targets(2)).not.toEqual(first);
});

it('the server refuses a request whose prompt and output exceed its context', async () => {
  const { ask, failure } = await llmAgainst(standIn, { server: { contextTokens: 4096 } });
  expect((await failure()).hints).toEqual({ contextTokens: 4096 });
  expect((await ask({ maxOutputTokens: 1000 })).flaw).toBeNull();
});
