import { type ChatMessage, estimateTokens, type ToolSpec } from './llm.js';

/** What a chat template wraps around a message or a call. */
const framingTokens = 16;

/** Of the text as it is sent, escapes included, so that the budget holds by whichever form a server counts. */
export const textTokens = (text: string): number => estimateTokens(JSON.stringify(text).slice(1, -1));

/** The most that each part may take of a prompt's room: its budget less the instructions and the tool definitions. */
export const shares = {
  notes: 0.2,
  summary: 0.22,
  briefing: 0.48,
  /** Kept free of earlier runs when a run begins, and the size of the longest tool result. */
  work: 0.25,
} as const;

export const tokenShare = (part: keyof typeof shares, roomTokens: number): number =>
  Math.floor(shares[part] * roomTokens);

function messageTokens(message: ChatMessage): number {
  const own = framingTokens + textTokens(message.content);
  if (message.role === 'tool') return own + textTokens(message.toolCallId);
  if (message.role !== 'assistant') return own;
  const calls = (message.toolCalls ?? []).map(
    (call) => 2 * framingTokens + textTokens(call.id + call.name + JSON.stringify(call.arguments)),
  );
  // An echo is sent in place of the reasoning.
  const thought = message.echo ? estimateTokens(JSON.stringify(message.echo)) : textTokens(message.reasoning ?? '');
  return calls.reduce((sum, tokens) => sum + tokens, own + thought);
}

export const tokensOf = (messages: readonly ChatMessage[]): number =>
  messages.reduce((sum, message) => sum + messageTokens(message), 0);

export const toolTokens = (tools: readonly ToolSpec[]): number =>
  estimateTokens(JSON.stringify(tools)) + framingTokens * tools.length;

export const lineTokens = (lines: readonly string[]): number =>
  lines.reduce((sum, line) => sum + textTokens(line) + 1, 0);

/** The longest start of `items` that fits, each written as a line. */
export function takeFitting<T>(items: readonly T[], maxTokens: number, lineOf: (item: T) => string = String): T[] {
  let left = maxTokens;
  const tooMuch = items.findIndex((item) => {
    left -= lineTokens([lineOf(item)]);
    return left < 0;
  });
  return tooMuch === -1 ? [...items] : items.slice(0, tooMuch);
}

export function clipToTokens(text: string, maxTokens: number): string {
  if (textTokens(text) <= maxTokens) return text;
  const characters = Array.from(text.slice(0, Math.max(0, 3 * maxTokens)));
  let left = maxTokens - 2;
  const end = characters.findIndex((character) => {
    left -= character.charCodeAt(0) < 128 ? (JSON.stringify(character).length - 2) / 3 : character.length;
    return left < 0;
  });
  return `${characters.slice(0, Math.max(0, end)).join('')}…`;
}

/** A heading and as many of its lines as fit, with a count of the rest. Nothing when there are no lines. */
export function section(heading: string, lines: readonly string[], maxTokens: number): string[] {
  if (lines.length === 0) return [];
  if (lineTokens([heading, ...lines]) <= maxTokens) return [heading, ...lines];
  const rest = (count: number): string => `(and ${count} more)`;
  const left = maxTokens - lineTokens([heading, rest(lines.length)]);
  const shown = takeFitting(lines, left);
  return left < 0 ? [] : [heading, ...shown, rest(lines.length - shown.length)];
}
