import { LlmError, type LlmRequest, type ToolSpec } from '../../domain/agent/llm.js';
import { type Filler, fillerFor } from './fillers.js';
import { type Replay, type WireMessage, wireHistory } from './history.js';
import { type JsonObject, objectOf, without } from './json.js';
import { isInvalid, type Rejection } from './rejection.js';

export type RequestBody = JsonObject & { messages: WireMessage[] };

/** What a server has taught us about itself, by rejecting a request. */
export interface Dialect {
  capField: 'max_tokens' | 'max_completion_tokens';
  largestCap: number;
  omitted: readonly string[];
  /** Of the assistant's messages and their calls. */
  refusedFields: readonly string[];
  filler: Filler | null;
  objectsNeedProperties: boolean;
  toolsNeedNoReasoning: boolean;
}

export const commonDialect: Dialect = {
  capField: 'max_tokens',
  largestCap: Number.POSITIVE_INFINITY,
  omitted: [],
  refusedFields: [],
  filler: null,
  objectsNeedProperties: false,
  toolsNeedNoReasoning: false,
};

const reservedFields = ['messages', 'tools', 'stream'];
const samplingFields = ['temperature', 'top_p', 'top_k', 'min_p', 'presence_penalty', 'frequency_penalty', 'seed'];
const unsupported = /unsupported|not supported|not support|unrecognized|unknown|not permitted|extra_forbidden|remove/i;
const protocolFields = ['role', 'content', 'tool_calls', 'tool_call_id', 'id', 'type', 'function'];

const takesNothing = ({ parameters }: ToolSpec): boolean => Object.keys(objectOf(parameters.properties)).length === 0;

function inDialect(message: WireMessage, { filler, refusedFields }: Dialect): WireMessage {
  if (message.role !== 'assistant') return message;
  const { role, content, tool_calls: calls, ...fields } = filler?.fill(message) ?? message;
  const tool_calls = calls?.map(({ id, type, function: called, ...own }) => ({
    id,
    type,
    function: called,
    ...without(own, refusedFields),
  }));
  return { role, content, tool_calls, ...without(fields, refusedFields) };
}

const ownFieldsIn = (messages: readonly WireMessage[]): string[] =>
  messages
    .flatMap((message) => [message, ...(message.tool_calls ?? [])])
    .flatMap((holder) => Object.keys(without(holder, protocolFields)));

export function requestBody(request: LlmRequest, model: string, dialect: Dialect, replay: Replay): RequestBody {
  const { max_tokens, max_completion_tokens, ...extra } = request.extraBody;
  const reserved = reservedFields.find((field) => extra[field]);
  if (reserved !== undefined) {
    throw new LlmError('permanent', `The extra request fields may not set "${reserved}": drover sets it. Remove it.`);
  }
  const capField = max_completion_tokens == null ? dialect.capField : 'max_completion_tokens';
  const uncapped = request.extraBody[capField] === null;
  const cap = uncapped ? null : (max_completion_tokens ?? max_tokens ?? request.maxOutputTokens);
  const tools = request.tools.map((tool) => {
    const parameters = dialect.objectsNeedProperties && takesNothing(tool) ? undefined : tool.parameters;
    return { type: 'function', function: { name: tool.name, description: tool.description, parameters } };
  });
  const fields = {
    model,
    [capField]: typeof cap === 'number' ? Math.min(cap, dialect.largestCap) : cap,
    ...extra,
    ...(tools.length > 0 ? { tools } : { tool_choice: null, parallel_tool_calls: null }),
    ...(tools.length > 0 && dialect.toolsNeedNoReasoning ? { reasoning_effort: 'none' } : {}),
  };
  const kept = Object.entries(fields).filter(([field, value]) => value != null && !dialect.omitted.includes(field));
  const messages = wireHistory(request.messages, replay).map((message) => inDialect(message, dialect));
  return { ...Object.fromEntries(kept), messages };
}

/** The change that would avoid this rejection, if there is one. Each applies once, so adapting comes to an end. */
export function lessonOf(rejection: Rejection, sent: RequestBody, dialect: Dialect): Partial<Dialect> | null {
  if (!isInvalid(rejection)) return null;
  const { text } = rejection;
  const words = new Set(text.split(/\W+/));
  const names = (field: string): boolean => words.has(field);
  const largestCap = Number(/at most (\d+) completion tokens/.exec(text)?.[1]);
  if (largestCap > 0 && dialect.largestCap === commonDialect.largestCap) return { largestCap };
  if (names('reasoning_effort') && names('tools') && !dialect.toolsNeedNoReasoning) {
    return { toolsNeedNoReasoning: true };
  }
  if (/non-empty for OBJECT/.test(text) && !dialect.objectsNeedProperties) return { objectsNeedProperties: true };
  const filler = fillerFor(text);
  if (filler !== undefined) return dialect.filler === null ? { filler } : null;
  if (!unsupported.test(text)) return null;
  if (names('max_tokens') && 'max_tokens' in sent) return { capField: 'max_completion_tokens' };
  const refused = ownFieldsIn(sent.messages).find(names);
  if (refused !== undefined) {
    const alias = refused === 'reasoning_content' ? ['reasoning'] : [];
    return { refusedFields: [...dialect.refusedFields, refused, ...alias] };
  }
  const field = samplingFields.find((candidate) => candidate in sent && names(candidate));
  return field === undefined ? null : { omitted: [...dialect.omitted, field] };
}
