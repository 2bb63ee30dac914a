import { settingKeys } from '../../domain/schemas/settings/index.js';

const settingLine = new RegExp(`^(\\s*)(["']?)(${settingKeys.join('|')})\\2\\s*[:=]\\s*(.*)$`);
/** A value that goes on below: none yet, a block of text, or an unclosed bracket or quote. */
const openValue = /^($|#|[|>]|\{[^}]*$|\[[^\]]*$|"[^"]*$|'[^']*$)/;

/** The lines under one setting. `indent` is that of the first, and null until there is one. */
interface Block {
  parentWidth: number;
  indent: string | null;
  isText: boolean;
}

const indentOf = (line: string): string => /^\s*/.exec(line)?.[0] ?? '';
const widthOf = (indent: string): number => indent.replaceAll('\t', '    ').length;

function belongsTo(block: Block, line: string): boolean {
  const width = widthOf(indentOf(line));
  // One space before a setting is what is left of "# " when it is uncommented.
  if (block.indent === null) return width > block.parentWidth + (settingLine.test(line) ? 1 : 0);
  return width >= widthOf(block.indent) || (width > block.parentWidth && !settingLine.test(line));
}

/** A script keeps whatever follows the block's own indentation, tabs too. */
function indented(block: Block, line: string): string {
  block.indent ??= indentOf(line);
  const own = block.isText && line.startsWith(block.indent) ? block.indent : indentOf(line);
  const isMixed = own.includes('\t') !== block.indent.includes('\t');
  return ' '.repeat(widthOf(isMixed ? block.indent : own)) + line.slice(own.length);
}

/**
 * Mends the layout that YAML refuses and that can mean only one thing: a setting with stray space before it, `key:value`,
 * `key=value`, indentation by tabs or no-break spaces, a Markdown fence and a `//` comment.
 * Every line keeps its number.
 */
export function mendLayout(saved: string): string {
  const text = saved.replace(/^(```|\/\/).*/gm, '');
  if (text.replace(/#.*/g, '').trimStart().startsWith('{')) return text;
  let block: Block | null = null;
  const mend = (line: string): string => {
    if (line.trim() === '') return block?.isText && line.startsWith(' ') ? line : '';
    if (block !== null && (block.isText || !/^\s*#/.test(line)) && belongsTo(block, line)) return indented(block, line);
    const [, indent = '', , key, value = ''] = settingLine.exec(line) ?? [];
    if (key === undefined) return /^\s*(#|[\w-]+:)/.test(line) ? line.trimStart() : line;
    block = openValue.test(value) ? { parentWidth: widthOf(indent), indent: null, isText: /^[|>]/.test(value) } : null;
    return `${key}: ${value}`;
  };
  return text.split('\n').map(mend).join('\n');
}
