import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { type LedgerEntry, type RentalDay, splitByRentalDay } from '../../../domain/spend/ledger.js';
import { readPeriod } from '../../../domain/spend/period.js';
import { type SpendGrouping, spendGroupings } from '../../../domain/spend/report.js';
import { creditLevel } from '../../../domain/spend/runway.js';
import { SpendSums } from '../../../domain/spend/sums.js';
import { hourMs, toIso } from '../../../domain/time.js';

const startMs = Date.parse('2026-03-01T00:00Z');
const nowMs = startMs + 100 * hourMs;
const at = (hour: number): string => toIso(startMs + hour * hourMs);
const rental = { label: 'C.1', host: 'vast:7', gpu_name: 'L4', num_gpus: 2 };

const ledgerEntry = (from: number, to: number | null, rest: Partial<LedgerEntry> = {}): LedgerEntry => ({
  ...rental,
  ...{ started_at: at(from), ended_at: to === null ? null : at(to), gpu_dph: 0.9, disk_dph: 0.1 },
  ...{ download_usd: 0, downloaded_at: null, wasted: false, proofs: null, ...rest },
});

function entries(
  ledgerEntries: LedgerEntry[],
  charged: Record<string, number> = {},
  from = at(0),
  to = 'today',
): RentalDay[] {
  const charges = Object.entries(charged).map(([day, usd]) => ({ ...rental, day, usd }));
  return splitByRentalDay(
    { ledgerEntries, charges, readDays: new Map([['vast', new Set(Object.keys(charged))]]) },
    readPeriod({ from, to }, nowMs),
    nowMs,
  );
}

const sumSpend = (found: RentalDay[]) => new SpendSums().add(found).total();
const spendBy = (grouping: SpendGrouping, found: RentalDay[]) => new SpendSums([grouping]).add(found).rows(grouping);

describe('the spend report', () => {
  it('splits a rental at midnight UTC, and books its download on the day that it began', () => {
    const days = spendBy('day', entries([ledgerEntry(22, 27, { download_usd: 0.5, downloaded_at: at(23) })]));
    expect(days).toMatchObject([
      { key: '2026-03-01', hours: 2, gpu_usd: 1.8, disk_usd: 0.2, download_usd: 0.5, usd: 2.5 },
      { key: '2026-03-02', hours: 3, download_usd: 0, usd: 3 },
    ]);
  });

  it('counts a repriced rental once, at each price, and a live one up to now', () => {
    const rows = spendBy('instance', entries([ledgerEntry(90, 98), ledgerEntry(98, null, { gpu_dph: 1.9 })]));
    expect(rows).toMatchObject([{ key: 'C.1', hardware: '2x L4', rentals: 1, hours: 10, usd: 12 }]);
  });

  it('puts the waste into the cost of a proof, and leaves out machines that nothing counted', () => {
    const ledgerEntries = [
      ledgerEntry(0, 3, { proofs: 400 }),
      ledgerEntry(0, 1, { label: 'C.2', wasted: true }),
      ledgerEntry(0, 6, { label: 'C.3' }),
    ];
    const figures = { usd: 10, wasted_usd: 1, wasted_share: 0.1, proofs: 400, usd_per_proof: 0.01 };
    expect(sumSpend(entries(ledgerEntries))).toMatchObject(figures);
  });

  it('gives no figure of Vast for a day that was not read, nor a total', () => {
    const found = entries([ledgerEntry(22, 27)], { '2026-03-01': 1.9 });
    expect(spendBy('day', found).map((row) => row.vast_usd)).toEqual([1.9, null]);
    expect(sumSpend(found).vast_usd).toBeNull();
  });

  it("gives Vast's figure for a part of a day only when that holds all of the rental's day", () => {
    const charged = { '2026-03-01': 3.9 };
    expect(sumSpend(entries([ledgerEntry(4, 8)], charged, at(2)))).toMatchObject({ usd: 4, vast_usd: 3.9 });
    expect(sumSpend(entries([ledgerEntry(4, 8)], charged, at(6)))).toMatchObject({ usd: 2, vast_usd: null });
    expect(entries([ledgerEntry(4, 8)], charged, at(9))).toEqual([]);
  });

  it('shows a charge for a day on which the machine was thought gone', () => {
    const days = spendBy('day', entries([ledgerEntry(0, 1)], { '2026-03-01': 1, '2026-03-02': 5 }));
    expect(days[1]).toMatchObject({ key: '2026-03-02', usd: 0, vast_usd: 5 });
  });

  it('adds up to the ledger, however it is grouped and wherever the period is cut', () => {
    const hour = fc.integer({ min: 1, max: 49 });
    const lines = fc.array(fc.record({ from: hour, hours: fc.nat(49), id: fc.nat(3), downloadAt: hour }));
    const property = fc.property(lines, hour, (drawn, cutAt) => {
      const ledgerEntries = drawn.map(({ from, hours, id, downloadAt }) =>
        ledgerEntry(from, from + hours, {
          label: `C.${id}`,
          host: `vast:${id % 2}`,
          download_usd: 3,
          downloaded_at: at(downloadAt),
        }),
      );
      const usd = drawn.reduce((sum, { hours }) => sum + hours + 3, 0);
      const halves = [entries(ledgerEntries, {}, at(0), at(cutAt)), entries(ledgerEntries, {}, at(cutAt))];
      expect(sumSpend(halves.flat()).usd).toBeCloseTo(usd, 4);
      for (const grouping of spendGroupings) {
        expect(spendBy(grouping, entries(ledgerEntries)).reduce((sum, row) => sum + row.usd, 0)).toBeCloseTo(usd, 4);
      }
    });
    fc.assert(property, { seed: 1 });
  });
});

it.each([
  [0, 0, 'empty'],
  [23, 2, 'low'],
  [24, 2, 'marginal'],
  [30, 2, 'ample'],
  [1, 0, 'ample'],
])('a credit of %d at %d an hour is %s for a runway of 12 hours', (creditUsd, dph, standing) => {
  expect(creditLevel(creditUsd, dph, 12)).toBe(standing);
});
