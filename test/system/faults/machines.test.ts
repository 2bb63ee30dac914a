import { describe, expect, it } from 'vitest';
import { eventually, type TestFleet } from '../../support/fleet.js';
import { expectNoAlert, launchRunning, untilCleared, unusedOffer, useFleet } from './faulty-fleet.js';

let fleet: TestFleet;
useFleet((started) => {
  fleet = started;
});

const downStatuses = ['exited', 'stopped', 'offline'];

describe('when a destroy does not work', () => {
  it.each(['destroy-throttled', 'destroy-refused', 'destroy-ignored'] as const)(
    'drover retries until the machine is gone, counts its cost meanwhile, and alerts (%s)',
    async (name) => {
      const instance = await launchRunning(fleet);
      await fleet.api.setConfig({ max_dph: 0.9, destroy_patience: '100ms' });
      const fault = fleet.market.inject(name, untilCleared);
      await fleet.api.kill(instance.uuid);
      await fleet.alert(new RegExp(`${instance.label} was killed .* may still bill \\$0.50/h`));
      await eventually(() => expect(fault.hits).toBeGreaterThan(1));
      await expect(fleet.launch(unusedOffer())).rejects.toThrow(/over max_dph/);

      fault.clear();
      const { destroyed_at } = await fleet.until(instance, 'destroyed');
      expect(Date.parse(destroyed_at)).toBeGreaterThanOrEqual(fleet.rentalOf(instance).destroyedAtMs);
      await expectNoAlert(fleet, /may still bill/);
    },
  );

  it('because only its reply was lost, drover finds the machine gone', async () => {
    const instance = await launchRunning(fleet);
    fleet.market.inject('destroy-then-drop');
    await fleet.api.kill(instance.uuid);
    await fleet.until(instance, 'destroyed');
    expect(fleet.market.live()).toEqual([]);
  });
});

describe('when Vast bills more than the offer said', () => {
  it('drover counts the real price', async () => {
    fleet.market.inject('create-overbilled', { priceFactor: 3 });
    const instance = await launchRunning(fleet);
    await eventually(async () => expect((await fleet.api.overview()).dph).toBe(1.5));
    expect(await fleet.api.instance(instance.uuid)).toMatchObject({ state: 'running', quoted_dph: 0.5 });
    await fleet.api.setConfig({ max_dph: 1.9 });
    await expect(fleet.launch(unusedOffer())).rejects.toThrow(/bring the fleet to \$2.00\/h/);
  });

  it('drover destroys the machine that breaks the budget, and no other', async () => {
    await fleet.api.setConfig({ max_dph: 2 });
    const [honest, raised] = await Promise.all([launchRunning(fleet), launchRunning(fleet)]);
    fleet.market.reprice(raised.vast_id, 1.6);
    expect(await fleet.until(raised, 'destroyed')).toMatchObject({ kill_cause: 'budget' });
    await fleet.monitorPasses();
    expect(fleet.market.live().map(({ id }) => id)).toEqual([honest.vast_id]);
    expect((await fleet.api.instance(honest.uuid)).state).toBe('running');
  });

  it('drover spares a machine whose small rise is seen together with the one that breaks the budget', async () => {
    await fleet.api.setConfig({ max_dph: 2 });
    const [steep, slight] = [await launchRunning(fleet), await launchRunning(fleet)];
    fleet.market.reprice(slight.vast_id, 0.52);
    fleet.market.reprice(steep.vast_id, 1.5);
    await eventually(() => expect(fleet.market.live()).toHaveLength(1));
    expect(fleet.market.live()[0]?.id).toBe(slight.vast_id);
  });
});

describe('when Vast shows a machine as exited, stopped or offline', () => {
  it('drover destroys a starting one at once', async () => {
    fleet.market.inject('create-listed-late', { times: 3, stalled: true });
    for (const status of downStatuses) {
      const instance = await fleet.launch(unusedOffer());
      fleet.market.setStatus(instance.vast_id, status);
      expect((await fleet.until(instance, 'destroyed')).kill_reason).toContain(status);
    }
    expect(fleet.market.live()).toEqual([]);
  });

  it('drover destroys a running one only after offline_grace, and keeps one that comes back', async () => {
    const [returning, ...others] = await Promise.all([0, 1, 2, 3].map(() => launchRunning(fleet)));
    fleet.market.setStatus(returning.vast_id, 'offline');
    for (const [index, { vast_id }] of others.entries()) fleet.market.setStatus(vast_id, downStatuses[index]);
    await fleet.monitorPasses();
    expect(fleet.market.live()).toHaveLength(4);
    fleet.market.setStatus(returning.vast_id, 'running');
    await fleet.monitorPasses();

    await fleet.api.setConfig({ offline_grace: '100ms' });
    for (const instance of others) expect((await fleet.until(instance, 'destroyed')).kill_cause).toBe('unhealthy');
    expect(fleet.market.live().map(({ id }) => id)).toEqual([returning.vast_id]);
  });
});
