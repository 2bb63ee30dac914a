import type { ChatMessage, ToolCall } from '../../domain/agent/llm.js';
import { isCallId, mintCallId } from './call-id.js';
import { storable } from './json.js';
import { defuse } from './markup.js';

interface WireCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export type WireMessage =
  | { role: 'system' | 'user'; content: string }
  | { role: 'tool'; tool_call_id: string; content: string }
  | {
      role: 'assistant';
      content: string | null;
      tool_calls?: WireCall[];
      reasoning?: string;
      reasoning_content?: string;
    };

interface Turn {
  role: 'user' | 'assistant';
  content: string;
  reasoning: string;
  calls: { call: ToolCall; result: string | null }[];
}

const missingResult = JSON.stringify({ error: 'No result was recorded. Check before you repeat this call.' });

const plainTurn = (role: Turn['role'], content: string): Turn => ({ role, content, reasoning: '', calls: [] });
const textOf = (text: string): string => defuse(storable(text)).trim();
const joined = (texts: string[]): string => texts.filter((text) => text !== '').join('\n\n');

/** Puts each result with its call, and drops results without a call and turns that say nothing. */
function turnsOf(messages: readonly ChatMessage[]): Turn[] {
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
      turns.push({ role: 'assistant', content, reasoning: textOf(message.reasoning ?? ''), calls });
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

function claimId(wanted: string, taken: Set<string>): string {
  let id = wanted;
  for (let attempt = 0; !isCallId(id) || taken.has(id); attempt++) id = mintCallId(wanted, attempt);
  taken.add(id);
  return id;
}

function wireTurn({ role, content, reasoning, calls }: Turn, takenIds: Set<string>): WireMessage[] {
  if (calls.length === 0) return [{ role, content }];
  const answered = calls.map((entry) => ({ ...entry, id: claimId(entry.call.id, takenIds) }));
  const toolCalls = answered.map(({ id, call }): WireCall => {
    const name = call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
    return { id, type: 'function', function: { name, arguments: defuse(JSON.stringify(call.arguments)) } };
  });
  return [
    {
      role: 'assistant',
      content: content || null,
      tool_calls: toolCalls,
      ...(reasoning === '' ? {} : { reasoning, reasoning_content: reasoning }),
    },
    ...answered.map(
      ({ id, result }): WireMessage => ({ role: 'tool', tool_call_id: id, content: result ?? missingResult }),
    ),
  ];
}

/** Any messages, rewritten so that the strictest chat template takes them. */
export function wireHistory(messages: readonly ChatMessage[], replayReasoning: boolean): WireMessage[] {
  const system = joined(messages.filter(({ role }) => role === 'system').map(({ content }) => textOf(content)));
  const turns = alternate(turnsOf(messages));
  // Templates render reasoning only since the last user message, and without it there a model leaks `</think>`.
  const replayFrom = replayReasoning ? turns.findLastIndex(({ role }) => role === 'user') : turns.length;
  const takenIds = new Set<string>();
  const rest = turns.flatMap((turn, index) =>
    wireTurn(index > replayFrom ? turn : { ...turn, reasoning: '' }, takenIds),
  );
  return system === '' ? rest : [{ role: 'system', content: system }, ...rest];
}
