import { describe, expect, it } from 'vitest';
import { eventually, type TestFleet } from '../../support/fleet.js';
import { expectNoAlert, launchRunning, untilCleared, useFleet } from './faulty-fleet.js';

let fleet: TestFleet;
useFleet((started) => {
  fleet = started;
});

const states = async () => (await fleet.api.instances({ live: true })).map(({ state }) => state);
const writes = () => (['create', 'destroy', 'manage'] as const).map((endpoint) => fleet.market.requests(endpoint));

/** Two running machines that meet the target of an agent which would replace either. */
async function holdTarget() {
  await fleet.api.setConfig({ target_proofs_hr: 190 });
  const instances = await Promise.all([launchRunning(fleet), launchRunning(fleet)]);
  await eventually(async () => expect((await fleet.api.overview()).pending_notifications).toBe(0));
  await fleet.api.setConfig({ autonomy: 'auto' });
  await fleet.monitorPasses(1);
  return instances;
}

describe("when Vast's listing cannot be trusted", () => {
  it('drover kills nothing and launches no replacements', async () => {
    // The fleet's own machines are then on page 2.
    for (let count = 0; count < 25; count++) fleet.market.addForeign();
    await holdTarget();
    const before = writes();
    for (const name of ['list-error-200', 'list-error-410', 'list-502', 'list-empty', 'list-page-2-fails'] as const) {
      const fault = fleet.market.inject(name, untilCleared);
      await eventually(() => expect(fault.hits).toBeGreaterThan(2));
      expect({ name, states: await states(), writes: writes() }).toEqual({
        name,
        states: ['running', 'running'],
        writes: before,
      });
      fault.clear();
    }
  });

  it('the alert about an unknown machine of this fleet stays open until that machine is really gone', async () => {
    const { id } = fleet.market.addForeign({ label: `drover:${fleet.ctx.fleet}:elsewhere:${crypto.randomUUID()}` });
    const alert = await fleet.alert(/does not know/);
    const fault = fleet.market.inject('list-empty', untilCleared);
    await eventually(() => expect(fault.hits).toBeGreaterThan(1));
    expect((await fleet.api.alerts({ open: true })).map((each) => each.id)).toContain(alert.id);
    fleet.market.vanish(id);
    await expectNoAlert(fleet, /does not know/);
  });

  it('a machine is gone only when a direct look-up says so too', async () => {
    const [lost, kept] = await holdTarget();
    fleet.market.inject('list-empty', untilCleared);
    fleet.market.inject('show-502', { times: 3 });
    const fault = fleet.market.inject('show-bare-404', untilCleared);
    fleet.market.vanish(lost.vast_id);
    await eventually(() => expect(fault.hits).toBeGreaterThan(2));
    expect(await states()).toEqual(['running', 'running']);
    fault.clear();
    expect(await fleet.until(lost, 'destroyed')).toMatchObject({ kill_cause: 'disappeared' });
    expect((await fleet.api.instance(kept.uuid)).state).toBe('running');
  });
});

describe('when Vast lists foreign machines', () => {
  it('drover leaves them alone, counts none of them, and still notices its own loss', async () => {
    const foreign = [
      fleet.market.addForeign({ label: null, status: null }),
      fleet.market.addForeign({ label: 'C.33000001', status: 'exited' }),
      fleet.market.addForeign({ label: 'drover:another-fleet:1:2', status: 'offline', dph: 99 }),
      fleet.market.addForeign({ label: '', status: 'hibernating' }),
    ];
    const before = structuredClone(foreign);
    const instance = await launchRunning(fleet);
    await fleet.monitorPasses();
    expect((await fleet.api.overview()).dph).toBe(0.5);
    fleet.market.vanish(instance.vast_id);
    await fleet.until(instance, 'destroyed');
    expect(foreign).toEqual(before);
  });
});

describe('when Vast answers every call with 404 for a bad key', () => {
  it('drover believes nothing destroyed, alerts, and recovers with the key', async () => {
    const [killed] = await Promise.all([launchRunning(fleet), launchRunning(fleet)]);
    await fleet.api.setConfig({ settle_time: '100ms' });
    const destroys = fleet.market.requests('destroy');
    const fault = fleet.market.inject('bad-key', untilCleared);
    await fleet.api.kill(killed.uuid);
    await fleet.alert(/cannot see its machines.*key/);
    await eventually(() => expect(fleet.market.requests('destroy')).toBeGreaterThan(destroys + 1));
    expect((await states()).sort()).toEqual(['killed', 'running']);
    expect((await fleet.api.overview()).dph).toBe(1);

    fault.clear();
    await fleet.until(killed, 'destroyed');
    expect(fleet.market.live()).toHaveLength(1);
    await expectNoAlert(fleet, /cannot see its machines/);
  });
});

describe('when the search quota is used up', () => {
  it('drover says when offers return, stops searching, and still watches and destroys', async () => {
    const [lost, killed] = await holdTarget();
    const fault = fleet.market.inject('search-quota', { ...untilCleared, retryAfterSeconds: 7200 });
    await fleet.api.setConfig({ target_proofs_hr: 300 });
    const { message } = await fleet.alert(/search quota/);
    const returnsAtMs = Date.parse(/Offers return at (\S+)\./.exec(message)?.[1] ?? '');
    expect((returnsAtMs - Date.now()) / 3_600_000).toBeCloseTo(2, 1);

    const searches = fault.hits;
    fleet.market.vanish(lost.vast_id);
    await fleet.api.kill(killed.uuid);
    await Promise.all([fleet.until(lost, 'destroyed'), fleet.until(killed, 'destroyed')]);
    expect([fleet.market.live(), fault.hits]).toEqual([[], searches]);
    expect((await fleet.api.overview()).vast.offers_problem).toMatch(/Offers return at/);
  });
});
