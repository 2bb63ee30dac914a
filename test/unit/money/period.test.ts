import { describe, expect, it } from 'vitest';
import { readPeriod } from '../../../domain/spend/period.js';
import { toIso } from '../../../domain/time.js';

const nowMs = Date.parse('2026-03-20T10:30Z');

function period(from?: string, to?: string): string {
  const { fromMs, toMs } = readPeriod({ from, to }, nowMs);
  return [fromMs, toMs].map((ms) => toIso(ms).slice(0, 16).replace('T00:00', '')).join(' ');
}

describe('a period', () => {
  it('is the 30 days that end with its last, unless told otherwise', () => {
    expect(period()).toBe('2026-02-19 2026-03-21');
    expect(period(' ', '2026-01-30')).toBe('2026-01-01 2026-01-31');
  });

  it.each([
    ...['2026-03-13', '2026-3-13', '2026/03/13', '2026.03.13', '20260313', ' “2026–03–13”\r\n', '２０２６-03-13'],
    ...['13.3.2026', '13. 3. 2026', '13/03/2026', '3/13/2026', '13-03-2026'],
    ...['13 Mar 2026', 'March 13th, 2026', '13-MAR-2026', 'mar 13', '7d', '-7d', '7 days ago', '1 week'],
  ])('includes the whole of %j at either end', (day) => {
    expect(period(day, day)).toBe('2026-03-13 2026-03-14');
  });

  it.each([
    ['2026-02', '2026-02-01 2026-03-01'],
    ['February 2026', '2026-02-01 2026-03-01'],
    ['dec', '2025-12-01 2026-01-01'],
    ['24 Dec', '2025-12-24 2025-12-25'],
    ['01.02.2026', '2026-02-01 2026-02-02'],
    ['2/2/2026', '2026-02-02 2026-02-03'],
    ['0001-01-01', '0001-01-01 0001-01-02'],
    ['0000-02', '0000-02-01 0000-03-01'],
    ['9999-12-31', '9999-12-31 9999-12-31T23:59'],
    ['Yesterday', '2026-03-19 2026-03-20'],
  ])('reads %s', (date, expected) => {
    expect(period(date, date)).toBe(expected);
  });

  it.each([
    ...['2026-03-20T08:30:00.000Z', '2026-03-20 8:30', '2026-03-20 08:30 UTC', '2026-03-20T10:30+02:00'],
    ...['2026-03-20T10:30:00 02:00', '2026-03-20T03:30-0500', '2h', '120 min ago'],
  ])('starts at the moment %s', (moment) => {
    expect(period(moment, 'now')).toBe('2026-03-20T08:30 2026-03-20T10:30');
  });

  it('refuses a date that has two meanings, and gives both', () => {
    expect(() => period('01/02/2026')).toThrow('from "01/02/2026" may be 2026-02-01 or 2026-01-02');
  });

  it.each(['2026-02-30', '2026-13-01', '2026-02-30T01:00', '2026-03-01T25:00', '31 Apr', '5', 'soon', '9999999h'])(
    'refuses %s and shows what a date looks like',
    (date) => {
      expect(() => period(undefined, date)).toThrow(`to "${date}" is not a date. Write it like 2026-01-31`);
    },
  );

  it('refuses to end before it starts', () => {
    expect(() => period('2026-03-02', '2026-03-01')).toThrow(/must be before/);
  });
});
