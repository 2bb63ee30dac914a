import { describe, expect, it } from 'vitest';
import type { FaultName } from '../../../sim/vast/index.js';
import { eventually, type TestFleet } from '../../support/fleet.js';
import { expectNoAlert, launchRunning, untilCleared, unusedOffer, useFleet } from './faulty-fleet.js';

let fleet: TestFleet;
useFleet((started) => {
  fleet = started;
});

const lastInstance = async () => (await fleet.api.instances()).at(-1);
const committedDph = async () => (await fleet.api.overview()).dph;
const lastNews = async () => (await fleet.notifications()).at(-1)?.text;

async function expectOneCreate(fault: FaultName) {
  const creates = fleet.market.requests('create');
  fleet.market.inject(fault, { listAfterMs: 1000 });
  const instance = await launchRunning(fleet);
  await eventually(async () => expect((await lastInstance())?.vast_id).toBe(fleet.rentalOf(instance).id));
  expect(fleet.market.live()).toHaveLength(1);
  expect(fleet.market.requests('create')).toBe(creates + 1);
}

describe('when Vast refuses a create', () => {
  it.each(['create-taken', 'create-taken-410'] as const)(
    'drover frees the budget, tells the agent and drops the offer (%s)',
    async (fault) => {
      const offerId = unusedOffer();
      const creates = fleet.market.requests('create');
      fleet.market.inject(fault);
      await expect(fleet.launch(offerId)).rejects.toThrow(/no_such_ask/);
      expect(await committedDph()).toBe(0);
      expect(await lastNews()).toMatch(new RegExp(`→ killed: Vast refused offer ${offerId}`));
      expect((await fleet.api.offers()).offers.map(({ id }) => id)).not.toContain(offerId);
      expect(fleet.market.requests('create')).toBe(creates + 1);
    },
  );

  it('for lack of credit, the agent hears why and backs off until a create works again', async () => {
    const fault = fleet.market.inject('create-no-credit', untilCleared);
    await fleet.api.setConfig({ autonomy: 'auto', target_proofs_hr: 30 });
    await fleet.alert(/insufficient_credit.*drover resume/);
    const pausedAtMs = Date.now();
    await eventually(() => expect(fault.hits).toBeGreaterThan(1));
    expect(Date.now() - pausedAtMs).toBeGreaterThan(500);
    await eventually(async () => expect(await committedDph()).toBe(0));
    expect((await fleet.notifications()).map(({ text }) => text).join()).toMatch(/→ killed: .*insufficient_credit/);

    fault.clear();
    await fleet.api.resume();
    await eventually(() => expect(fleet.market.live()).toHaveLength(1));
    await expectNoAlert(fleet, /insufficient_credit/);
    expect(fault.hits).toBeLessThanOrEqual(4);
  });

  it('with a 429, drover sends it again and rents once', async () => {
    const fault = fleet.market.inject('create-throttled');
    await launchRunning(fleet);
    expect([fault.hits, fleet.market.live().length]).toEqual([1, 1]);
  });
});

describe('when Vast answers a create with success:false and a contract', () => {
  it('drover destroys that machine', async () => {
    fleet.market.inject('create-stillborn');
    await expect(fleet.launch(unusedOffer())).rejects.toThrow(/will not start/);
    const ended = await fleet.until(await lastInstance(), 'destroyed');
    expect(fleet.rentalOf(ended)).toMatchObject({ id: ended.vast_id, destroyedBy: 'account' });
  });
});

describe('when the outcome of a create is unknown', () => {
  it('and nothing was rented, the budget is held for settle_time and then freed', async () => {
    const creates = fleet.market.requests('create');
    fleet.market.inject('create-502');
    const refused = expect(fleet.launch(unusedOffer())).rejects.toThrow(/no machine appeared/);
    await eventually(() => expect(fleet.market.requests('create')).toBe(creates + 1));
    await fleet.monitorPasses();
    expect(await committedDph()).toBe(0.5);
    await fleet.api.setConfig({ settle_time: '100ms' });
    await refused;
    expect([await committedDph(), fleet.market.requests('create')]).toEqual([0, creates + 1]);
  });

  it('a machine that turns up after settle_time is destroyed', async () => {
    await fleet.api.setConfig({ settle_time: '100ms' });
    fleet.market.inject('create-then-502', { listAfterMs: 3000, stalled: true });
    await expect(fleet.launch(unusedOffer())).rejects.toThrow(/no machine appeared/);
    const rental = fleet.market.rentals().at(-1);
    await eventually(() => expect(rental?.destroyedBy).toBe('account'));
    expect(await lastInstance()).toMatchObject({ vast_id: rental?.id, kill_cause: 'rent_failed' });
  });

  it('an empty listing that hides a known machine does not free the budget', async () => {
    await launchRunning(fleet);
    await fleet.monitorPasses(1);
    await fleet.api.setConfig({ settle_time: '100ms' });
    const blindness = fleet.market.inject('list-empty', untilCleared);
    fleet.market.inject('create-then-502', { stalled: true });
    const launching = fleet.launch(unusedOffer());
    await eventually(() => expect(fleet.market.live()).toHaveLength(2));
    await fleet.monitorPasses(10);
    expect(await committedDph()).toBe(1);
    blindness.clear();
    expect((await launching).vast_id).toBe(fleet.market.live()[1]?.id);
  });

  // The hang comes last, so that no test waits for drover to give up on it.
  it.each(['create-then-502', 'create-then-drop', 'create-listed-late', 'create-then-hang'] as const)(
    'drover ends with the one machine, although it is listed late (%s)',
    expectOneCreate,
  );
});
