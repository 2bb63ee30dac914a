import { z } from 'zod';
import { DroverError, messageOf } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import { medianOf } from '../../../domain/planner/statistics.js';
import { readNumber } from '../../../domain/quantities.js';
import { dayMs, hourMs } from '../../../domain/time.js';
import { tickMs } from '../scenario.js';
import { type Row, readSheet, type Sheet, timeTextOf } from './sheet.js';
import { type DateOrder, readTime } from './times.js';

const longestDays = 400;
const mostTasks = 1e9;
const countTitle = /task|arriv|count|proof|demand|job|rate/;
const rateTitle = /rate|per.?h|\/\s?h|[\s_]hr\b/;
const idTitle = /(^|[\s_])id$/;

const atLine = (row: Row, problem: string): Error => new Error(`line ${row.line}: ${problem}`);
const spanOf = (times: readonly number[]): number =>
  times.reduce((a, b) => Math.max(a, b)) - times.reduce((a, b) => Math.min(a, b));

/** 01/02/2026 can be read two ways. The rows follow each other, so the right one is that which spans fewer days. */
function timesOf({ rows, timeColumns }: Sheet): number[] {
  const readAs = (order: DateOrder): (number | null)[] =>
    rows.map((row) => readTime(timeTextOf(row, timeColumns), order));
  const readings = [readAs('day-first'), readAs('month-first')];
  const [best] = readings
    .filter((times): times is number[] => !times.includes(null))
    .sort((a, b) => spanOf(a) - spanOf(b));
  if (best !== undefined) return best;
  const row = rows[Math.max(...readings.map((times) => times.indexOf(null)))] as Row;
  throw atLine(row, `"${oneLine(timeTextOf(row, timeColumns), 40)}" is not a time, such as 2026-01-31 14:05`);
}

/** Null when the file lists single tasks: it has no counts, or its rows have ids and no column is named as a count. */
function countColumnOf({ titles, rows, timeColumns }: Sheet): number | null {
  const sample = rows.slice(0, 50);
  const others = [...(sample[0]?.cells.keys() ?? [])].filter((column) => !timeColumns.includes(column));
  const titled = (columns: number[], title: RegExp): number[] => columns.filter((at) => title.test(titles[at] ?? ''));
  const ids = titled(others, idTitle);
  const numeric = others.filter(
    (column) =>
      !ids.includes(column) && sample.some(({ cells }) => /^[+-]?[\d\s.,']+(e[+-]?\d+)?$/i.test(cells[column] ?? '')),
  );
  const choices = [titled(others, /^(tasks|arrivals)$/), titled(numeric, countTitle), ids.length > 0 ? [] : numeric];
  const [column = null, other] = choices.find((columns) => columns.length > 0) ?? [];
  if (other !== undefined) throw new Error('several columns hold numbers. Head the one to use "tasks"');
  return column;
}

/** 1,200 and 1.200 can be read two ways, and only the rest of the column can say which. */
function countsOf({ rows, titles }: Sheet, column: number): number[] {
  const cells = rows.map((row) => row.cells[column] ?? '');
  const isGrouped = (cell: string): boolean => /^[1-9]\d{0,2}[.,]\d{3}$/.test(cell);
  const decimalMarks = new Set(cells.filter((cell) => !isGrouped(cell)).map((cell) => /([.,])\d+$/.exec(cell)?.[1]));
  const isWhole = decimalMarks.has(undefined) && !rateTitle.test(titles[column] ?? '');
  return rows.map((row, index) => {
    let cell = (cells[index] ?? '').replace(/^(\d{1,3})\.(\d{3},\d+)$/, '$1$2');
    if (isGrouped(cell)) {
      const [mark, otherMark] = cell.includes(',') ? [',', '.'] : ['.', ','];
      if (!decimalMarks.has(mark) && !decimalMarks.has(otherMark) && !isWhole) {
        throw atLine(row, `${cell} could be a decimal or thousands. Write it without grouping, or with two decimals`);
      }
      cell = cell.replace(mark, decimalMarks.has(mark) ? '.' : '');
    }
    if (row.cells.slice(Math.max(titles.length || Infinity, column + 1)).some(Boolean)) {
      throw atLine(row, 'it has more cells than the header. Quote a number that has a comma');
    }
    const count = readNumber(cell);
    if (count !== null && count >= 0 && count <= mostTasks) return count;
    throw atLine(row, `"${oneLine(cell, 40)}" is not a number of tasks from 0 to ${mostTasks}`);
  });
}

function fromSheet(sheet: Sheet): number[] {
  const times = timesOf(sheet);
  if (spanOf(times) > longestDays * dayMs) throw new Error(`its times span more than ${longestDays} days`);
  const column = countColumnOf(sheet);
  const counts = column === null ? times.map(() => 1) : countsOf(sheet, column);
  const distinct = [...new Set(times)].sort((a, b) => a - b);
  const [firstMs = 0] = distinct;
  const gaps = distinct.slice(1).map((ms, index) => ms - (distinct[index] as number));
  if (gaps.length === 0) throw new Error('it needs rows for at least two different times');
  if (column === null && gaps.length > 2 && gaps.every((gap) => gap === gaps[0] && gap >= tickMs)) {
    throw new Error('its times are evenly spaced, but no column holds counts. Head that column "tasks"');
  }
  // A row lasts for the usual gap between rows, so a longer gap is a time with no tasks.
  const stepMs = column === null ? 1 : (medianOf(gaps.length === 2 ? [Math.min(...gaps)] : gaps) as number);
  const tasksPerCount = column !== null && rateTitle.test(sheet.titles[column] ?? '') ? stepMs / hourMs : 1;
  const tasksAt = new Map<number, number>();
  for (const [index, ms] of times.entries()) tasksAt.set(ms, (tasksAt.get(ms) ?? 0) + (counts[index] as number));

  const arrivals = Array<number>(Math.ceil((spanOf(times) + stepMs) / tickMs)).fill(0);
  for (const [ms, tasks] of tasksAt) {
    const [from, to] = [(ms - firstMs) / tickMs, (ms - firstMs + stepMs) / tickMs];
    for (let tick = Math.floor(from); tick < to; tick++) {
      const share = (Math.min(to, tick + 1) - Math.max(from, tick)) / (to - from);
      arrivals[tick] = (arrivals[tick] ?? 0) + tasks * tasksPerCount * share;
    }
  }
  return arrivals.map((tasks) => Math.round(tasks * 1e4) / 1e4);
}

const history = z.object({ arrivals: z.array(z.number().min(0).max(mostTasks)) });
const savedHistory = z.union([history, z.object({ demand: history }).transform(({ demand }) => demand)]);

function fromJson(text: string): number[] {
  const { data } = savedHistory.safeParse(JSON.parse(text));
  if (data === undefined) throw new Error('it has no "arrivals", the array of task counts that GET /api/demand gives');
  return data.arrivals;
}

/**
 * The tasks that arrived in each tick. The file is a saved `GET /api/demand`, or a table with a column of times and
 * either a column of counts or rates, or one row for each task.
 */
export function readDemandFile(text: string, fileName: string): number[] {
  try {
    if (/^PK.{2}[\s\S]*xl\//.test(text)) throw new Error('it is a workbook. Save it as CSV');
    return /^\s*\{/.test(text) ? fromJson(text) : fromSheet(readSheet(text));
  } catch (error) {
    throw new DroverError('invalid', `Cannot use ${fileName}: ${oneLine(messageOf(error), 300)}.`);
  }
}
