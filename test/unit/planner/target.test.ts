import { describe, expect, it } from 'vitest';
import type { Instance } from '../../../domain/instance/instance.js';
import type { Offer } from '../../../domain/market/offer.js';
import { plan } from '../../../domain/planner/index.js';
import { aSnapshot, launched, offerOn, offersOf, past, running, starting, stopped } from '../../support/planning.js';
import { aFailure, hoursAgo } from '../../support/rules.js';

const fleetOf = (count: number, rate = 100, changes: Partial<Offer> = {}): Instance[] =>
  Array.from({ length: count }, (_, index) => running(offerOn(100 + index, changes), rate));

describe('a fleet that is short', () => {
  it('rents what reaches the target, and says why', () => {
    const { launch } = plan(aSnapshot({ target_proofs_hr: 500 }, { instances: fleetOf(2), offers: offersOf(9) }));
    expect(launch).toHaveLength(3);
    expect(launch[0]?.why).toMatch(/300 short of 500.*1x RTX 4090 at \$0\.50\/h.*similar hardware.*a proof all in/);
  });

  it('rents more where many starts fail', () => {
    const failures = [20, 21, 22, 23].map((host) => aFailure(100, { offer: offerOn(host) }));
    const instances = [...failures, ...fleetOf(2)];
    expect(
      plan(aSnapshot({ target_proofs_hr: 500 }, { instances, offers: offersOf(9) })).launch.length,
    ).toBeGreaterThan(3);
  });

  it('leaves a gap of up to 2% and a third of a machine, and says so', () => {
    const planFor = (machines, target_proofs_hr) =>
      plan(aSnapshot({ target_proofs_hr, max_instances: 99 }, { instances: fleetOf(machines), offers: offersOf(9) }));
    expect(planFor(5, 500.1)).toMatchObject({ launch: [], summary: expect.stringMatching(/costs more to close/) });
    const rented = [planFor(5, 509), planFor(5, 511), planFor(50, 5030), planFor(50, 5040)];
    expect(rented.map(({ launch }) => launch.length)).toEqual([0, 1, 0, 1]);
  });

  it('fills a small gap with a small machine, although a large one is better value', () => {
    const [small, large] = [offerOn(1, { dph: 0.25 }), offerOn(2, { dph: 1.5, num_gpus: 4 })];
    const instances = [...fleetOf(2, 100, { dph: 0.2 }), past(small, 50), past(large, 400)];
    expect(launched(plan(aSnapshot({ target_proofs_hr: 240 }, { instances, offers: [small, large] })))).toEqual([1]);
  });

  it('tries one machine of an unmeasured GPU model, although it costs a little more', () => {
    const offers = [...offersOf(3), ...[1, 2, 3].map((host) => offerOn(host, { gpu_name: 'New', dph: 0.55 }))];
    expect(launched(plan(aSnapshot({ target_proofs_hr: 750 }, { instances: fleetOf(5), offers })))).toEqual([
      1, 9001, 9002,
    ]);
  });

  it('takes the best value, not the largest machine, when it may only launch a few in this hour', () => {
    const offers = [offerOn(1, { num_gpus: 4, cpu_ram_gb: 1024, cpu_cores: 128, dph: 9 }), ...offersOf(9)];
    const config = { target_proofs_hr: 500, max_launches_per_hour: 1 };
    expect(launched(plan(aSnapshot(config, { instances: fleetOf(2), offers })))).toEqual([9001]);
  });

  it('takes one offer of a host, and none of a host that it already rents', () => {
    const offers = [1, 2, 3].flatMap((size) => [7, 100].map((host) => offerOn(host, { offer_id: host * 10 + size })));
    const result = plan(aSnapshot({ target_proofs_hr: 900 }, { instances: fleetOf(1), offers }));
    expect(launched(result)).toEqual([71]);
  });

  it('counts starting machines by their chance of arriving', () => {
    const instances = [...fleetOf(3), starting(offerOn(1))];
    const result = plan(aSnapshot({ target_proofs_hr: 370 }, { instances, offers: offersOf(3) }));
    expect(result.running_proofs_hr).toBe(300);
    expect(result.projected_proofs_hr).toBeGreaterThan(370);
    expect(result.projected_proofs_hr).toBeLessThan(398);
    expect(result.launch).toEqual([]);
  });

  it('counts neither held nor draining machines', () => {
    const instances = [
      running(offerOn(1), 100),
      running(offerOn(2), 100, { held_until: hoursAgo(-1) }),
      running(offerOn(3), 100, { state: 'draining' }),
    ];
    expect(plan(aSnapshot({ target_proofs_hr: 0 }, { instances }))).toMatchObject({
      projected_proofs_hr: 100,
      stop: [{ uuid: instances[0]?.uuid }],
    });
  });

  it.each([
    [{ max_dph: 1.2 }, {}, /Short by 300: max_dph allows no more/],
    [{ max_instances: 2 }, {}, /Short by 300: max_instances allows no more/],
    [{ max_usd_per_day: 30 }, {}, /Short by 300: max_usd_per_day allows no more/],
    [{ min_rate: 400 }, {}, /of 3 offers none is left to rent: 3 expected below the pass mark/],
    [{}, { offers: [], offers_problem: 'The search quota is used up' }, /no offers.*quota is used up/],
    [
      {},
      { pauses: [{ kind: 'operator' as const, reason: 'by hand', since: hoursAgo(1), until: null }] },
      /paused \(by hand\)/,
    ],
  ])('says by how much and what binds: %j %j', (config, rest, summary) => {
    const snapshot = aSnapshot(
      { target_proofs_hr: 500, ...config },
      { instances: fleetOf(2), offers: offersOf(3), ...rest },
    );
    expect(plan(snapshot)).toMatchObject({ launch: [], stop: [], summary: expect.stringMatching(summary) });
  });
});

describe('a budget that cannot reach the target', () => {
  const config = { target_proofs_hr: 1000, max_dph: 1 };

  it('buys the most throughput, not the best value first', () => {
    const offers = [offerOn(1, { dph: 0.6 }), offerOn(2), offerOn(3)];
    const instances = offers.map((offer) => past(offer, offer.dph === 0.6 ? 130 : 100));
    expect(launched(plan(aSnapshot(config, { instances, offers })))).toEqual([2, 3]);
  });

  it('swaps a slow machine for a fast one in two plans, and keeps the room for it meanwhile', () => {
    const [fast, filler] = [offerOn(1, { dph: 0.95 }), offerOn(2, { dph: 0.2 })];
    const slow = running(offerOn(3, { dph: 0.7 }), 60);
    const planWith = (changes: Partial<Instance>) =>
      plan(
        aSnapshot(config, {
          instances: [past(fast, 250, { observed_rate: 250 }), past(filler, 35), { ...slow, ...changes }],
          offers: [fast, filler],
        }),
      );
    expect(planWith({})).toMatchObject({
      launch: [],
      stop: [{ uuid: slow.uuid, why: expect.stringMatching(/room for offer 1: 250/) }],
    });
    expect(planWith({ state: 'draining', state_since: hoursAgo(0.05) })).toMatchObject({ launch: [], stop: [] });
    const gone = { state: 'killed', kill_cause: 'stopped', killed_at: hoursAgo(0), destroyed_at: hoursAgo(0) } as const;
    expect(launched(planWith(gone))).toEqual([1]);
  });

  it.each([{ max_stops_per_hour: 0 }, { max_launches_per_hour: 0 }, { max_dph: 0.6 }])(
    'swaps nothing under %j',
    (limit) => {
      const fast = offerOn(1, { dph: 0.55 });
      const instances = [past(fast, 250), running(offerOn(3, { dph: 0.7 }), 60)];
      expect(plan(aSnapshot({ ...config, ...limit }, { instances, offers: [fast] })).stop).toEqual([]);
    },
  );
});

describe('a fleet that covers its target', () => {
  it('is left alone, and says so', () => {
    const result = plan(aSnapshot({ target_proofs_hr: 500 }, { instances: fleetOf(4, 129), offers: offersOf(9) }));
    expect(result).toMatchObject({
      launch: [],
      stop: [],
      summary: 'projected capacity 516 >= target 500. No action needed',
    });
  });

  it('does not churn for a trivial saving', () => {
    const offers = offersOf(9, { dph: 0.46 });
    const instances = [...fleetOf(5), ...offers.map((offer) => past(offer, 100))];
    expect(plan(aSnapshot({ target_proofs_hr: 500 }, { instances, offers })).launch).toEqual([]);
  });

  it('replaces a poor machine, new before old', () => {
    const [poor, better] = [running(offerOn(1, { dph: 0.9 }), 100), offerOn(2, { dph: 0.4 })];
    const planWith = (...more: Instance[]) =>
      plan(
        aSnapshot(
          { target_proofs_hr: 300 },
          { instances: [...fleetOf(2), poor, past(better, 105), ...more], offers: [better] },
        ),
      );
    expect(planWith()).toMatchObject({
      stop: [],
      launch: [{ offer_id: 2, why: expect.stringMatching(/saves \$0\.50\/h, which repays the start in/) }],
    });
    expect(planWith(starting(better))).toMatchObject({ stop: [], launch: [] });
    expect(stopped(planWith(running(better, 105)))).toEqual([poor.uuid]);
  });

  it('keeps a poor machine when the download would eat the saving', () => {
    const better = offerOn(2, { dph: 0.4, usd_per_gb_down: 0.25 });
    const instances = [running(offerOn(1, { dph: 0.9 }), 100), past(better, 105)];
    expect(plan(aSnapshot({ target_proofs_hr: 100 }, { instances, offers: [better] })).launch).toEqual([]);
  });

  it('stops the costliest surplus once scale_down_delay has passed, with no offers at hand', () => {
    const costly = running(offerOn(1, { dph: 0.8 }), 100);
    const planAfter = (minutes: number) =>
      plan(
        aSnapshot(
          { target_proofs_hr: 300 },
          { instances: [costly, ...fleetOf(3)], config_changed_at: hoursAgo(minutes / 60) },
        ),
      );
    expect(planAfter(4)).toMatchObject({ stop: [], summary: expect.stringMatching(/will go in 6m/) });
    expect(stopped(planAfter(11))).toEqual([costly.uuid]);
  });

  it('sees a start through, unless the goal was lowered since or the fleet has twice the goal', () => {
    const start = starting(offerOn(1), { launched_at: hoursAgo(0.3) });
    const stops = (target_proofs_hr, rest = {}) =>
      stopped(plan(aSnapshot({ target_proofs_hr }, { instances: [...fleetOf(2), start], ...rest })));
    expect([stops(200), stops(200, { config_changed_at: hoursAgo(0.5) })]).toEqual([[], []]);
    expect(stops(200, { config_changed_at: hoursAgo(0.2) })).toEqual([start.uuid]);
    expect(stops(100)).toContain(start.uuid);
  });

  it('keeps much better value rather than a slightly closer fit', () => {
    const [good, poor] = [running(offerOn(1, { dph: 0.52 }), 150), running(offerOn(2, { dph: 0.5 }), 100)];
    const instances = [...fleetOf(3, 100, { dph: 0.3 }), good, poor];
    expect(stopped(plan(aSnapshot({ target_proofs_hr: 400 }, { instances })))).toEqual([poor.uuid]);
  });

  it('rents a host that it has just given up only for a gap', () => {
    const offer = offerOn(2, { dph: 0.3 });
    const launches = (hours, target_proofs_hr) => {
      const instances = [running(offerOn(1), 100), past(offer, 100, { state_since: hoursAgo(hours) })];
      return launched(plan(aSnapshot({ target_proofs_hr }, { instances, offers: [offer] })));
    };
    expect([launches(1, 100), launches(7, 100), launches(1, 200)]).toEqual([[], [2], [2]]);
  });

  it("leaves both sides of the operator's replacement alone, and counts them once", () => {
    const old = running(offerOn(1, { dph: 0.9 }), 100);
    const instances = [old, running(offerOn(2), 100, { replaces: old.uuid })];
    expect(plan(aSnapshot({ target_proofs_hr: 0 }, { instances }))).toMatchObject({
      projected_proofs_hr: 100,
      stop: [],
    });
  });
});
