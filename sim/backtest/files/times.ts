import { dayMs } from '../../../domain/time.js';

export type DateOrder = 'day-first' | 'month-first';

const months = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const clock =
  /(?:^|[t\s,]+)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?(?: utc)?$/;
const weekday = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/;
/** Spreadsheets count days from here. */
const serialZeroMs = Date.UTC(1899, 11, 30);

/** A time that is a bare number: Unix seconds or milliseconds, or a spreadsheet's count of days, since about 2001. */
function countedTime(text: string): number | null {
  const value = /^\d+([.,]\d+)?$/.test(text) ? Number(text.replace(',', '.')) : 0;
  if (value > 1e12 && value < 4e12) return value;
  if (value > 1e9 && value < 4e9) return value * 1000;
  return value > 37_000 && value < 73_000 ? serialZeroMs + Math.round(value * 86_400) * 1000 : null;
}

/** The year, month and day, as spelt. */
function dateParts(text: string, order: DateOrder): (string | undefined)[] {
  const compact = /^(20\d\d)(\d\d)(\d\d)$/.exec(text);
  if (compact) return compact.slice(1);
  const parts = text
    .replace(/(?<=\d)(st|nd|rd|th)\b/, '')
    .split(/[\s,./-]+/)
    .filter(Boolean);
  const [first = '', second = '', third] = parts;
  if (parts.length !== 3) return [];
  if (/^\d{4}$/.test(first)) return parts;
  const isMonthFirst = /^[a-z]/.test(first) || (order === 'month-first' && /^\d/.test(second));
  return isMonthFirst ? [third, first, second] : [third, second, first];
}

function dateMs(text: string, order: DateOrder): number | null {
  const [yearText = '', monthText = '', dayText = ''] = dateParts(text, order);
  if (!/^(\d\d){1,2}$/.test(yearText) || !/^\d\d?$/.test(dayText)) return null;
  const month = /^\d\d?$/.test(monthText) ? Number(monthText) - 1 : months.indexOf(monthText.slice(0, 3));
  const date = new Date(Date.UTC(Number(yearText.padStart(4, '20')), month, Number(dayText)));
  return date.getUTCMonth() === month ? date.getTime() : null;
}

/** A time as people, spreadsheets and databases spell it, in milliseconds. Without a zone it is taken as UTC. */
export function readTime(spelt: string, order: DateOrder): number | null {
  if (spelt.length > 60) return null;
  const text = spelt.trim().toLowerCase().replace(weekday, '');
  const time = clock.exec(text);
  if (time === null) return countedTime(text) ?? dateMs(text, order);
  const date = dateMs(text.slice(0, time.index), order);
  const [, hourText, minutes, seconds = '0', half, zoneHours = '0', zoneMinutes = '0'] = time;
  const hour = half === undefined ? Number(hourText) : (Number(hourText) % 12) + (half === 'p' ? 12 : 0);
  const zone = Number(zoneHours) * 60 + Number(zoneMinutes) * (zoneHours.startsWith('-') ? -1 : 1);
  const ofDayMs = (hour * 60 + Number(minutes)) * 60_000 + Number(seconds.replace(',', '.')) * 1000;
  return date === null || ofDayMs > dayMs || Number(minutes) > 59 ? null : date + ofDayMs - zone * 60_000;
}
