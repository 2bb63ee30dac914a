import { LlmError, type LlmRequest } from '../../domain/agent/llm.js';
import { type WireMessage, wireHistory } from './history.js';
import type { JsonObject } from './json.js';
import type { Rejection } from './rejection.js';

export type RequestBody = JsonObject & { messages: WireMessage[] };

/** What a server has taught us about itself, by rejecting a request. */
export interface Dialect {
  capField: 'max_tokens' | 'max_completion_tokens';
  largestCap: number;
  omitted: readonly string[];
  replaysReasoning: boolean;
  toolsNeedNoReasoning: boolean;
}

export const commonDialect: Dialect = {
  capField: 'max_tokens',
  largestCap: Number.POSITIVE_INFINITY,
  omitted: [],
  replaysReasoning: true,
  toolsNeedNoReasoning: false,
};

const reservedFields = ['messages', 'tools', 'stream'];
const samplingFields = ['temperature', 'top_p', 'top_k', 'min_p', 'presence_penalty', 'frequency_penalty', 'seed'];
const unsupported = /unsupported|not supported|not support|unrecognized|unknown|not permitted|extra_forbidden/i;

export function requestBody(request: LlmRequest, model: string, dialect: Dialect): RequestBody {
  const { max_tokens, max_completion_tokens, ...extra } = request.extraBody;
  const reserved = reservedFields.find((field) => extra[field]);
  if (reserved !== undefined) {
    throw new LlmError('permanent', `The extra request fields may not set "${reserved}": drover sets it. Remove it.`);
  }
  const capField = max_completion_tokens == null ? dialect.capField : 'max_completion_tokens';
  const uncapped = request.extraBody[capField] === null;
  const cap = uncapped ? null : (max_completion_tokens ?? max_tokens ?? request.maxOutputTokens);
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  const fields = {
    model,
    [capField]: typeof cap === 'number' ? Math.min(cap, dialect.largestCap) : cap,
    ...extra,
    ...(tools.length > 0 ? { tools } : { tool_choice: null, parallel_tool_calls: null }),
    ...(tools.length > 0 && dialect.toolsNeedNoReasoning ? { reasoning_effort: 'none' } : {}),
  };
  const kept = Object.entries(fields).filter(([field, value]) => value != null && !dialect.omitted.includes(field));
  return { ...Object.fromEntries(kept), messages: wireHistory(request.messages, dialect.replaysReasoning) };
}

/** The change that would avoid this rejection, if there is one. Each applies once, so adapting comes to an end. */
export function lessonOf({ status, text }: Rejection, sent: RequestBody, dialect: Dialect): Partial<Dialect> | null {
  if (status !== 400 && status !== 422) return null;
  const names = (field: string): boolean => new RegExp(`\\b${field}\\b`).test(text);
  const largestCap = Number(/at most (\d+) completion tokens/.exec(text)?.[1]);
  if (largestCap > 0 && dialect.largestCap === commonDialect.largestCap) return { largestCap };
  if (names('reasoning_effort') && names('tools') && !dialect.toolsNeedNoReasoning) {
    return { toolsNeedNoReasoning: true };
  }
  if (!unsupported.test(text)) return null;
  if (names('max_tokens') && 'max_tokens' in sent) return { capField: 'max_completion_tokens' };
  if (names('reasoning(?:_content)?') && sent.messages.some((message) => 'reasoning' in message)) {
    return { replaysReasoning: false };
  }
  const field = samplingFields.find((candidate) => candidate in sent && names(candidate));
  return field === undefined ? null : { omitted: [...dialect.omitted, field] };
}
