import type { ChatMessage, Echo, ToolCall } from '../../domain/agent/llm.js';
import { isCallId, mintCallId } from './call-id.js';
import { echoedFields } from './echo.js';
import { type JsonObject, listOf, storable } from './json.js';
import { defuse } from './markup.js';

export type WireCall = JsonObject & { id: string; type: 'function'; function: { name: string; arguments: string } };

/** The assistant's messages and their calls may hold further fields of the server's own. */
export type WireMessage = JsonObject & {
  role: ChatMessage['role'];
  content: string | unknown[] | null;
  tool_calls?: WireCall[];
};

interface Turn {
  role: 'user' | 'assistant';
  content: string;
  reasoning: string;
  echo?: Echo;
  calls: { call: ToolCall; result: string | null }[];
}

const missingResult = JSON.stringify({ error: 'No result was recorded. Check before you repeat this call.' });

const plainTurn = (role: Turn['role'], content: string): Turn => ({ role, content, reasoning: '', calls: [] });
const textOf = (text: string): string => defuse(storable(text)).trim();
const joined = (texts: string[]): string => texts.filter((text) => text !== '').join('\n\n');
const wireName = (call: ToolCall): string => call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
const wireArguments = (call: ToolCall): string => defuse(JSON.stringify(call.arguments));

/** Puts each result with its call, and drops results without a call and turns that say nothing. */
function turnsOf(messages: readonly ChatMessage[], source: string): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const content = textOf(message.content);
    if (message.role === 'tool') {
      const waiting = turns
        .findLast((turn) => turn.calls.some(({ call }) => call.id === message.toolCallId))
        ?.calls.find(({ call, result }) => call.id === message.toolCallId && result === null);
      if (waiting) waiting.result = content || '{}';
    } else if (message.role === 'assistant') {
      const calls = (message.toolCalls ?? []).map((call) => ({ call, result: null }));
      const reasoning = message.echo ? '' : textOf(message.reasoning ?? '');
      const echo = message.echo?.source === source ? message.echo : undefined;
      turns.push({ role: 'assistant', content, reasoning, echo, calls });
    } else if (message.role === 'user') {
      turns.push(plainTurn('user', content));
    }
  }
  return turns.filter((turn) => turn.content !== '' || turn.calls.length > 0);
}

/** Starts with the user, lets only the assistant follow results, and ends where the assistant is to speak. */
function alternate(turns: readonly Turn[]): Turn[] {
  const ordered = turns[0]?.role === 'user' ? [] : [plainTurn('user', 'Continue.')];
  for (const turn of turns) {
    const last = ordered.at(-1);
    if (last?.role === turn.role && last.calls.length === 0) {
      ordered[ordered.length - 1] = { ...turn, content: joined([last.content, turn.content]) };
      continue;
    }
    if (last?.role === 'assistant' && last.calls.length > 0 && turn.role === 'user') {
      ordered.push(plainTurn('assistant', 'Noted.'));
    }
    ordered.push(turn);
  }
  const last = ordered.at(-1);
  return last?.role === 'assistant' && last.calls.length === 0 ? [...ordered, plainTurn('user', 'Continue.')] : ordered;
}

/** A call that is told, with its result, as a line in the user's message needs no field of any server. */
function told(turn: Turn): Turn {
  if (turn.calls.length === 0) return turn;
  const lines = turn.calls.map(
    ({ call, result }) =>
      `You then called ${wireName(call)} with ${wireArguments(call)}. Its result: ${result ?? missingResult}`,
  );
  return plainTurn('user', lines.join('\n'));
}

function claimId(wanted: string, serversId: string | undefined, taken: Set<string>): string {
  let id = serversId ?? '';
  if (id === '' || taken.has(id)) {
    id = wanted;
    for (let attempt = 0; !isCallId(id) || taken.has(id); attempt++) id = mintCallId(wanted, attempt);
  }
  taken.add(id);
  return id;
}

function wireTurn({ role, content, reasoning, echo, calls }: Turn, takenIds: Set<string>): WireMessage[] {
  if (calls.length === 0) return [{ role, content }];
  const answered = calls.map((entry) => {
    const echoed = echo?.calls[entry.call.id];
    return { ...entry, echoed, id: claimId(entry.call.id, echoed?.id, takenIds) };
  });
  const toolCalls = answered.map(
    ({ id, call, echoed }): WireCall => ({
      ...echoed?.fields,
      id,
      type: 'function',
      function: { name: wireName(call), arguments: wireArguments(call) },
    }),
  );
  const idOnWire = (serversId: unknown): string | undefined =>
    answered.find(({ echoed }) => echoed && echoed.id === serversId)?.id;
  const { content: parts, ...fields } = echoedFields(echo, idOnWire);
  const text = content === '' ? [] : [{ type: 'text', text: content }];
  return [
    {
      ...fields,
      role: 'assistant',
      content: parts === undefined ? content || null : [...listOf(parts), ...text],
      tool_calls: toolCalls,
      // A template renders one of the two.
      ...(reasoning === '' ? {} : { reasoning, reasoning_content: reasoning }),
    },
    ...answered.map(
      ({ id, result }): WireMessage => ({ role: 'tool', tool_call_id: id, content: result ?? missingResult }),
    ),
  ];
}

/** Whose echoes go back, and whether earlier calls are sent as calls or told in words. */
export interface Replay {
  source: string;
  inWords: boolean;
}

/** Any messages, rewritten so that the strictest chat template takes them. */
export function wireHistory(messages: readonly ChatMessage[], { source, inWords }: Replay): WireMessage[] {
  const system = joined(messages.filter(({ role }) => role === 'system').map(({ content }) => textOf(content)));
  const turns = alternate(turnsOf(messages, source).map((turn) => (inWords ? told(turn) : turn)));
  // Templates render reasoning only since the last user message, and without it there a model leaks `</think>`.
  const replayFrom = turns.findLastIndex(({ role }) => role === 'user');
  const takenIds = new Set<string>();
  const rest = turns.flatMap((turn, index) =>
    wireTurn(index > replayFrom ? turn : { ...turn, reasoning: '' }, takenIds),
  );
  return system === '' ? rest : [{ role: 'system', content: system }, ...rest];
}
