import { stripVTControlCharacters } from 'node:util';
import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import type { SpendReport, SpendRow } from '../../../domain/spend/report.js';
import { SpendSums } from '../../../domain/spend/sums.js';
import { spendCsv } from '../../../scripts/money/spend-csv.js';
import { describeSpend } from '../../../scripts/money/spend-tables.js';

const figures = {
  ...new SpendSums().total(),
  rentals: 1,
  usd: 1234.5,
  vast_usd: null,
  markets: { vast: { usd: 1234.5, charged_usd: null } },
  wasted_usd: 123.45,
  wasted_share: 0.1,
};
const row = (key: string): SpendRow => ({ key, hardware: '', ...figures });
const report = (by: SpendReport['by']): SpendReport => ({
  from: '2026-03-01T00:00:00.000Z',
  to: '2026-03-08T00:00:00.000Z',
  total: figures,
  by,
  markets: [{ name: 'vast', title: 'Vast', read_at: null, problem: null, other_usd: 0 }],
  vast: { read_at: null, problem: null, other_usd: 0 },
});

describe('the spend as CSV', () => {
  it('has plain numbers, and an empty cell for an unknown one', () => {
    const records = parse(spendCsv(report({ day: [row('2026-03-01')] }), 'day'), { columns: true });
    expect(records).toMatchObject([{ day: '2026-03-01', usd: '1234.5', vast_usd: '', wasted_share: '0.1' }]);
  });

  it("keeps a host's names as text in a spreadsheet", () => {
    const names = ['=1+1', '\t@SUM(A1)', '-2', 'A "10",\nB', 'L4;=1'];
    const csv = spendCsv(report({ gpu: names.map(row) }), 'gpu');
    expect(parse(csv).map(([name]) => name)).toEqual(['gpu', "'=1+1", "'@SUM(A1)", "'-2", 'A "10", B', 'L4;=1']);
    expect(csv).toContain('"L4;=1"');
  });
});

describe('the spend as tables', () => {
  const rows = Array.from({ length: 12 }, (_, at) => row(`C.${at}`));

  it('names the last day that is included, and the waste', () => {
    const text = stripVTControlCharacters(describeSpend(report({ day: [] })));
    expect(text).toContain('2026-03-01 to 2026-03-07, UTC');
    expect(text).toContain('$123.45 (10%) on machines that never ran');
    expect(text).toMatch(/Vast charged +not known/);
  });

  it('shortens a table only when it stands among others', () => {
    expect(describeSpend(report({ day: [], instance: rows }))).toMatch(/C\.9 .*\n2 more: add --by instance$/);
    expect(describeSpend(report({ instance: rows }))).toContain('C.11');
  });
});
