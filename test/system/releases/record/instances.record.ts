import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { eventually, fleetForTest, plainOffers, type TestFleet } from '../../../support/fleet.js';
import { files, handleOf, historiesOf, recording, saveJson, untilContinued } from './recording.js';

const timeouts = {
  loading: 'load_timeout',
  registered: 'params_timeout',
  params_done: 'bench_timeout',
  bench_done: 'start_timeout',
  draining: 'drain_timeout',
};

const roomyFleet = () =>
  fleetForTest({
    market: { machines: 'manual', offers: plainOffers(60) },
    settings: { max_dph: 100, max_instances: 100, settle_time: '3s' },
  });

async function machineIn(fleet: TestFleet, state) {
  const instance = await fleet.walk(await fleet.launch(), state === 'draining' ? 'running' : state);
  if (state === 'draining') await fleet.api.kill(instance.uuid, { drain: true });
  return instance;
}

/** Launches without waiting for the market's answer. */
async function unansweredLaunch(fleet: TestFleet, fault, options = {}) {
  const struck = fleet.market.inject(fault, options);
  fleet.launch().catch(() => {});
  await eventually(() => expect(struck.hits).toBe(1));
  return (await fleet.api.instances()).at(-1);
}

async function timeOutInEveryStage(fleet: TestFleet) {
  for (const [state, timeout] of Object.entries(timeouts)) {
    const instance = await machineIn(fleet, state);
    for (const time of ['2h', '3h', '1s']) await fleet.api.setConfig({ [timeout]: time });
    await fleet.until(instance, 'destroyed');
    await fleet.api.setConfig({ [timeout]: '1h' });
  }
}

async function holdAndExtend(fleet: TestFleet) {
  const released = await machineIn(fleet, 'params_done');
  const expiring = await machineIn(fleet, 'params_done');
  await fleet.api.hold(released.uuid, '1h');
  await fleet.api.hold(expiring.uuid, '3s');
  await fleet.api.setConfig({ bench_timeout: '1s' });
  await fleet.until(expiring, 'destroyed');
  await fleet.api.release(released.uuid);
  await fleet.until(released, 'destroyed');

  const downloading = await machineIn(fleet, 'registered');
  await fleet.report(downloading, '/heartbeat', { progress_bytes: 144e9 });
  await fleet.api.setConfig({ bench_timeout: '1h', params_timeout: '1s' });
  await eventually(async () => expect(JSON.stringify(await fleet.api.timeline(downloading.uuid))).toMatch(/put off/));
  await fleet.walk(downloading);
  await fleet.api.setConfig({ params_timeout: '1h' });

  fleet.market.reprice(fleet.rentalOf(downloading).id, 0.6);
  await eventually(async () => expect((await fleet.api.instance(downloading.uuid)).offer.dph).toBe(0.6));
  await fleet.api.hold(downloading.uuid, '1h');
  await fleet.api.release(downloading.uuid);
  await fleet.report(downloading, '/running');
  await fleet.api.kill(downloading.uuid, { drain: true, reason: 'it costs more now' });
  await fleet.report(downloading, '/drained');
  await fleet.until(downloading, 'destroyed');
}

async function createBadly(fleet: TestFleet) {
  const killed = await unansweredLaunch(fleet, 'create-then-502', { listAfterMs: 2000 });
  await handleOf(fleet, killed.workflow_id).signal('kill', 'during the create');
  await fleet.until(killed, 'destroyed');
  const cancelled = await unansweredLaunch(fleet, 'create-then-502', { listAfterMs: 2000 });
  await handleOf(fleet, cancelled.workflow_id).cancel();
  await fleet.until(cancelled, 'destroyed');
  await fleet.walk(await unansweredLaunch(fleet, 'create-then-502', { listAfterMs: 2000 }));
  for (const fault of ['create-502', 'create-stillborn', 'create-taken']) {
    await fleet.until(await unansweredLaunch(fleet, fault), 'destroyed');
  }
}

it('records instances that time out, are held, repriced and drained, and whose creates go badly', async () => {
  recording(files.histories('instances'));
  const fleet = await roomyFleet();
  await timeOutInEveryStage(fleet);
  await holdAndExtend(fleet);
  await createBadly(fleet);
  saveJson(files.histories('instances'), await historiesOf(fleet, 'instance'));
});

it('records open instances in every state, then with signals and a timer that no worker has seen', async () => {
  recording(files.histories('instances-open'));
  const fleet = await roomyFleet();
  const instances = [];
  for (const state of [...Object.keys(timeouts), 'running']) instances.push(await machineIn(fleet, state));
  const timed = await machineIn(fleet, 'bench_done');
  await fleet.api.hold((await machineIn(fleet, 'registered')).uuid, '4h');
  fleet.market.inject('destroy-refused', { times: Number.POSITIVE_INFINITY });
  await fleet.api.kill((await machineIn(fleet, 'running')).uuid);
  await fleet.api.setConfig({ settle_time: '1h' });
  await unansweredLaunch(fleet, 'create-then-502', { listAfterMs: 3_600_000 });
  await fleet.monitorPasses(1);
  const waiting = await historiesOf(fleet, 'instance');

  const dueSeconds = Math.ceil((Date.now() - Date.parse(timed.state_since)) / 1000) + 15;
  await fleet.api.setConfig({ start_timeout: dueSeconds });
  await fleet.monitorPasses(1);
  await fleet.stop();
  await fleet.start({ roles: ['api'] });
  for (const [index, { workflow_id }] of instances.entries()) {
    await (index % 2 === 0
      ? handleOf(fleet, workflow_id).signal('wake')
      : handleOf(fleet, workflow_id).signal('kill', 'unseen'));
  }
  await sleep(Date.parse(timed.state_since) + dueSeconds * 1000 + 1000 - Date.now());
  const unseen = await historiesOf(fleet, 'instance');

  await fleet.stop();
  await fleet.start();
  await fleet.until(timed, 'killed');
  saveJson(files.histories('instances-open'), [...waiting, ...unseen, ...(await historiesOf(fleet, 'instance'))]);
});

it('records an instance that is woken until it continues as new, and its next run', async () => {
  recording(files.histories('instance-continued'));
  const fleet = await roomyFleet();
  const instance = await machineIn(fleet, 'registered');
  await fleet.api.setConfig({ monitor_interval: '1m' });
  const handle = handleOf(fleet, instance.workflow_id);
  await untilContinued(handle, async () => {
    await handle.signal('wake');
    await handle.query('status');
  });
  await fleet.walk(instance);
  await fleet.api.kill(instance.uuid);
  await handle.result();
  saveJson(files.histories('instance-continued'), await historiesOf(fleet, 'instance'));
});
