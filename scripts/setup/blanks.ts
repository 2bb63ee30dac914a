import { isPair, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { oneLine } from '../../domain/format.js';

/** A setting or a variable that has no value yet, on a line with the comment `# FILL IN: what to put there`. */
export interface Blank {
  name: string;
  line: number;
  hint: string;
}

export function blanksIn(text: string): Blank[] {
  const [lines, lineCounter] = [text.split('\n'), new LineCounter()];
  const blanks: Blank[] = [];
  visit(parseDocument(text, { lineCounter }), {
    Pair(_key, pair, path) {
      const { key, value } = pair;
      if (!isScalar(key) || !isScalar(value) || String(value.value ?? '').trim() !== '') return;
      const { line } = lineCounter.linePos(key.range?.[0] ?? 0);
      const hint = /#\s*FILL IN\b:?(.*)/.exec(lines[line - 1] ?? '')?.[1];
      const name = [...path.filter(isPair), pair].map((each) => String(each.key)).join('.');
      if (hint !== undefined) blanks.push({ name: oneLine(name, 80), line, hint: oneLine(hint, 200) });
    },
  });
  return blanks;
}

export const describeBlanks = (blanks: Blank[]): string =>
  [
    `${blanks.length === 1 ? 'a blank is' : `${blanks.length} blanks are`} not filled in.`,
    ...blanks.map(({ name, line, hint }) => `  line ${line}, ${name}: ${hint}`),
  ].join('\n');
