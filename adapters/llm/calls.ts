import { isDeepStrictEqual } from 'node:util';
import { type LlmRequest, mostCallsInReply, type ToolCall } from '../../domain/agent/llm.js';
import { oneLine } from '../../domain/format.js';
import { readArguments } from './arguments.js';
import { mintCallId } from './call-id.js';
import { echoesMarkup, hasGuttedQuote } from './markup.js';
import type { SentCall } from './message.js';

const defects = {
  truncated: 'Not carried out: your reply was cut off. Think less, and send the call again.',
  unreadable: 'Not carried out: the arguments are not one valid JSON object. Send the call again.',
  repeated: 'Not carried out: it repeats an earlier call of the same reply.',
  quoted: 'Not carried out: it looks like quoted text. If you mean it, send it alone, in your own words.',
  surplus: (later: number): string =>
    `A reply may make ${mostCallsInReply} calls, so this and the ${later} after it were not made. Make them in the next.`,
  unknown: (name: string, offered: string[]): string =>
    `Not carried out: there is no tool "${name}". Tools: ${offered.join(', ') || 'none, answer in words'}.`,
};

/** Models put their template's namespace before a name, and gpt-oss its channel after it. */
const toolNameIn = (sent: unknown): string =>
  typeof sent === 'string' ? oneLine(sent, 64).replace(/^(?:functions|default_api)[.:]|<\|.*$/g, '') : '';

/** Calls that must not be carried out come back too, and say why. Of those past the cap, the first speaks for all. */
export function readCalls(
  sent: readonly SentCall[],
  request: LlmRequest,
  reply: { content: string; truncated: boolean },
): ToolCall[] {
  const offered = request.tools.map((tool) => tool.name);
  const quoting = hasGuttedQuote(reply.content);
  const calls = sent.slice(0, mostCallsInReply + 1).map((entry) => {
    const name = toolNameIn(entry.name);
    const read = readArguments(entry.arguments, request.tools[offered.indexOf(name)]);
    return { name, arguments: read ?? {}, readable: read !== null };
  });

  function defectOf(call: (typeof calls)[number], position: number): string | null {
    if (reply.truncated) return defects.truncated;
    if (position === mostCallsInReply) return defects.surplus(sent.length - position - 1);
    if (!offered.includes(call.name)) return defects.unknown(call.name, offered);
    if (!call.readable) return defects.unreadable;
    if (quoting || echoesMarkup(call, request.messages)) return defects.quoted;
    return calls.slice(0, position).some((earlier) => isDeepStrictEqual(earlier, call)) ? defects.repeated : null;
  }

  return calls.map((call, position) => ({
    id: mintCallId(request.turnId, position),
    name: call.name,
    arguments: call.arguments,
    defect: defectOf(call, position),
  }));
}
