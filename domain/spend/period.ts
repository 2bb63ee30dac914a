import { DroverError } from '../errors.js';
import { oneLine } from '../format.js';
import { readDuration } from '../quantities.js';
import { dayMs, toIso } from '../time.js';

/** From `fromMs` up to, but without, `toMs`. */
export interface Period {
  fromMs: number;
  toMs: number;
}

export const overlapMs = (a: Period, b: Period): number =>
  Math.max(0, Math.min(a.toMs, b.toMs) - Math.max(a.fromMs, b.fromMs));

export const startOfDayMs = (ms: number): number => Math.floor(ms / dayMs) * dayMs;

/** The UTC day, as `2026-01-31`. */
export const dayOf = (ms: number): string => toIso(ms).slice(0, 10);

const defaultDays = 30;
const months = 'january february march april may june july august september october november december'.split(' ');

const dayAround = (ms: number): Period => ({ fromMs: startOfDayMs(ms), toMs: startOfDayMs(ms) + dayMs });
const instant = (ms: number): Period => ({ fromMs: ms, toMs: ms });

/** Unlike `Date.UTC`, it does not take the years 0 to 99 for 1900 to 1999. */
const midnightMs = (year: number, month: number, day: number): number =>
  new Date(0).setUTCFullYear(year, month - 1, day);

/** The moments that RFC 3339 can write. */
const writable: Period = { fromMs: midnightMs(0, 1, 1), toMs: midnightMs(10_000, 1, 1) - 1 };

/** The part of a period that is inside `bounds`, which is empty if none is. */
export function partWithin(period: Period, bounds: Period): Period {
  const clamp = (ms: number): number => Math.min(Math.max(ms, bounds.fromMs), bounds.toMs);
  return { fromMs: clamp(period.fromMs), toMs: clamp(period.toMs) };
}

/** That day, or without one the whole month. Null for a date that the calendar does not have. */
function calendar(year: number, month: number, day?: number): Period | null {
  const start = new Date(midnightMs(year, month, day ?? 1));
  if (start.getUTCFullYear() !== year || start.getUTCMonth() !== month - 1) return null;
  return day === undefined
    ? { fromMs: start.getTime(), toMs: midnightMs(year, month + 1, 1) }
    : dayAround(start.getTime());
}

function relative(text: string, nowMs: number): Period | null {
  if (text === 'now') return instant(nowMs);
  if (text === 'today' || text === 'yesterday') return dayAround(text === 'today' ? nowMs : nowMs - dayMs);
  const span = text.replace(/^-|^last | ago$/g, '');
  const [, count, unit] = /^(\d{1,4}) ?(d|days?|w|weeks?)$/.exec(span) ?? [];
  if (unit !== undefined) return dayAround(nowMs - Number(count) * (unit.startsWith('w') ? 7 : 1) * dayMs);
  const agoMs = /[a-z]$/.test(span) ? (readDuration(span) ?? Number.NaN) * 1000 : Number.NaN;
  return agoMs <= nowMs ? instant(nowMs - agoMs) : null;
}

function yearFirst(text: string): Period | null {
  const [, year, month, day] =
    /^(\d{4})[-/. ](\d\d?)(?:[-/. ](\d\d?))?$/.exec(text) ?? /^(\d{4})(\d\d)(\d\d)$/.exec(text) ?? [];
  return year === undefined ? null : calendar(Number(year), Number(month), day === undefined ? day : Number(day));
}

function withTime(text: string): Period | null {
  // A + that was not escaped in a URL arrives as a space.
  const pattern = /^(\d{4}-\d\d-\d\d)[t ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?z| utc|( ?[+-]| )(\d\d):?(\d\d)?)?$/;
  const [, date, hour = '', rest, sign = '', offsetHours = '00', offsetMinutes = '00'] = pattern.exec(text) ?? [];
  if (date === undefined || yearFirst(date) === null) return null;
  const ms = Date.parse(`${date}T${hour.padStart(2, '0')}${rest}${sign.trim() || '+'}${offsetHours}:${offsetMinutes}`);
  return Number.isNaN(ms) ? null : instant(ms);
}

/** `1 Dec 2026`, `December 1st, 2026`, `Dec 2026`. Without a year it is the latest that has begun. */
function withMonthName(text: string, nowMs: number): Period | null {
  const words = text.split(/[ ,./-]+/).filter((word) => word !== '');
  const month = 1 + months.findIndex((name) => words.some((word) => word.length >= 3 && name.startsWith(word)));
  const year = words.find((word) => /^\d{4}$/.test(word));
  const dayText = words.find((word) => /^\d\d?(st|nd|rd|th)?$/.test(word));
  if (month === 0 || words.length !== 1 + Number(year !== undefined) + Number(dayText !== undefined)) return null;
  const day = dayText === undefined ? dayText : Number.parseInt(dayText, 10);
  const thisYear = new Date(nowMs).getUTCFullYear();
  if (year !== undefined) return calendar(Number(year), month, day);
  const date = calendar(thisYear, month, day);
  return date !== null && date.fromMs <= nowMs ? date : calendar(thisYear - 1, month, day);
}

/** Every date that `25/12/2026` or `01/02/2026` can mean. With dots the day always comes first. */
function yearLast(text: string): Period[] {
  const [, first, mark, second, year] = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})$/.exec(text) ?? [];
  if (year === undefined) return [];
  const dayFirst = calendar(Number(year), Number(second), Number(first));
  const mayBeMonthFirst = mark !== '.' && Number(first) !== Number(second);
  const monthFirst = mayBeMonthFirst ? calendar(Number(year), Number(first), Number(second)) : null;
  return [dayFirst, monthFirst].filter((date) => date !== null);
}

function readDate(name: string, typed: string, nowMs: number): Period {
  const text = oneLine(typed.normalize('NFKC'), 60)
    .replace(/["'“”‘’]/g, '')
    .replace(/\p{Pd}/gu, '-')
    .replace(/\s+/g, ' ')
    .trim()
    .toLowerCase();
  const date = relative(text, nowMs) ?? yearFirst(text) ?? withTime(text) ?? withMonthName(text, nowMs);
  const [one, other] = date === null ? yearLast(text) : [date];
  if (one !== undefined && other === undefined) return one;
  const problem =
    one !== undefined && other !== undefined
      ? `may be ${dayOf(one.fromMs)} or ${dayOf(other.fromMs)}. Write one of those`
      : 'is not a date. Write it like 2026-01-31, 31 Jan, 2026-01, 2026-01-31T14:00Z, yesterday or 7d';
  throw new DroverError('invalid', `${name} "${oneLine(typed, 60)}" ${problem}.`);
}

/**
 * The period between two dates as people type them, in UTC. A day or a month is included whole at either end. It ends
 * with today and covers 30 days unless told otherwise.
 */
export function readPeriod(typed: { from?: string | undefined; to?: string | undefined }, nowMs: number): Period {
  const { toMs } = readDate('to', typed.to?.trim() || 'today', nowMs);
  const fromMs = typed.from?.trim()
    ? readDate('from', typed.from, nowMs).fromMs
    : startOfDayMs(Math.min(toMs - 1, nowMs)) - (defaultDays - 1) * dayMs;
  if (fromMs < toMs) return partWithin({ fromMs, toMs }, writable);
  throw new DroverError('invalid', `from (${toIso(fromMs)}) must be before the end of to (${toIso(toMs)}).`);
}
