import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatUsd, formatUsdEach, roundedUsd } from '../../../domain/format.js';
import { countsByDay, countsWithin } from '../../../domain/spend/counts.js';
import { splitByRentalDay } from '../../../domain/spend/ledger.js';
import { isLoss } from '../../../domain/spend/loss.js';
import { SpendSums } from '../../../domain/spend/sums.js';
import { hourMs, toIso } from '../../../domain/time.js';

const sum = (counts: Iterable<number>) => [...counts].reduce((a, b) => a + b, 0);
const hours = (from: number, to: number) => ({ fromMs: from * hourMs, toMs: to * hourMs });

describe('a small cost', () => {
  it.each([
    [0, '$0.00', '$0.00'],
    [12.345678, '$12.35', '$12.35'],
    [0.4567, '$0.46', '$0.457'],
    [0.0059, '$0.00590', '$0.00590'],
    [0.000012345, '$0.0000123', '$0.0000123'],
    [0.00009999, '$0.000100', '$0.000100'],
    [-1.5, '-$1.50', '-$1.50'],
    [0.3 - 0.1 - 0.2, '$0.00', '$0.00'],
  ])('of %d reads %s as a sum and %s for a task', (usd, asSum, asEach) => {
    expect([formatUsd(usd), formatUsdEach(usd)]).toEqual([asSum, asEach]);
  });

  it('keeps three significant digits in text and in replies', () => {
    fc.assert(
      fc.property(fc.double({ min: -12, max: 3, noNaN: true }), (exponent) => {
        const usd = 10 ** exponent;
        for (const kept of [Number(formatUsdEach(usd).slice(1)), roundedUsd(usd)])
          expect(Math.abs(kept / usd - 1)).toBeLessThan(0.00501);
      }),
      { seed: 1 },
    );
  });
});

describe('tasks by day', () => {
  it('are neither lost nor doubled, wherever the counting and the rental fall', () => {
    const period = fc.tuple(fc.nat(100), fc.integer({ min: 1, max: 100 })).map(([at, n]) => hours(at, at + n));
    fc.assert(
      fc.property(fc.nat(1e9), fc.nat(1000), period, period, (tasks, undated, counted, life) => {
        const days = countsByDay(tasks, counted);
        expect(Object.values(days).every((count) => Number.isInteger(count) && count >= 0)).toBe(true);
        expect(sum(countsWithin(life, tasks + undated, days).values())).toBeCloseTo(tasks + undated, 3);
      }),
      { seed: 1 },
    );
  });

  it('are none on a day of starting, and unknown on a day that was not counted', () => {
    const counts = countsWithin(hours(23, 90), 7, { '1970-01-02': 3, '1970-01-04': 4 });
    expect(Object.fromEntries(counts)).toEqual({ '1970-01-01': 0, '1970-01-02': 3, '1970-01-04': 4 });
  });
});

describe('the margin', () => {
  const entry = (label: string, rest: object) => ({
    ...{ label, host: 'vast:1', gpu_name: 'L4', num_gpus: 1, started_at: toIso(0), ended_at: toIso(hourMs) },
    ...{ gpu_dph: 1, disk_dph: 0, download_usd: 0, downloaded_at: null, wasted: false, ran: true, proofs: null },
    ...rest,
  });
  const totalOf = (...ledgerEntries) =>
    new SpendSums([], [{ day: '1970-01-01', usd: 0.01 }])
      .add(splitByRentalDay({ ledgerEntries, charges: [], readDays: new Map() }, hours(0, 24), 24 * hourMs))
      .total();
  const counted = entry('counted', { proofs: 100 });
  const idle = [
    entry('wasted', { wasted: true, ran: false }),
    entry('starting', { ran: false }),
    entry('parked', { gpu_dph: 0, disk_dph: 1 }),
  ];

  it('bears what failed, starting and parked machines cost', () => {
    const total = totalOf(counted, ...idle);
    expect(total).toMatchObject({ revenue_usd: 1, margin_usd: -3, break_even_usd: 0.04, uncounted_usd: 0 });
    expect([isLoss(total), isLoss(totalOf(idle[1], idle[2]))]).toEqual([true, false]);
  });

  it('names what uncounted machines cost, and is then no proof of a loss', () => {
    const total = totalOf(counted, ...idle, entry('uncounted', {}));
    expect([total.margin_usd, total.uncounted_usd, isLoss(total)]).toEqual([-3, 1, false]);
  });
});
