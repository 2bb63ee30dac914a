import { onTestFinished } from 'vitest';
import { createLlm, type LlmOptions } from '../../adapters/llm/index.js';
import { type Llm, LlmError, type LlmReply, type LlmRequest, type ToolSpec } from '../../domain/agent/llm.js';
import { type Call, type Script, type SimLlm, type SimLlmOptions, startLlm } from '../../sim/llm/index.js';

function tool(name: string, types: Record<string, string> = {}): ToolSpec {
  const properties = Object.fromEntries(Object.entries(types).map(([key, type]) => [key, { type }]));
  return { name, description: name, parameters: { type: 'object', properties } };
}

export const launch: Call = { name: 'launch_instance', arguments: { offer_id: 123, reason: 'short of target' } };

const llmRequest: LlmRequest = {
  messages: [
    { role: 'system', content: 'You run a fleet.' },
    { role: 'user', content: 'Decide.' },
  ],
  tools: [
    tool('get_fleet'),
    tool('get_offers'),
    tool('launch_instance', { offer_id: 'integer', reason: 'string' }),
    tool('stop_instance', { instance: 'string', reason: 'string', force: 'boolean' }),
  ],
  turnId: 'run-1/step-1',
  maxOutputTokens: 4000,
  timeoutMs: 20_000,
  extraBody: {},
};

export interface LlmTrial {
  server: SimLlm;
  llm: Llm;
  ask(changes?: Partial<LlmRequest>): Promise<LlmReply>;
  failure(changes?: Partial<LlmRequest>): Promise<LlmError>;
}

/** The real adapter against a simulated server that lasts as long as the test. */
export async function llmAgainst(
  model: Script,
  options: { server?: Partial<SimLlmOptions>; client?: (url: string) => Partial<LlmOptions> } = {},
): Promise<LlmTrial> {
  const server = await startLlm({ model, ...options.server });
  onTestFinished(() => server.close());
  const llm = createLlm({ baseUrl: server.url, apiKey: null, model: 'qwen', ...options.client?.(server.url) });
  const ask: LlmTrial['ask'] = (changes) => llm.complete({ ...llmRequest, ...changes });
  const failure: LlmTrial['failure'] = async (changes) => {
    const outcome: unknown = await ask(changes).catch((error: unknown) => error);
    if (outcome instanceof LlmError) return outcome;
    throw new Error('Expected an LlmError', { cause: outcome });
  };
  return { server, llm, ask, failure };
}
