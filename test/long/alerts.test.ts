import { expect, it, onTestFinished } from 'vitest';
import { runDrover } from '../support/drover-process.js';
import { eventually, fleetForTest, plainOffers, TestFleet } from '../support/fleet.js';
import { scriptedServer } from '../support/scripted-server.js';
import { scratchDir } from '../support/servers.js';

it('sends one alert for a panic, and none for what follows from it', async () => {
  const webhook = await scriptedServer({ body: 'ok' });
  const fleet = await fleetForTest({
    env: { ALERT_WEBHOOK_URL: webhook.origin },
    market: { offers: plainOffers(6), machines: 'manual' },
    settings: { max_failed_launches: 3, probation: '1h' },
  });
  const instances = [];
  for (const { id } of fleet.market.offers().slice(0, 5)) instances.push(await fleet.launch(id));
  for (const each of instances.slice(0, 3)) await fleet.walk(each);
  await fleet.monitorPasses();

  expect(await runDrover(['panic', '--yes'], fleet.env)).toMatchObject({ code: 0 });
  for (const each of instances) await fleet.until(each, 'destroyed');
  await fleet.monitorPasses(4);
  await fleet.api.resume();
  await fleet.monitorPasses(4);

  const told = () => webhook.requests.map(({ body: { alert } }) => `${alert.ending ?? 'raised'} ${alert.key}`);
  await eventually(() => expect(told().at(-1)).not.toMatch(/^raised/));
  expect(told()).toEqual(['raised pause:fleet:panic', 'resolved pause:fleet:panic']);
  expect((await fleet.api.instances()).map(({ kill_cause }) => kill_cause)).toEqual(Array(5).fill('manual'));
});

it('calls the deadman once a pass from two processes, and not while the listing fails', async () => {
  const deadman = await scriptedServer({ body: 'ok' });
  const fleet = await fleetForTest({ env: { DEADMAN_URL: deadman.origin } });
  const second = new TestFleet(fleet.market, null, { ...fleet.env, DROVER_DATA_DIR: scratchDir() }, async () => {});
  onTestFinished(() => second.stop());
  await second.start({ roles: ['worker'] });
  async function callsIn(passes: number) {
    const before = deadman.requests.length;
    await fleet.monitorPasses(passes - 1);
    return deadman.requests.length - before;
  }
  const calls = await callsIn(8);
  expect(calls).toBeGreaterThan(3);
  expect(calls).toBeLessThan(11);

  const fault = fleet.market.inject('list-error-410', { times: Number.POSITIVE_INFINITY });
  await fleet.alert(/cannot see its machines/);
  expect(await callsIn(3)).toBe(0);
  fault.clear();
  expect(await callsIn(5)).toBeGreaterThan(0);
});

it('kills a machine whose image cannot be pulled, and pages with the words of Vast', async () => {
  const pager = await scriptedServer({ body: 'ok' });
  const fleet = await fleetForTest({ env: { ALERT_PAGER_URL: pager.origin } });
  fleet.market.inject('create-image-missing');
  // A deploy that waits is itself refused when a listing comes first.
  const doomed = await fleet.api.deploy({ offer_id: 1, wait: 0 });
  expect(await fleet.until(doomed, 'destroyed')).toMatchObject({ kill_cause: 'rent_failed' });
  await fleet.until(await fleet.launch(), 'running');
  await eventually(() =>
    expect(pager.requests.map(({ body }) => body.alert)).toMatchObject([
      { text: expect.stringContaining('manifest unknown'), resolved: false },
      { resolved: true },
    ]),
  );
});
