import { clipToTokens, textTokens, tokensOf } from './budget.js';
import type { ChatMessage } from './llm.js';

/** A reply of the model and what answered it: the results of its calls, or a correction. They stay or go together. */
type Exchange = ChatMessage[];

const shortTokens = 200;
const leftOut = JSON.stringify({ left_out: 'To save room. Call this tool again, alone, if you need its result.' });

function exchangesOf(messages: readonly ChatMessage[]): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const message of messages) {
    if (message.role === 'assistant') exchanges.push([message]);
    else exchanges.at(-1)?.push(message);
  }
  return exchanges;
}

/**
 * Without its reasoning, and short. Calls keep their echo, since a server may refuse them without it. A long tool
 * result is dropped whole, because part of a JSON text is no JSON.
 */
export function condense(message: ChatMessage): ChatMessage {
  if (message.role === 'assistant') {
    const { content, toolCalls, echo } = message;
    return { role: 'assistant', content: clipToTokens(content, shortTokens), toolCalls, echo };
  }
  const isLongResult = message.role === 'tool' && textTokens(message.content) > shortTokens;
  return isLongResult ? { ...message, content: leftOut } : message;
}

const withoutEcho = (message: ChatMessage): ChatMessage =>
  message.role === 'assistant' ? { ...message, echo: undefined } : message;

/**
 * Fits the messages that follow a run's briefing into `maxTokens`. It condenses them, oldest first, and then drops
 * whole exchanges. The newest exchange suffers last: first its echo, then its results.
 */
export function fitExchanges(messages: readonly ChatMessage[], maxTokens: number): ChatMessage[] {
  const newest = messages.findLastIndex((message) => message.role === 'assistant');
  const fitted = [...messages];
  let excess = tokensOf(fitted) - maxTokens;
  const shorten = (how: typeof condense, from: number, to: number): void => {
    for (const [offset, message] of fitted.slice(from, to).entries()) {
      if (excess <= 0) return;
      const shorter = how(message);
      excess -= tokensOf([message]) - tokensOf([shorter]);
      fitted[from + offset] = shorter;
    }
  };
  shorten(condense, 0, newest + 1);

  let start = 0;
  for (const exchange of exchangesOf(fitted.slice(0, Math.max(0, newest)))) {
    if (excess <= 0) break;
    excess -= tokensOf(exchange);
    start += exchange.length;
  }
  shorten(withoutEcho, newest, newest + 1);
  shorten(condense, newest + 1, fitted.length);
  return excess <= 0 ? fitted.slice(start) : [];
}

/** An ended run as the strictest chat templates take it: every call answered, and an answer in words at the end. */
export function closeExchanges(messages: readonly ChatMessage[], answer: string): ChatMessage[] {
  const withCalls = exchangesOf(messages).filter(([reply, ...results]) => {
    const calls = reply?.role === 'assistant' ? (reply.toolCalls ?? []) : [];
    return calls.length > 0 && results.length === calls.length;
  });
  return [...withCalls.flat(), { role: 'assistant', content: answer } as const].map(condense);
}
