import { describe, expect, it } from 'vitest';
import { plan } from '../../../domain/planner/index.js';
import { parseSnapshot } from '../../../domain/schemas/snapshot.js';
import { aSnapshot, demandOf, offerOn, offersOf, past, running, stopped } from '../../support/planning.js';
import { hoursAgo } from '../../support/rules.js';

const biddable = { disk_dph: 0.05, min_bid_dph: 0.25 };
const bidding = { target_proofs_hr: 350, max_bid_instances: 20 };
const known = () => [past(offerOn(1), 100)];
const bidsOf = ({ launch }) => launch.filter(({ bid_dph }) => bid_dph !== undefined);

/** A bid that was lost after `hours`, a day ago. */
const lostBid = (host, hours) =>
  past(offerOn(host, biddable), 100, {
    bid_dph: 0.25,
    launched_at: hoursAgo(24 + hours),
    running_at: hours < 1 ? null : hoursAgo(23 + hours),
    interruptions: [{ cause: 'outbid', at: hoursAgo(24), resumed_at: null }],
  });

const stoppedFor = (hours, state, changes = {}) =>
  running(offerOn(50, biddable), 100, {
    state,
    state_since: hoursAgo(hours),
    launched_at: hoursAgo(49.5),
    bid_dph: state === 'outbid' ? 0.25 : null,
    interruptions: [{ cause: state, at: hoursAgo(hours), resumed_at: null }],
    ...changes,
  });

describe('bids', () => {
  it('are made at the floor, up to max_bid_instances, with the rest on demand', () => {
    const planWith = (max_bid_instances) =>
      plan(aSnapshot({ ...bidding, max_bid_instances }, { instances: known(), offers: offersOf(10, biddable) }));
    expect(bidsOf(planWith(0))).toEqual([]);
    expect(bidsOf(planWith(1))).toMatchObject([{ bid_dph: 0.25 }]);
    expect(planWith(1).launch.length).toBeGreaterThanOrEqual(3);
    expect(bidsOf(planWith(20)).length).toBeGreaterThanOrEqual(3);
  });

  it('are not made for a small discount', () => {
    const offers = offersOf(10, { ...biddable, min_bid_dph: 0.46 });
    expect(bidsOf(plan(aSnapshot(bidding, { instances: known(), offers })))).toEqual([]);
  });

  it('stop where they have soon lost, on a host and then in the market, and go on where they have lasted', () => {
    const hosts = (instances) =>
      bidsOf(plan(aSnapshot(bidding, { instances: [...known(), ...instances], offers: offersOf(6, biddable) }))).map(
        ({ offer_id }) => offer_id,
      );
    expect(hosts([])).toContain(9001);
    expect(hosts([lostBid(9001, 0.2)])).not.toContain(9001);
    const many = (hours) => Array.from({ length: 10 }, (_, index) => lostBid(100 + index, hours));
    expect(hosts(many(0.3))).toEqual([]);
    expect(hosts(many(20))).not.toEqual([]);
  });

  it('are covered by a reserve, which an on-demand fleet does without', () => {
    const planFor = (bid_dph) => {
      const instances = [1, 2, 3, 4, 5].map((host) =>
        running(offerOn(host, biddable), 100, { bid_dph, launched_at: hoursAgo(2), running_at: hoursAgo(1) }),
      );
      return plan(aSnapshot({ ...bidding, target_proofs_hr: 500 }, { instances, offers: offersOf(5, { dph: 0.6 }) }));
    };
    expect(planFor(null).launch).toEqual([]);
    expect(planFor(0.25)).toMatchObject({
      goal_proofs_hr: 500,
      launch: { 0: { why: expect.stringContaining('in hand against lost bids') } },
    });
  });

  it('are waited for a while once lost, unless their budget is needed', () => {
    const planFor = (hours, max_dph) =>
      plan(
        aSnapshot(
          { ...bidding, target_proofs_hr: 100, max_dph },
          { instances: [stoppedFor(hours, 'outbid')], offers: offersOf(3) },
        ),
      );
    expect([planFor(0.1, 10).stop.length, planFor(0.1, 10).launch.length]).toEqual([0, 1]);
    expect(planFor(3, 10).stop).toHaveLength(1);
    expect(planFor(0.1, 0.6).stop[0].why).toContain('needs its room');
  });
});

describe('parking', () => {
  const daily = demandOf(96, (hour) => (((hour % 24) + 24) % 24 < 4 || ((hour % 24) + 24) % 24 > 20 ? 0 : 200));
  const planFor = (config, offerChanges = {}, rest = {}) => {
    const instances = [running(offerOn(1, { ...biddable, ...offerChanges }), 100, { launched_at: hoursAgo(49.5) })];
    return plan(
      aSnapshot(
        { scaling: 'demand', target_proofs_hr: 1000, max_parked: 2, ...config },
        { instances, offers: offersOf(5), demand: daily, ...rest },
      ),
    );
  };

  it('keeps a machine whose work returns before its disk has cost a start', () => {
    expect(planFor({})).toMatchObject({ park: [{ why: expect.stringContaining('likely to return') }], stop: [] });
  });

  it.each([
    ['max_parked is 0', { max_parked: 0 }],
    ['the disk is dear', {}, { disk_dph: 0.45 }],
    ['park_timeout comes first', { park_timeout: 3600 }],
    ['its market cannot', {}, {}, { parking_markets: [] }],
  ])('is not done when %s', (_why, ...changes) => {
    const { park, stop } = planFor(...changes);
    expect([park.length, stop.length]).toEqual([0, 1]);
  });

  it('unparks before it rents, but rents after a refusal, and in the end gives the machine up', () => {
    const withParked = (machine, target_proofs_hr = 100) =>
      plan(aSnapshot({ target_proofs_hr, max_parked: 1 }, { instances: [machine], offers: offersOf(3) }));
    const [fresh, old] = [stoppedFor(1, 'parked'), stoppedFor(23, 'parked', { offer: offerOn(50, { disk_dph: 0.2 }) })];
    expect(withParked(fresh)).toMatchObject({ unpark: [{ uuid: fresh.uuid }], launch: [] });
    expect(withParked({ ...fresh, unpark_refused_at: hoursAgo(0.1) })).toMatchObject({ unpark: [], launch: [{}] });
    expect([stopped(withParked(fresh, 0)), stopped(withParked(old, 0))]).toEqual([[], [old.uuid]]);
  });
});

it('reads the fields of both from a snapshot that comes from outside', () => {
  const snapshot = aSnapshot(bidding, {
    instances: [...known(), stoppedFor(1, 'parked'), lostBid(9001, 0.2)],
    offers: offersOf(6, biddable),
  });
  expect(plan(parseSnapshot(JSON.parse(JSON.stringify(snapshot))))).toEqual(plan(snapshot));
});
