import { z } from 'zod';
import { estimateTokens } from '../../domain/agent/llm.js';

const message = z.looseObject({
  role: z.enum(['system', 'user', 'assistant', 'tool']),
  content: z.string().nullish(),
  tool_call_id: z.string().optional(),
  tool_calls: z
    .array(z.looseObject({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) }))
    .optional(),
});

export const chatRequest = z.looseObject({
  model: z.string(),
  messages: z.array(message),
  tools: z.array(z.looseObject({ function: z.looseObject({ name: z.string() }) })).optional(),
  max_tokens: z.number().optional(),
  max_completion_tokens: z.number().optional(),
});

/** The request body, as it came over the wire. */
export type ChatRequest = z.infer<typeof chatRequest>;
export type RequestMessage = z.infer<typeof message>;

/** Of the call ids that a dialect gives out. Like any server, it takes those back. */
export const ownIdPrefix = 'tool_sim_';

export interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

/** What a well-behaved model says. */
export interface Speech {
  text?: string;
  reasoning?: string;
  calls?: Call[];
}

/** An exact HTTP reply. A string body is sent as it is, anything else as JSON. */
export interface RawReply {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

/** `hang` never answers, `stall` stops after the headers, and `drop` closes the connection. */
export type Answer = Speech | RawReply | 'hang' | 'stall' | 'drop';

export type Script = (request: ChatRequest) => Answer | Promise<Answer>;

export const promptTokensOf = (request: ChatRequest): number =>
  estimateTokens(JSON.stringify([request.messages, request.tools ?? []]));

export const refusal = (status: number, message: string, fields: object = {}): RawReply => ({
  status,
  body: { error: { message, ...fields } },
});

/** Fields laid over a completion's message, choice and body. */
export interface Overrides {
  message?: object;
  choice?: object;
  body?: object;
}

export function completion(request: ChatRequest, speech: Speech, overrides: Overrides = {}): RawReply {
  const calls = (speech.calls ?? []).map((call, position) => ({
    id: `call_${position}`,
    type: 'function',
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
  const said = {
    role: 'assistant',
    content: speech.text ?? null,
    reasoning: speech.reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...overrides.message,
  };
  const usage = { prompt_tokens: promptTokensOf(request), completion_tokens: estimateTokens(JSON.stringify(speech)) };
  const finish = calls.length > 0 ? 'tool_calls' : 'stop';
  return {
    status: 200,
    body: {
      id: 'chatcmpl-simulated',
      object: 'chat.completion',
      created: Math.floor(Date.now() / 1000),
      model: request.model,
      choices: [{ index: 0, message: said, finish_reason: finish, ...overrides.choice }],
      usage: { ...usage, total_tokens: usage.prompt_tokens + usage.completion_tokens },
      ...overrides.body,
    },
  };
}

/** The JSON object in a text, or null. */
export function objectIn(text: string | null | undefined): Record<string, unknown> | null {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text ?? ''));
  } catch {
    return null;
  }
}

/** The last user message, and the results of the calls made since. */
export function currentRun({ messages }: ChatRequest): { prompt: string; results: Record<string, unknown>[] } {
  const start = messages.findLastIndex(({ role }) => role === 'user');
  const results = messages.slice(start + 1).filter(({ role }) => role === 'tool');
  return { prompt: messages[start]?.content ?? '', results: results.map(({ content }) => objectIn(content) ?? {}) };
}
