import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { shunnedHosts } from '../../../domain/health/failures.js';
import { appraiser, plan } from '../../../domain/planner/index.js';
import { aSnapshot, offerOn, past, running } from '../../support/planning.js';
import { aFailure, anOffer, cents, hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';

const type = (place: string, changes = {}) =>
  anOffer({ market: 'runpod', offer_id: `runpod:1xL40:${place}`, machine_id: null, ...changes });
const pod = (offer, rate, changes = {}) => past(offer, rate, { market: 'runpod', ...changes });
const rateOf = (offer, instances) =>
  appraiser(aSnapshot({}, { instances, offers: [offer] })).offer(offer).expected_rate;
const idsOf = (snapshot) => plan(snapshot).launch.map(({ offer_id }) => offer_id);

describe('stock of a type', () => {
  it('is rented as often as the gap needs, beside its own machines, and never beyond a limit', () => {
    const limits = fc.record({
      max_instances: fc.integer({ min: 1, max: 30 }),
      max_dph: cents(50, 2000),
      max_launches_per_hour: fc.integer({ min: 0, max: 30 }),
    });
    fc.assert(
      fc.property(limits, fc.integer({ min: 100, max: 3000 }), (config, target_proofs_hr) => {
        const offer = type('EU');
        const instances = [running(offer, 100, { market: 'runpod' })];
        const { length } = idsOf(aSnapshot({ ...config, target_proofs_hr }, { instances, offers: [offer] }));
        const room = Math.min(
          config.max_instances - 1,
          Math.floor(config.max_dph / 0.5 + 1e-9) - 1,
          config.max_launches_per_hour,
        );
        const needed = (target_proofs_hr - 100) / 100;
        expect(length).toBeGreaterThanOrEqual(Math.min(room, needed - 1 / 3));
        expect(length).toBeLessThanOrEqual(Math.min(room, Math.ceil(needed * 1.25)));
      }),
      seeded,
    );
  });

  it('wins by all-in cost, in which a download counts', () => {
    const stock = type('EU', { dph: 0.55 });
    const choiceAt = (usd_per_gb_down) => {
      const host = offerOn(1, { usd_per_gb_down });
      return idsOf(
        aSnapshot({ target_proofs_hr: 80 }, { instances: [past(host, 100), pod(stock, 100)], offers: [host, stock] }),
      );
    };
    expect([choiceAt(0), choiceAt(0.05)]).toEqual([[1], [stock.offer_id]]);
  });

  it('is left out when the snapshot names other markets, and is not ruled out by an assumed link', () => {
    const withConfig = (config) =>
      idsOf(aSnapshot({ target_proofs_hr: 40, ...config }, { offers: [type('EU')] })).length;
    expect([withConfig({ markets: ['vast'] }), withConfig({}), withConfig({ params_timeout: 900 })]).toEqual([0, 1, 1]);
  });

  it('is rated by the mean of its machines in that place, which also informs other places', () => {
    const [eu, us, asia] = ['EU', 'US', 'AP'].map((place) => type(place));
    const instances = [pod(eu, 160), pod(eu, 250), pod(us, 150)];
    expect([rateOf(eu, instances), rateOf(us, instances)]).toEqual([200, 150]);
    expect(rateOf(asia, instances)).toBeGreaterThan(130);
  });

  it('is not condemned by one slow machine, but is by several', () => {
    const offer = type('EU');
    const slow = (rate) => pod(offer, rate, { kill_cause: 'bench_failed', running_at: null });
    expect([rateOf(offer, [slow(10)]) > 30, rateOf(offer, [pod(offer, 100), slow(10)])]).toEqual([true, 100]);
    expect(
      appraiser(aSnapshot({}, { instances: [slow(10), slow(11), slow(12)] })).offer(offer).expected_rate,
    ).toBeLessThan(30);
  });

  it('is avoided after two failures in a row, and not after one, or once a machine has run since', () => {
    const failure = (hours) => aFailure(hours, { offer: type('EU') });
    const isShunned = (...instances) => shunnedHosts(instances, settingsWith({}), nowMs).size > 0;
    const since = running(type('EU'), 100, { running_at: hoursAgo(1.5) });
    expect([
      isShunned(failure(1)),
      isShunned(failure(2), failure(1)),
      isShunned(failure(2), since, failure(1)),
    ]).toEqual([false, true, false]);
  });
});
