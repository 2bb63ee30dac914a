import { type ChatRequest, objectIn, ownIdPrefix, type RequestMessage } from './protocol.js';

const mayFollow: Record<RequestMessage['role'] | 'start', RequestMessage['role'][]> = {
  start: ['system', 'user'],
  system: ['user'],
  user: ['assistant'],
  assistant: ['user', 'tool'],
  tool: ['tool', 'assistant'],
};

const unanswered = "An assistant message with 'tool_calls' must be followed by tool messages responding to each call.";

function callFault({ tool_calls: calls }: RequestMessage, seenIds: Set<string>): string | null {
  if (calls?.length === 0) return "Invalid 'tool_calls': empty array.";
  for (const { id, function: called } of calls ?? []) {
    const isWellFormed = /^[a-zA-Z0-9]{9}$/.test(id) || id.startsWith(ownIdPrefix);
    if (!isWellFormed) return 'Tool call IDs should be alphanumeric strings with length 9.';
    if (seenIds.has(id)) return `Duplicate tool call id ${id}.`;
    if (!/^[\w-]{1,64}$/.test(called.name)) return 'Invalid function name.';
    if (objectIn(called.arguments) === null) return 'Tool call arguments must be a JSON object.';
    seenIds.add(id);
  }
  return null;
}

/** Why the strictest of the Qwen, Mistral, Gemma and OpenAI rules would refuse the request, or null. */
export function templateFault({ messages, tools }: ChatRequest): string | null {
  if (tools?.length === 0) return '`tools` must not be an empty array.';
  if (messages.slice(1).some(({ role }) => role === 'system')) return 'System message must be at the beginning.';
  if (!messages.some(({ role }) => role === 'user')) return 'No user query found in messages.';
  const seenIds = new Set<string>();
  let waiting = new Set<string>();
  let previous: keyof typeof mayFollow = 'start';
  for (const message of messages) {
    if (message.role === 'tool') {
      if (!waiting.delete(message.tool_call_id ?? '')) {
        return "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.";
      }
    } else {
      if (waiting.size > 0) return unanswered;
      waiting = new Set(message.tool_calls?.map(({ id }) => id));
    }
    if (!mayFollow[previous].includes(message.role)) return 'Conversation roles must alternate user/assistant.';
    const fault = callFault(message, seenIds);
    if (fault !== null) return fault;
    if (!message.content?.trim() && message.tool_calls === undefined) return 'A message must have content.';
    if (/\p{Cs}/u.test(message.content ?? '')) return 'The text is not valid Unicode.';
    previous = message.role;
  }
  if (waiting.size > 0) return unanswered;
  return previous === 'assistant' ? 'Expected the last role to be user or tool.' : null;
}
