import { describe, expect, it } from 'vitest';
import { countSince } from '../../../adapters/demand/counters.js';
import { type ArrivalRecord, doubtAbout, estimatedFigures, followArrivals } from '../../../domain/demand/arrivals.js';
import { playArrivals } from '../../support/played-arrivals.js';

const noFleet = { machines: 0, counted: 0, countedRate: 0, completed: 0 };

interface Reading {
  pending?: number;
  completed_total?: number;
  outside_proofs_hr?: number;
  fleet?: typeof noFleet;
  source?: string;
  /** Since the reading before. */
  minutes?: number;
}

function follow(readings: Reading[]) {
  let [record, bookmark, nowMs]: [ArrivalRecord | null, unknown, number] = [null, null, 0];
  for (const { fleet = noFleet, source = 'one', minutes = 5, ...given } of readings) {
    const figures = { pending: 0, running: 0, ...given };
    const counted = countSince(bookmark, source, figures);
    [bookmark, nowMs] = [counted.bookmark, nowMs + minutes * 60_000];
    record = followArrivals(record, { ...counted.flow, figures }, fleet, nowMs);
  }
  return { ...estimatedFigures(record), doubt: doubtAbout(record) };
}

const counter = (...totals: number[]): Reading[] => totals.map((completed_total) => ({ completed_total }));

describe('the estimate of arrivals', () => {
  it.each(['completed_total', 'completed_last_hour', 'machines', 'the fleet'] as const)(
    'is close to the real ones, by %s',
    (count) => {
      const { bias, hourlyError } = playArrivals(count, 24);
      expect(Math.abs(bias)).toBeLessThan(0.01);
      expect(hourlyError).toBeLessThan(0.05);
    },
  );

  it.each<[string, Reading[], number[]]>([
    ['a backlog that was there at first', [{ pending: 900 }, { pending: 910 }], [10]],
    ['a counter that restarts', counter(5000, 5010, 2, 12), [10, 0, 10]],
    ['a sum of counters that loses a worker and regains it', counter(1000, 400, 410, 1020), [0, 10, 20]],
    ['a break in the readings', [{ completed_total: 0 }, { completed_total: 30, minutes: 15 }], [10, 10, 10]],
    ['another source', [...counter(0, 10), { source: 'two', pending: 500, completed_total: 9000 }], [10, 0]],
    ['a task that is counted late', [{ pending: 5, completed_total: 0 }, ...counter(0, 5)], [0, 0]],
    ['a queue that is emptied by hand', [{ pending: 9000 }, {}, { pending: 10 }, { pending: 20 }], [0, 0, 10]],
    [
      'outside workers that nobody counts',
      [{}, { outside_proofs_hr: 100, fleet: { machines: 1, counted: 1, countedRate: 200, completed: 10 } }],
      [15],
    ],
  ])('is not misled by %s', (_case, readings, arrivals) => {
    expect(follow(readings).arrivals).toEqual(arrivals);
  });

  it('keeps a week', () => {
    const { arrivals, completed_last_hour } = follow(counter(...Array.from({ length: 2100 }, (_, at) => 3 * at)));
    expect([arrivals, completed_last_hour]).toEqual([Array(7 * 288).fill(3), 36]);
  });

  it('keeps no machine for an empty queue, unless its work comes back each day', () => {
    const batch = (quietBuckets: number) => counter(...Array(20).fill(0), ...Array(1 + quietBuckets).fill(50));
    expect([follow(batch(5)).doubt, follow(batch(6)).doubt]).toEqual([null, 'quiet']);
    const mornings = Array.from(
      { length: 4 * 288 },
      (_, at) => 960 * Math.floor(at / 288) + 10 * Math.min(96, at % 288),
    );
    expect(follow(counter(...mornings)).doubt).toBeNull();
  });

  it('is not for the forecast while it is short, or while nobody counts what is completed', () => {
    const counting = { fleet: { ...noFleet, machines: 1, counted: 1 } };
    const silent = { fleet: { ...noFleet, machines: 1 } };
    expect(follow(counter(...Array(12).keys())).doubt).toBe('too_short');
    expect(follow(counter(...Array(13).keys())).doubt).toBeNull();
    expect(follow([{}, { minutes: 600 }]).doubt).toBe('uncounted');
    expect(follow([{}, counting, { minutes: 600 }, { ...silent, pending: 1 }]).doubt).toBeNull();
    expect(follow([{}, counting, { ...silent, minutes: 61 }, {}]).doubt).toBe('uncounted');
  });
});
