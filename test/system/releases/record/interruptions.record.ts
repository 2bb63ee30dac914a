import { expect, it } from 'vitest';
import { eventually, fleetForTest, plainPod, type TestFleet } from '../../../support/fleet.js';
import { files, historiesOf, outbid, parked, recording, saveJson } from './recording.js';

async function unpark(fleet: TestFleet, instance) {
  await fleet.api.unpark(instance.uuid);
  await eventually(() => expect(fleet.rentalOf(instance).status.actual).toBe('running'));
}

async function parkInEveryWay(fleet: TestFleet) {
  const returning = await parked(fleet);
  const { id } = fleet.rentalOf(returning);
  fleet.market.takeGpus(id);
  await fleet.api.unpark(returning.uuid);
  await fleet.until(returning, 'parked');
  fleet.market.freeGpus(id);
  await unpark(fleet, returning);
  await fleet.report(returning, '/running');
  await fleet.until(returning, 'running');

  await fleet.api.kill((await parked(fleet)).uuid);
  await unpark(fleet, await parked(fleet));
  await parked(fleet);
}

async function loseBids(fleet: TestFleet) {
  for (const state of ['registered', 'running']) {
    const instance = await outbid(fleet, state);
    fleet.market.freeGpus(fleet.rentalOf(instance).id);
    await fleet.until(instance, 'resuming');
    await fleet.walk(instance);
  }
  await outbid(fleet, 'running');
}

it('records machines that are parked, outbid, come back or time out, and a pod', async () => {
  recording(files.histories('interruptions'));
  const fleet = await fleetForTest({
    market: { machines: 'manual' },
    runPod: {},
    settings: { markets: ['vast', 'runpod'], max_bid_instances: 5, max_parked: 5, monitor_interval: 1 },
  });
  await parkInEveryWay(fleet);
  await loseBids(fleet);
  const pod = await fleet.until(await fleet.launch(plainPod), 'running');
  await fleet.api.kill(pod.uuid, { drain: true });
  await fleet.until(pod, 'destroyed');
  const waiting = await historiesOf(fleet, 'instance');

  await fleet.api.setConfig({ park_timeout: '1s', resume_timeout: '1s' });
  await eventually(async () => {
    const live = await fleet.api.instances({ live: true });
    expect(live.map(({ state }) => state)).toEqual(['running', 'running', 'running']);
  });
  saveJson(files.histories('interruptions'), [...waiting, ...(await historiesOf(fleet, 'instance'))]);
});
