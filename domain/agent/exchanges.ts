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

/** Without its reasoning, and short. A long tool result is dropped whole, because part of a JSON text is no JSON. */
export function condense(message: ChatMessage): ChatMessage {
  if (message.role === 'assistant') {
    return { role: 'assistant', content: clipToTokens(message.content, shortTokens), toolCalls: message.toolCalls };
  }
  const isLongResult = message.role === 'tool' && textTokens(message.content) > shortTokens;
  return isLongResult ? { ...message, content: leftOut } : message;
}

/**
 * Fits the messages that follow a run's briefing into `maxTokens`. It condenses them, oldest first and the newest
 * results last, and only then drops whole exchanges.
 */
export function fitExchanges(messages: readonly ChatMessage[], maxTokens: number): ChatMessage[] {
  const newest = messages.findLastIndex((message) => message.role === 'assistant');
  const fitted = [...messages];
  let excess = tokensOf(fitted) - maxTokens;
  const condenseRange = (from: number, to: number): void => {
    for (const [offset, message] of fitted.slice(from, to).entries()) {
      if (excess <= 0) return;
      const shorter = condense(message);
      excess -= tokensOf([message]) - tokensOf([shorter]);
      fitted[from + offset] = shorter;
    }
  };
  condenseRange(0, newest + 1);

  let start = 0;
  for (const exchange of exchangesOf(fitted.slice(0, Math.max(0, newest)))) {
    if (excess <= 0) break;
    excess -= tokensOf(exchange);
    start += exchange.length;
  }
  condenseRange(newest + 1, fitted.length);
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
