import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import type { SettingsPatch } from '../../../api/client.js';
import type { State } from '../../../domain/instance/lifecycle.js';
import type { InstanceView } from '../../../domain/views/replies.js';
import { killUnhealthy } from '../../../operations/health/kill-unhealthy.js';
import { eventually, plainOffers, startFleet, type TestFleet } from '../../support/fleet.js';
import { execute } from '../../support/servers.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({ market: { machines: 'manual', offers: plainOffers(40) } });
});
beforeEach(async () => {
  fleet.explainFailure();
  await fleet.api.setConfig({ fleet_fault_grace: null, params_timeout: null });
  await pretendLongUptime();
});
afterEach(async () => {
  for (const instance of await fleet.api.instances({ live: true })) await fleet.api.kill(instance.uuid);
  await killUnhealthy(fleet.ctx);
});
afterAll(() => fleet.close());

// The default timeouts stay, and the records are aged: a loaded test machine then never misses a heartbeat.
const age = (statements: string): Promise<unknown> => execute(fleet.env.DATABASE_URL ?? '', statements);

async function pretendLongUptime(): Promise<void> {
  await age(`
    update presence set up_since = now() - interval '1 day';
    update facts set value = 'null' where key = 'fleet_fault'`);
}

function backdate(column: string, minutes: number, ...instances: InstanceView[]): Promise<unknown> {
  const uuids = instances.map(({ uuid }) => `'${uuid}'`);
  return age(`update vitals set ${column} = now() - interval '${minutes} minutes' where uuid in (${uuids})`);
}

async function beating(state: State = 'running', settings?: SettingsPatch): Promise<InstanceView> {
  if (settings) await fleet.api.setConfig(settings);
  const instance = await fleet.walk(await fleet.launch(), state);
  expect((await fleet.report(instance, '/heartbeat')).body).toMatchObject({ state, interval: 30 });
  return instance;
}

async function expectSpared(...instances: InstanceView[]): Promise<void> {
  await killUnhealthy(fleet.ctx);
  for (const { uuid } of instances) expect((await fleet.api.instance(uuid)).kill_reason).toBeNull();
}

describe('a machine', () => {
  it('is killed for silence, but only once it has sent a heartbeat', async () => {
    const [silent, mute] = [await beating(), await fleet.walk(await fleet.launch())];
    await backdate('heartbeat_at', 6, silent);
    expect(await fleet.api.health(silent.label)).toMatchObject({ verdict: 'suspect' });
    await expectSpared(silent);
    await backdate('heartbeat_at', 11, silent);
    expect(await fleet.until(silent, 'destroyed')).toMatchObject({
      kill_cause: 'unhealthy',
      kill_reason: expect.stringContaining('no heartbeat for 11m'),
      blameless: false,
    });
    expect(await fleet.api.health(mute.label)).toMatchObject({ verdict: 'unknown', state: 'running' });
  });

  it('is killed when its command keeps exiting, and forgiven when that stops', async () => {
    const instance = await beating();
    await fleet.report(instance, '/heartbeat', { crashes: 3 });
    expect((await fleet.api.health(instance.label)).findings).toEqual([expect.stringContaining('kept exiting')]);
    await fleet.report(instance, '/heartbeat', { crashes: 0 });
    expect((await fleet.api.health(instance.label)).verdict).toBe('healthy');
    await backdate('crashing_since', 11, instance);
    expect((await fleet.until(instance, 'killed')).kill_reason).toContain('kept exiting');
  });

  it('is spared by a pause and by a hold, until they end', async () => {
    const [paused, held] = [await beating(), await beating()];
    await fleet.api.hold(held.label, '1h');
    await fleet.api.pause();
    await backdate('heartbeat_at', 11, paused, held);
    await expectSpared(paused, held);
    await fleet.api.resume();
    await fleet.until(paused, 'killed');
    await expectSpared(held);
    await fleet.api.release(held.label);
    await fleet.until(held, 'killed');
  });

  it('gets time to report after drover was down', async () => {
    const instance = await beating();
    await fleet.stop();
    await backdate('heartbeat_at', 60, instance);
    await age(`update presence set seen_at = now() - interval '1 hour'`);
    await fleet.start();
    await expectSpared(instance);
    await pretendLongUptime();
    await fleet.until(instance, 'killed');
  });

  it('outlives params_timeout while its download is about to finish, unlike one that crawls', async () => {
    const [quick, crawling] = [await beating('registered'), await beating('registered')];
    for (const step of [1, 2]) {
      await fleet.report(quick, '/heartbeat', { progress_bytes: step * 60e9 });
      await fleet.report(crawling, '/heartbeat', { progress_bytes: step });
    }
    expect((await fleet.api.health(quick.label)).download).toMatchObject({ gb: 120, of_gb: 144 });
    await age(`update presence set up_since = now() - interval '1 day'`);
    await fleet.api.setConfig({ params_timeout: '100ms' });
    expect((await fleet.until(crawling, 'killed')).kill_cause).toBe('timeout');
    await eventually(async () =>
      expect((await fleet.api.timeline(quick.uuid)).at(-1)?.reason).toContain('120 of 144 GB'),
    );
    expect((await fleet.report(quick, '/param-done')).status).toBe(200);
  });
});

describe('most of a fleet going silent at once', () => {
  it('raises an alert and kills nothing, not even the last to come back', async () => {
    const [first, second, last] = [await beating(), await beating(), await beating()];
    await backdate('heartbeat_at', 9, second, last);
    await backdate('heartbeat_at', 11, first);
    const alert = await fleet.alert(/3 of 3 machines are failing at once/);
    await backdate('heartbeat_at', 30, last);
    await expectSpared(first, second, last);

    await fleet.report(first, '/heartbeat');
    await fleet.report(second, '/heartbeat');
    await eventually(async () =>
      expect((await fleet.api.alerts({ open: true })).map(({ id }) => id)).not.toContain(alert.id),
    );
    await expectSpared(first, second, last);
  });

  it('still spares them when the fleet shrinks, and after the grace kills without blaming hosts', async () => {
    const [gone, ...rest] = [await beating(), await beating(), await beating()];
    await backdate('heartbeat_at', 11, gone, ...rest);
    await fleet.alert(/failing at once/);
    await fleet.api.kill(gone.uuid);
    await expectSpared(...rest);
    await fleet.api.setConfig({ fleet_fault_grace: 0 });
    for (const instance of rest) {
      expect(await fleet.until(instance, 'killed')).toMatchObject({ kill_cause: 'unhealthy', blameless: true });
    }
  });
});
