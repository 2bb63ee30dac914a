import { describe, expect, it } from 'vitest';
import { readDemandFile } from '../../../sim/backtest/files/demand-file.js';

const read = (...lines: string[]): number[] => readDemandFile(lines.join('\n'), 'demand.csv');

describe('a demand file', () => {
  it.each([
    ['plain', 'time,tasks', '2026-01-31T23:55:00Z,12', '2026-02-01T00:00:00Z,7.5', '2026-02-01T00:05:00Z,1200'],
    ['mixed line ends', 'time,tasks\r', '2026-01-31 23:55,12', '2026-02-01 00:00,7.5\r2026-02-01 00:05,1200'],
    ['no header', '2026-01-31 23:55,12', '2026-02-01 00:00,7.5', '2026-02-01 00:05,1200'],
    ['German', 'Zeit;Aufgaben', '31.01.2026 23:55;12', '01.02.2026 00:00;7,5', '01.02.2026 00:05;1.200'],
    ['American', 'When,Tasks', '1/31/26 11:55 PM,12', '2/1/26 12:00 AM,7.5', '2/1/26 12:05 AM,"1,200"'],
    ['month names', 'tasks\ttime', '12\t31 Jan 2026 23:55', '7.5\tFeb 1, 2026 00:00', '1 200\t01-Feb-26 00:05'],
    ['zones', 'at,n', '2026-02-01 00:55:00+01,12', '2026-01-31T19:00:00-05:00,7.5', '2026-02-01 00:05 UTC,1200'],
    ['Unix times', 'at,n', '1769903700,12', '1769904000,7.5', '1769904300000,1200'],
    ['spreadsheet serials', 'at;n', '46053,996528;12', '46054;7,5', '46054,003472;1200'],
    ['date beside time', 'date,time,tasks', '2026-01-31,23:55,12', '2026-02-01,00:00,7.5', '2026-02-01,00:05,1200'],
    ['rates', 'time,tasks per hour', '2026-01-31 23:55,144', '2026-02-01 00:00,90', '2026-02-01 00:05,14400'],
    [
      'newest first',
      'id,time,failed,tasks',
      '3,2026-02-01 00:05,0,1200',
      '2,2026-02-01 00:00,1,7.5',
      '1,2026-01-31 23:55,0,12',
    ],
    [
      'titles and totals',
      'sep=;',
      'Proofs;',
      'Exported;2026-03-01',
      ';',
      'time;tasks',
      '2026-01-31 23:55;12',
      '',
      '2026-02-01 00:00;7,5',
      '2026-02-01 00:05;1200',
      'Total;1219,5',
    ],
    ['a saved history', '{"source":"curio","pending":3,"arrivals":[12,7.5,1200]}'],
  ])('reads the same when it is %s', (_name, ...lines) => {
    expect(read(...lines)).toEqual([12, 7.5, 1200]);
  });

  it('spreads a row over its interval, and takes a gap for no tasks', () => {
    const rows = ['2026-01-31 10:00,10', '2026-01-31 10:10,4', '2026-01-31 10:20,2', '2026-01-31 10:40,6'];
    expect(read(...rows)).toEqual([5, 5, 2, 2, 1, 1, 0, 0, 3, 3]);
  });

  it('counts rows when each is one task', () => {
    const rows = [
      '7,PoRep,2026-01-31 10:00:01.25+00,0',
      '8,PoRep,2026-01-31 10:01:00+00,3',
      '9,PoRep,2026-01-31 10:11:00+00,0',
    ];
    expect(read('task_id,name,posted,retries', ...rows)).toEqual([2, 0, 1]);
  });

  it('reads 01/02 and 02/02 as following days, in either order of day and month', () => {
    expect(read('01/02/2026,288', '02/02/2026,288')).toHaveLength(576);
    expect(read('02/01/2026,288', '02/02/2026,288')).toHaveLength(576);
  });

  const [first, second] = ['2026-01-31 10:00', '2026-01-31 11:00'];
  it.each([
    [/no column holds times/, ''],
    [/line 4: "2026-02-30 12:00" is not a time/, 'time,tasks', `${first},1`, `${second},1`, '2026-02-30 12:00,1'],
    [/line 2: "2026-13-31 09:00" is not a time/, 'time,tasks', '2026-13-31 09:00,1', `${first},1`, `${second},1`],
    [/line 3: "-4" is not a number of tasks/, 'time,tasks', `${first},1`, `${second},-4`],
    [/line 2: 1.200 could be a decimal or thousands/, 'time,tasks', `${first},1.200`, `${second},1.300`],
    [/line 3: it has more cells than the header/, 'time,tasks', `${first},7`, `${second},7,5`],
    [/several columns hold numbers/, 'time,a,b', `${first},1,2`, `${second},3,4`],
    [/span more than 400 days/, `${first},1`, '2036-01-31 10:00,1'],
    [/no column holds counts/, first, second, '2026-01-31 12:00', '2026-01-31 13:00'],
    [/has no "arrivals"/, '{"pending":3}'],
  ])('is refused with %s', (message, ...lines) => {
    expect(() => read(...lines)).toThrow(message);
  });
});
