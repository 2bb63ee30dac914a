import { describe, expect, it } from 'vitest';
import { failurePauses, shunnedHosts } from '../../../domain/health/failures.js';
import { appraiser, plan } from '../../../domain/planner/index.js';
import { parseSnapshot } from '../../../domain/schemas/snapshot.js';
import { aSnapshot, launched, offerOn, offersOf, running, starting } from '../../support/planning.js';
import { aFailure, hoursAgo, nowMs, settingsWith } from '../../support/rules.js';

const endingIn = (hours, host = 1) => offerOn(host, { ends_at: hoursAgo(-hours) });
const appraise = (offer) => appraiser(aSnapshot({})).offer(offer);

describe('the end of a contract', () => {
  it('rules out an offer that has 5 minutes left, also in a snapshot from outside', () => {
    const offers = [{ ...endingIn(5 / 60), dph: 0.01 }, offerOn(2, { ends_at: null })];
    expect(launched(plan(parseSnapshot(aSnapshot({ target_proofs_hr: 50 }, { offers }))))).toEqual([2]);
    expect(appraise(offers[0]).unfit).toMatch(/contract ends in 5m/);
  });

  it('makes a proof dearer the sooner it comes', () => {
    const [soon, later, never] = [endingIn(8), endingIn(40), offerOn(1)].map((offer) => appraise(offer).usd_per_proof);
    expect(soon).toBeGreaterThan(1.05 * later);
    expect(later).toBeGreaterThan(never);
  });

  it('starts a successor in time, once, and stops the old machine when that runs', () => {
    const old = running(endingIn(1.5), 100);
    const planWith = (...instances) => plan(aSnapshot({ target_proofs_hr: 95 }, { instances, offers: offersOf(3) }));
    expect(planWith(running(endingIn(6), 100)).launch).toEqual([]);
    expect(planWith(old)).toMatchObject({
      stop: [],
      launch: [{ why: expect.stringMatching(/contract of .* is ending/) }],
    });
    expect(planWith(old, starting(offerOn(2)))).toMatchObject({ stop: [], launch: [] });
    expect(planWith(old, running(offerOn(2, { dph: 0.52 }), 100)).stop).toEqual([
      { uuid: old.uuid, why: expect.stringMatching(/^Its contract ends/) },
    ]);
  });

  it('is no fault of the host, unlike a loss before it', () => {
    const settings = settingsWith({ max_failed_launches: 1 });
    const blame = (endHoursAgo) => {
      const instances = [aFailure(1, { offer: endingIn(-endHoursAgo), kill_cause: 'disappeared' })];
      return [shunnedHosts(instances, settings, nowMs).size, failurePauses(instances, settings, nowMs).length];
    };
    expect([blame(1), blame(0.5)]).toEqual([
      [0, 0],
      [1, 1],
    ]);
  });
});
