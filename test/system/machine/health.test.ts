import { describe, expect, it } from 'vitest';
import { eventually, fleetForTest } from '../../support/fleet.js';
import { execute } from '../../support/servers.js';

// The rules of health are tested in ../operations. These need the node API, the monitor or a workflow's timer.

async function listeningForADay() {
  const fleet = await fleetForTest({ market: { machines: 'manual' } });
  const age = (statement: string) => execute(fleet.env.DATABASE_URL, statement);
  await age(`update presence set up_since = now() - interval '1 day'`);
  return { fleet, age };
}

describe('a machine', () => {
  it('is destroyed for silence, but not before it has had time to report after drover was down', async () => {
    const { fleet, age } = await listeningForADay();
    const instance = await fleet.walk(await fleet.launch());
    expect((await fleet.report(instance, '/heartbeat', { crashes: 3 })).body).toMatchObject({
      state: 'running',
      interval: 30,
    });
    expect((await fleet.api.health(instance.label)).findings).toEqual([expect.stringContaining('kept exiting')]);

    await fleet.stop();
    await age(`update vitals set heartbeat_at = now() - interval '1 hour'`);
    await age(`update presence set seen_at = now() - interval '1 hour'`);
    await fleet.start();
    await fleet.monitorPasses();
    expect(await fleet.api.health(instance.label)).toMatchObject({ state: 'running', verdict: 'suspect' });
    await age(`update presence set up_since = now() - interval '1 day'`);
    expect((await fleet.until(instance, 'destroyed')).kill_reason).toContain('no heartbeat for 1h');
  });

  it('outlives params_timeout while its download is about to finish, unlike one that crawls', async () => {
    const { fleet } = await listeningForADay();
    const quick = await fleet.walk(await fleet.launch(), 'registered');
    const crawling = await fleet.walk(await fleet.launch(), 'registered');
    for (const step of [1, 2]) {
      await fleet.report(quick, '/heartbeat', { progress_bytes: step * 60e9 });
      await fleet.report(crawling, '/heartbeat', { progress_bytes: step });
    }
    expect((await fleet.api.health(quick.label)).download).toMatchObject({ gb: 120, of_gb: 144 });
    await fleet.api.setConfig({ params_timeout: '100ms' });
    expect((await fleet.until(crawling, 'killed')).kill_cause).toBe('timeout');
    await eventually(async () =>
      expect((await fleet.api.timeline(quick.uuid)).at(-1)?.reason).toContain('120 of 144 GB'),
    );
    expect((await fleet.report(quick, '/param-done')).status).toBe(200);
  });
});
