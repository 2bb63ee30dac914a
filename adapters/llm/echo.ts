import { createHash } from 'node:crypto';
import type { Echo, ToolCall } from '../../domain/agent/llm.js';
import { cleaned, isTooDeep, type JsonObject, objectOf, storable } from './json.js';
import { defuse } from './markup.js';
import type { SentMessage } from './message.js';

/** No plain id is this long. LiteLLM appends a signature to its ids. */
const longestPlainId = 64;

export const sourceOf = (baseUrl: string, model: string): string =>
  createHash('sha256').update(`${baseUrl} ${model}`).digest('hex').slice(0, 12);

/** An empty text counts: DeepSeek wants even that back. */
function worthKeeping(fields: JsonObject): JsonObject {
  const isBlank = (value: unknown): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  const kept = Object.entries(fields).filter(([, value]) => !isBlank(value) && !isTooDeep(value));
  return objectOf(cleaned(Object.fromEntries(kept)));
}

/** Everything beside the calls that the protocol does not know, since any of it may be needed again. */
export function echoOf(source: string, message: SentMessage, toolCalls: readonly ToolCall[]): Echo | undefined {
  const fields = worthKeeping(message.fields);
  const calls = toolCalls.map((call, position) => {
    const { id, fields: own = {} } = message.calls[position] ?? {};
    return [call.id, { id: typeof id === 'string' ? storable(id) : '', fields: worthKeeping(own) }] as const;
  });
  // Only a signature can be tied to an id. Without one drover's ids are safer, as every template takes them.
  const mayBeSigned =
    Object.keys(fields).some((field) => field !== 'reasoning_content') ||
    calls.some(([, call]) => call.id.length > longestPlainId || Object.keys(call.fields).length > 0);
  if (calls.length === 0 || !(mayBeSigned || 'reasoning_content' in fields)) return undefined;
  return { source, fields, calls: mayBeSigned ? Object.fromEntries(calls) : {} };
}

/**
 * The message's fields as they go back. A plain text reaches a template, so it is defused. Anything else may be signed
 * and stays as it is, except that an entry which names a call follows that call's id.
 */
export function echoedFields(echo: Echo | undefined, idOnWire: (serversId: unknown) => string | undefined): JsonObject {
  const relinked = (entry: unknown): unknown => {
    const id = idOnWire(objectOf(entry).id);
    return id === undefined ? entry : { ...objectOf(entry), id };
  };
  const fields = Object.entries(echo?.fields ?? {}).map(([field, value]) => {
    if (typeof value === 'string') return [field, defuse(value)];
    return [field, Array.isArray(value) ? value.map(relinked) : value];
  });
  return Object.fromEntries(fields);
}
