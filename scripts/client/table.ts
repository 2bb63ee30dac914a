import picocolors from 'picocolors';
import { oneLine } from '../../domain/format.js';

/** picocolors alone would colour a pipe wherever CI is set. */
export const colours = picocolors.createColors(picocolors.isColorSupported && process.stdout.isTTY === true);

export type Paint = (text: string) => string;
type Value = string | number | null | undefined;

export interface Column<Row> {
  title: string;
  /** Any text at all: it is flattened to one line. Nothing shows as `-`. */
  cell(row: Row): Value;
  align?: 'right';
  /** Longer text is cut. The default is 40, or 500 in the last column. */
  maxWidth?: number;
  paint?(row: Row): Paint | undefined;
}

const textOf = (value: Value, maxWidth: number): string => oneLine(String(value ?? '-'), maxWidth);

/** Rows under a heading, in columns as wide as they need. */
export function table<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string {
  const laidOut = columns.map((column, index) => {
    const isLast = index === columns.length - 1;
    const texts = rows.map((row) => textOf(column.cell(row), column.maxWidth ?? (isLast ? 500 : 40)));
    const width = texts.reduce((widest, text) => Math.max(widest, text.length), column.title.length);
    const pad = (text: string): string =>
      column.align === 'right' ? text.padStart(width) : text.padEnd(isLast ? 0 : width);
    const cells = rows.map((row, at) => (column.paint?.(row) ?? String)(pad(texts[at] ?? '')));
    return [colours.bold(pad(column.title.toUpperCase())), ...cells];
  });
  const lineAt = (at: number): string => laidOut.map((cells) => cells[at]).join('  ');
  return Array.from({ length: rows.length + 1 }, (_, at) => lineAt(at).trimEnd()).join('\n');
}

export type Field = readonly [name: string, value: Value | false, paint?: Paint | undefined];

/** Names beside their values. A field with no value is left out. */
export function fields(all: readonly Field[]): string {
  const shown = all.filter(([, value]) => value != null && value !== false);
  const width = Math.max(...shown.map(([name]) => name.length));
  return shown
    .map(
      ([name, value, paint = String]) => `${colours.bold(name.padEnd(width))}  ${paint(textOf(String(value), 1000))}`,
    )
    .join('\n');
}
