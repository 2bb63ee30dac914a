import { actionLineOf, type Memory, type OperatorMessage, type Recap } from './memory.js';

export const notedPrefix = 'Noted: ';
/** A shorter text may as well be a part of some other sentence. */
const shortestQuote = 12;
const gone = '(a removed note)';

export interface RemovedNote {
  text: string;
  at: string;
}

const tellsOfNoting = (line: string, texts: readonly string[]): boolean =>
  texts.some((text) => line.endsWith(actionLineOf(notedPrefix + text)));

const askedFor = ({ noted = [] }: OperatorMessage, texts: readonly string[]): boolean =>
  noted.some((line) => tellsOfNoting(line, texts));

/** A run that read several messages also holds others than the one that asked for the note. */
const madeNote = (recap: Recap, texts: readonly string[]): boolean =>
  recap.operatorMessages.length <= 1 && recap.actionLines.some((line) => tellsOfNoting(line, texts));

function unquoted<T>(part: T, texts: readonly string[]): T {
  const quotes = texts
    .filter((text) => text.length >= shortestQuote)
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1)]);
  return JSON.parse(JSON.stringify(part), (_key, value: unknown) =>
    typeof value === 'string' ? quotes.reduce((left, quote) => left.replaceAll(quote, gone), value) : value,
  );
}

/**
 * The memory without these notes, which would otherwise live on in the run that made each, in the message that asked
 * for it, and wherever it was quoted. What the operator has said since a removal stands.
 */
export function withoutNotes(memory: Memory, removed: readonly RemovedNote[]): Memory {
  if (removed.length === 0) return memory;
  const removedAfter = (said: readonly OperatorMessage[]): string[] =>
    removed.filter((note) => said.every(({ at }) => Date.parse(at) <= Date.parse(note.at))).map(({ text }) => text);
  const all = removedAfter([]);
  return {
    ...memory,
    operatorMessages: memory.operatorMessages.flatMap((message) => {
      const texts = removedAfter([message]);
      return askedFor(message, texts) ? [] : unquoted(message, texts);
    }),
    actionLines: memory.actionLines.flatMap((line) => (tellsOfNoting(line, all) ? [] : unquoted(line, all))),
    recent: memory.recent.flatMap((recap) => {
      const texts = removedAfter(recap.operatorMessages);
      return madeNote(recap, texts) ? [] : unquoted(recap, texts);
    }),
  };
}

/** Whether removing a note with this text would take words of the operator's along. */
export const restsOnOperator = ({ operatorMessages, recent }: Memory, text: string): boolean =>
  [...operatorMessages, ...recent.flatMap((recap) => recap.operatorMessages)].some(
    (message) => askedFor(message, [text]) || unquoted(message.text, [text]) !== message.text,
  );
