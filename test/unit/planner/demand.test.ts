import { describe, expect, it } from 'vitest';
import type { Demand } from '../../../domain/demand/demand.js';
import { goalOf, plan } from '../../../domain/planner/index.js';
import type { Snapshot } from '../../../domain/planner/snapshot.js';
import { aSnapshot, demandOf, offerOn, offersOf, running } from '../../support/planning.js';

/** Machines of 100 proofs an hour, in a market where a start takes an hour. */
function under(demand: Demand | undefined, machines: number, config = {}): Snapshot {
  const instances = Array.from({ length: machines }, (_, index) => running(offerOn(100 + index), 100));
  return aSnapshot(
    { scaling: 'demand', target_proofs_hr: 2000, ...config },
    { demand, instances, offers: offersOf(30) },
  );
}

const steady = (changes: Partial<Demand> = {}): Demand => demandOf(24, () => 300, changes);
const none = (changes: Partial<Demand> = {}): Demand => demandOf(24, () => 0, changes);

describe('under scaling=demand the goal', () => {
  it('is the rate of steady arrivals, between the floor and the ceiling', () => {
    expect(plan(under(steady(), 3))).toMatchObject({ goal_proofs_hr: 300, launch: [], stop: [] });
    expect(goalOf(under(steady(), 3, { target_proofs_hr: 250 }))).toBe(250);
    expect(goalOf(under(steady(), 3, { min_proofs_hr: 400 }))).toBe(400);
  });

  it('runs one start ahead of a trend, but does not take a step for one', () => {
    expect(
      goalOf(
        under(
          demandOf(4, (hour) => 500 + 100 * hour),
          6,
        ),
      ),
    ).toBeGreaterThan(560);
    expect(
      goalOf(
        under(
          demandOf(4, (hour) => (hour > -1 ? 500 : 100)),
          5,
        ),
      ),
    ).toBe(500);
  });

  it('rises before the daily peak, but not for a peak that came only once', () => {
    const isPeak = (hour: number): boolean => (hour + 240) % 24 > 0.7 && (hour + 240) % 24 < 8;
    expect(
      goalOf(
        under(
          demandOf(96, (hour) => (isPeak(hour) ? 700 : 100)),
          1,
        ),
      ),
    ).toBeGreaterThan(600);
    expect(
      goalOf(
        under(
          demandOf(96, (hour) => (isPeak(hour) && hour > -24 ? 700 : 100)),
          1,
        ),
      ),
    ).toBeLessThan(110);
  });

  it('rises for work that the pipeline will bring, although no task has appeared', () => {
    const upcoming = [...Array<number>(9).fill(0), ...Array<number>(36).fill(20)];
    expect(goalOf(under(none({ upcoming }), 0))).toBeGreaterThan(200);
    expect(goalOf(under(none({ upcoming: [...Array<number>(72).fill(0), 200] }), 0))).toBe(0);
  });

  it('works off a backlog over hours, not at once', () => {
    const goal = goalOf(under(steady({ pending: 600 }), 3));
    expect(goal).toBeGreaterThan(450);
    expect(goal).toBeLessThan(700);
    expect(plan(under(none({ pending: 3 }), 0)).launch).toHaveLength(1);
  });

  it('grows in steps while a capped backlog is full', () => {
    expect(
      goalOf(
        under(
          demandOf(24, () => 400, { pending: 8, saturated: true }),
          4,
        ),
      ),
    ).toBe(500);
  });

  it('follows the queue when there are no arrivals to go by', () => {
    expect(plan(under(none({ arrivals: [], pending: 200 }), 1)).launch.length).toBeGreaterThan(1);
    expect(plan(under(none({ arrivals: [], running: 2 }), 1)).stop).toEqual([]);
    expect(plan(under(none({ arrivals: [] }), 1)).stop).toHaveLength(1);
  });

  it.each([none({ stale: true }), none({ source: null }), undefined])(
    'holds while demand is unknown (%#)',
    (demand) => {
      expect(plan(under(demand, 3))).toMatchObject({ goal_proofs_hr: 300, launch: [], stop: [] });
    },
  );
});

describe('under scaling=demand the fleet', () => {
  const dip = (minutes: number): Demand => demandOf(24, (hour) => (hour > -minutes / 60 ? 0 : 300));

  it('rents nothing for a gap that the queue absorbs, until a backlog builds', () => {
    expect(
      plan(
        under(
          demandOf(24, () => 320),
          3,
        ),
      ),
    ).toMatchObject({ launch: [], summary: expect.stringMatching(/queue absorbs/) });
    expect(
      plan(
        under(
          demandOf(24, () => 320, { pending: 200 }),
          3,
        ),
      ).launch,
    ).not.toEqual([]);
  });

  it('leaves less to the queue where tasks are few, since they come unevenly', () => {
    const rentsAt = (rate) => {
      const demand = demandOf(24, () => 3 * rate, { pending: 1.5 * rate });
      const instances = [1, 2, 3].map((host) => running(offerOn(host), rate));
      const config = { scaling: 'demand', target_proofs_hr: 9 * rate, min_rate: rate / 3 } as const;
      return plan(aSnapshot(config, { demand, instances, offers: offersOf(9) })).launch.length > 0;
    };
    expect([rentsAt(2), rentsAt(2000)]).toEqual([true, false]);
  });

  it('is kept through a dip shorter than a restart is worth, and then goes down to zero', () => {
    expect(plan(under(dip(30), 3))).toMatchObject({ launch: [], stop: [] });
    expect(plan(under(dip(100), 3)).stop).toHaveLength(3);
  });

  it('goes sooner where past dips have all been long', () => {
    const onAndOff = demandOf(100, (hour) => (hour > -0.5 || Math.floor((-hour - 0.5) / 7) % 2 === 1 ? 0 : 300));
    expect(plan(under(onAndOff, 3)).stop).toHaveLength(3);
  });

  it('is still brought down to a lowered ceiling while demand is unknown', () => {
    expect(plan(under(none({ stale: true }), 3, { target_proofs_hr: 100 })).stop).toHaveLength(2);
  });
});
