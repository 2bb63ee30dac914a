import { describe, expect, it } from 'vitest';
import { eventually, fleetForTest } from '../../support/fleet.js';

// What the workflows must repeat or follow up by themselves. The rules are tested in ../operations.

const untilCleared = { times: Number.POSITIVE_INFINITY };
const settings = { monitor_interval: '400ms' };
const openAlerts = async (fleet) => (await fleet.api.alerts({ open: true })).map(({ message }) => message);

describe('a fleet on a faulty market', () => {
  it('ends each create with its one machine, although the reply is lost and the machine is listed late', async () => {
    const fleet = await fleetForTest({ settings });
    const faults = ['create-then-502', 'create-then-drop', 'create-listed-late', 'create-then-hang'] as const;
    for (const [earlier, fault] of faults.entries()) {
      fleet.market.inject(fault, { listAfterMs: 1000 });
      const instance = await fleet.until(await fleet.launch(), 'running');
      await eventually(async () =>
        expect((await fleet.api.instance(instance.uuid)).vast_id).toBe(fleet.rentalOf(instance).id),
      );
      const counts = [fault, fleet.market.live().length, fleet.market.requests('create')];
      expect(counts).toEqual([fault, earlier + 1, earlier + 1]);
    }
  });

  it('destroys a machine that will not start, and one that turns up after settle_time', async () => {
    const fleet = await fleetForTest({ settings: { ...settings, settle_time: '100ms' } });
    fleet.market.inject('create-stillborn');
    await expect(fleet.launch(1)).rejects.toThrow(/will not start/);
    fleet.market.inject('create-then-502', { listAfterMs: 3_600_000, stalled: true });
    await expect(fleet.launch(2)).rejects.toThrow(/no machine appeared/);
    const [, late] = fleet.market.rentals();
    Object.assign(late, { listedFromMs: 0 });
    await eventually(() =>
      expect(fleet.market.rentals().map((each) => each.destroyedBy)).toEqual(['account', 'account']),
    );
    expect((await fleet.api.instances()).at(-1)).toMatchObject({ vast_id: late.id, kill_cause: 'rent_failed' });
  });

  it('sends a throttled create again, and a destroy until the machine is gone', async () => {
    const fleet = await fleetForTest({ settings: { ...settings, destroy_patience: '100ms' } });
    const throttled = fleet.market.inject('create-throttled');
    const instance = await fleet.until(await fleet.launch(), 'running');
    expect([throttled.hits, fleet.market.live().length]).toEqual([1, 1]);

    const ignored = fleet.market.inject('destroy-ignored', untilCleared);
    await fleet.api.kill(instance.uuid);
    await fleet.alert(new RegExp(`${instance.label} was killed .* may still bill`));
    await eventually(() => expect(ignored.hits).toBeGreaterThan(1));
    const lostReply = fleet.market.inject('destroy-then-drop');
    ignored.clear();
    const { destroyed_at } = await fleet.until(instance, 'destroyed');
    expect([lostReply.hits, fleet.market.live()]).toEqual([1, []]);
    expect(Date.parse(destroyed_at)).toBeGreaterThanOrEqual(fleet.rentalOf(instance).destroyedAtMs);
    await eventually(async () => expect(await openAlerts(fleet)).toEqual([]));
  });

  it('backs off from refused creates, and tries again by itself until one works', async () => {
    const fleet = await fleetForTest({ settings: { ...settings, agent_debounce: '100ms' } });
    fleet.market.inject('create-no-credit');
    await fleet.api.setConfig({ autonomy: 'auto', target_proofs_hr: 30 });
    await eventually(() => expect(fleet.market.live()).toHaveLength(1));
    const [refused, rented] = await fleet.api.instances();
    expect(Date.parse(rented.launched_at) - Date.parse(refused.killed_at)).toBeGreaterThan(1000);
    await eventually(async () =>
      expect(await fleet.api.alerts()).toMatchObject([
        { message: expect.stringContaining('insufficient_credit'), resolved_at: expect.any(String) },
      ]),
    );
  });
});
