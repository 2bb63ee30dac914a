import { describe, expect, it } from 'vitest';
import { minuteMs } from '../../../domain/time.js';
import { WorkQueue } from '../../../sim/machines/work-queue.js';

const steady = { meanPerHour: 120, swingPerHour: 0, periodMs: minuteMs };

describe('the simulated work queue', () => {
  it('is worked off at the rate of its machines, and loses no task when one leaves', () => {
    const queue = new WorkQueue(0, steady);
    const prover = queue.join('C.1', 60, 0);
    expect(queue.report(10 * minuteMs)).toMatchObject({
      pending: 10,
      running: 1,
      machines: [{ name: 'C.1', completed: 9 }],
    });
    queue.leave(prover, 10 * minuteMs);
    expect(queue.report(10 * minuteMs)).toMatchObject({ pending: 11, running: 0, machines: [] });
  });

  it('reports arrivals in steps of 5 minutes, ending now', () => {
    const queue = new WorkQueue(0, { meanPerHour: 120, swingPerHour: 120, periodMs: 10 * minuteMs });
    expect(queue.report(10 * minuteMs).arrivals.slice(-2)).toEqual([17, 3]);
  });
});
