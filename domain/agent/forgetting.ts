import { oneLine } from '../format.js';
import type { Memory, Recap } from './memory.js';

export const notedPrefix = 'Noted: ';
/** A shorter text may as well be a part of some other sentence. */
const shortestQuote = 12;
const gone = '(a removed note)';

/**
 * The memory without these notes, which would otherwise live on in the run that made each, in the message that asked
 * for it, and wherever it was quoted.
 */
export function withoutNotes(memory: Memory, texts: readonly string[]): Memory {
  if (texts.length === 0) return memory;
  const lines = texts.map((text) => oneLine(notedPrefix + text, 160));
  const isNoted = (line: string): boolean => lines.some((each) => line.endsWith(each));
  // A run that read several messages also holds others than the one that asked for the note.
  const madeNote = (recap: Recap): boolean => recap.operatorMessages.length <= 1 && recap.actionLines.some(isNoted);
  const kept: Memory = {
    ...memory,
    operatorMessages: memory.operatorMessages.filter(({ noted = [] }) => !noted.some(isNoted)),
    actionLines: memory.actionLines.filter((line) => !isNoted(line)),
    recent: memory.recent.filter((recap) => !madeNote(recap)),
  };
  const quotes = texts.filter((text) => text.length >= shortestQuote);
  const unquoted = (text: string): string =>
    quotes.reduce(
      (left, quote) => left.replaceAll(quote, gone).replaceAll(JSON.stringify(quote).slice(1, -1), gone),
      text,
    );
  return JSON.parse(JSON.stringify(kept), (_key, value: unknown) =>
    typeof value === 'string' ? unquoted(value) : value,
  );
}
