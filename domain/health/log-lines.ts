import { oneLine } from '../format.js';

export const maxLogLineLength = 2000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds the escape sequences that colour a terminal
const colours = /\u001b\[[0-9;?]{0,40}[A-Za-z]/g;

/** The most text that an instance's log holds. Only lines that are unusually long on average reach it. */
export const keptLogBytes = (keptLines: number): number => Math.max(4_000_000, keptLines * 400);

function shownLine(raw: string): string {
  // A progress bar redraws its line, and only the last drawing matters.
  const drawn = raw.split('\r').findLast((drawing) => drawing.trim() !== '') ?? '';
  const plain = drawn.replace(colours, '').replaceAll('\t', '    ');
  const indent = ' '.repeat(Math.min(plain.length - plain.trimStart().length, 80));
  const line = oneLine(plain, maxLogLineLength - indent.length);
  return line === '' ? '' : indent + line;
}

/** What a machine pushed, as the `last` lines that a terminal would show, safe to store and to print. */
export function logLinesOf(text: string, last = Number.POSITIVE_INFINITY): string[] {
  const newestFirst: string[] = [];
  for (const raw of text.split(/\n+/).reverse()) {
    if (newestFirst.length >= last) break;
    const line = shownLine(raw);
    if (line !== '') newestFirst.push(line);
  }
  return newestFirst.reverse();
}

/** A source's name as the host sent it, cut down to a short word. */
export const logSourceOf = (name: string | undefined): string =>
  name
    ?.trim()
    .replace(/[^\w.-]+/g, '_')
    .slice(0, 32) || 'unknown';
