import { parse } from 'csv-parse/sync';
import { readTime } from './times.js';

export interface Row {
  line: number;
  cells: string[];
}

/** A table whose rows each hold a time. */
export interface Sheet {
  /** Lower case. Empty when the file has no header. */
  titles: string[];
  rows: Row[];
  /** One column, or a date beside a time of day. */
  timeColumns: number[];
}

const delimiters = [';', '\t', '|', ','];
const sampleRows = 60;
const footer = /^(grand )?(total|sum|average|mean|count|note|source|generated|exported|end)\b|^\(\d+ rows?\)$/i;

const isTime = (cell: string): boolean => (readTime(cell, 'day-first') ?? readTime(cell, 'month-first')) !== null;
const isClock = (cell: string): boolean => /^\d\d?:\d\d/.test(cell);

function rowsOf(text: string, delimiter: string, to = -1): Row[] {
  const rows: Row[] = [];
  parse(text, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    to,
    relax_quotes: true,
    relax_column_count: true,
    skip_records_with_error: to !== -1,
    on_record(record: string[], { lines }) {
      // A spreadsheet may guard a cell as text with a leading apostrophe.
      const cells = record.map((cell) =>
        cell
          .replace(/^[\s"']+|\u200b/g, '')
          .replace(/"$/, '')
          .trim(),
      );
      if (cells.some(Boolean) && !/^(#|```)/.test(cells[0] ?? '')) rows.push({ line: lines, cells });
      return [];
    },
  });
  return rows;
}

/** The separator under which the most rows show a time, and then the most cells are split off. */
function delimiterOf(text: string): string {
  const scores = delimiters.map((delimiter) => {
    const timed = rowsOf(text, delimiter, sampleRows).filter(({ cells }) => cells.some(isTime));
    return timed.length + timed.filter(({ cells }) => cells.length > 1).length;
  });
  return delimiters[scores.indexOf(Math.max(...scores))] ?? ',';
}

/** A spelt time is preferred to a number that might be one. */
function timeColumnsOf(cells: readonly string[]): number[] {
  const spelt = cells.findIndex((cell) => !/^[\d.,]+$/.test(cell.replace(/\.\d+\./, 'x')) && isTime(cell));
  const column = spelt === -1 ? cells.findIndex(isTime) : spelt;
  if (column === -1) return [];
  return isClock(cells[column + 1] ?? '') && !cells[column]?.includes(':') ? [column, column + 1] : [column];
}

export const timeTextOf = ({ cells }: Row, timeColumns: readonly number[]): string =>
  timeColumns.map((column) => cells[column] ?? '').join(' ');

/** Finds the table among title rows, blank rows, repeated headers and totals. */
export function readSheet(text: string): Sheet {
  const all = rowsOf(text.normalize('NFKC'), delimiterOf(text));
  // A title such as "Exported, 2026-01-31" shows a time too, but the row after it does not.
  const first = all.findIndex((row, index) => {
    const columns = timeColumnsOf(row.cells);
    const next = all[index + 1];
    return columns.length > 0 && (next === undefined || isTime(timeTextOf(next, columns)));
  });
  if (first === -1) throw new Error('no column holds times, such as 2026-01-31 14:05');
  const timeColumns = timeColumnsOf(all[first]?.cells ?? []);
  const header = all.slice(0, first).findLast(({ cells }) => cells.some((cell) => /[\p{L}\d]/u.test(cell)));
  const isHeader = header !== undefined && !header.cells.some((cell) => /^\d/.test(cell));
  const isData = (row: Row): boolean =>
    isTime(timeTextOf(row, timeColumns)) ||
    !(row.cells.join() === header?.cells.join() || footer.test(row.cells.find(Boolean) ?? ''));
  // Rows before the first good one may be data with a misspelt time, which must not vanish as titles.
  const isMisspelt = (row: Row): boolean => /^\d+\D\d+\D\d/.test(timeTextOf(row, timeColumns)) && row.cells.length > 1;
  return {
    titles: isHeader ? header.cells.map((cell) => cell.toLowerCase()) : [],
    rows: all.filter((row, index) => (index < first ? isMisspelt(row) : isData(row))),
    timeColumns,
  };
}
