import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { endLeftoverTemporal } from '../../workers/embedded/temporal.js';
import { embeddedTemporalFile } from '../../workers/embedded/temporal-files.js';
import { type DroverChild, runDrover, spawnDrover } from '../support/drover-process.js';
import { eventually, prepareFleet, type TestFleet, testSettings } from '../support/fleet.js';
import { temporalPid } from '../support/private-temporal.js';
import { dataDirWithDatabase, freePort, scratchDir } from '../support/servers.js';

type Env = Record<string, string | undefined>;

/** `fleet.env` names external servers, and `embedded` none. */
async function fleetOnEmbeddedServers(): Promise<{ fleet: TestFleet; embedded: Env; dataDir: string }> {
  const dataDir = await dataDirWithDatabase();
  const fleet = await prepareFleet({
    market: { machines: 'manual' },
    env: { DROVER_DATA_DIR: dataDir, DROVER_TEMPORAL_PORT: '0', DROVER_TEMPORAL_UI_PORT: '0' },
  });
  onTestFinished(() => endLeftoverTemporal(dataDir).then(() => fleet.close()), 60_000);
  return { fleet, dataDir, embedded: { ...fleet.env, DATABASE_URL: undefined, TEMPORAL_ADDRESS: undefined } };
}

async function up(env: Env): Promise<DroverChild> {
  const drover = spawnDrover(['up'], env);
  await drover.prints('drover is ready');
  return drover;
}

/** An orphan that has ended may stay behind as a zombie. */
const isRunning = (pid: number): boolean =>
  /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);

describe('drover up on the embedded servers', { timeout: 300_000 }, () => {
  it('stops everything at Ctrl-C and says the cost, and carries on after that and after kill -9', async () => {
    const { fleet, embedded, dataDir } = await fleetOnEmbeddedServers();
    const first = await up(embedded);
    await fleet.api.setConfig(testSettings);
    const instance = await fleet.launch();
    await fleet.walk(instance, 'registered');
    expect(await runDrover(['up'], embedded)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Another drover (process ${first.pid}) is using ${dataDir}`),
    });

    const firstTemporal = temporalPid(dataDir);
    first.signal('SIGINT');
    first.signal('SIGINT');
    const { code, stdout, stderr } = await first.ended;
    expect(code).toBe(0);
    expect(stdout + stderr).not.toMatch(/already been destroyed|^\s+at /m);
    expect(stdout).toContain('leaves 1 machine on Vast, which still cost $0.50/h');
    expect(stdout).toContain('spends money on embedded servers');
    expect(isRunning(firstTemporal)).toBe(false);

    const second = await up(embedded);
    await fleet.walk(instance, 'params_done');
    const leftover = temporalPid(dataDir);
    second.signal('SIGKILL');
    expect((await second.ended).stdout).not.toContain('spends money on embedded servers');
    expect(isRunning(leftover)).toBe(true);

    await up(embedded);
    expect(isRunning(leftover)).toBe(false);
    expect(await fleet.api.instance(instance.uuid)).toMatchObject({ state: 'params_done' });
    expect(await fleet.walk(instance)).toMatchObject({ state: 'running' });
    expect([fleet.market.rentals().length, fleet.market.live().length]).toEqual([1, 1]);
  });

  it('loses no machine when its data is lost and restored, nor when it then moves to external servers', async () => {
    const { fleet, embedded, dataDir } = await fleetOnEmbeddedServers();
    const [hourly, last] = [join(scratchDir(), 'hourly'), join(scratchDir(), 'last')];
    const stop = async (drover: DroverChild): Promise<void> => {
      drover.signal('SIGTERM');
      await drover.ended;
    };

    const original = await up(embedded);
    await fleet.api.setConfig(testSettings);
    const running = await fleet.walk(await fleet.launch());
    const starting = await fleet.walk(await fleet.launch(), 'registered');
    expect(await runDrover(['backup', hourly], embedded)).toMatchObject({ code: 0 });
    const later = await fleet.launch();
    expect((await runDrover(['restore', hourly], fleet.env)).stderr).toContain('Another drover');
    await stop(original);
    for (const name of ['postgres', 'temporal']) rmSync(join(dataDir, name), { recursive: true });

    expect(await runDrover(['restore', hourly], embedded)).toMatchObject({ code: 0 });
    const restored = await up(embedded);
    await fleet.alert(new RegExp(String(later.vast_id)));
    await eventually(() => fleet.walk(starting, 'params_done'));
    await stop(restored);

    expect(await runDrover(['backup', last], embedded)).toMatchObject({ code: 0 });
    expect(await runDrover(['restore', last], fleet.env)).toMatchObject({ code: 0 });
    expect(existsSync(join(dataDir, 'postgres'))).toBe(false);
    await up(fleet.env);
    await eventually(() => fleet.walk(starting));
    await fleet.monitorPasses();
    expect((await fleet.api.instances()).map(({ state }) => state)).toEqual(['running', 'running']);
    expect([fleet.market.rentals().length, fleet.market.live().length]).toEqual([3, 3]);

    await fleet.api.kill(running.uuid);
    await fleet.until(running, 'destroyed');
    await expect(fleet.launch()).rejects.toThrow('drover adopt');
    await fleet.api.adopt();
    expect((await fleet.launch()).runner_id).toBeGreaterThan(later.runner_id);
  });

  it("keeps its machines and starts their workflows again when Temporal's file is damaged, at rest or in use", async () => {
    const { fleet, embedded, dataDir } = await fleetOnEmbeddedServers();
    const address = `127.0.0.1:${await freePort()}`;
    const env = { ...embedded, DROVER_TEMPORAL_PORT: address.split(':')[1] };
    const file = embeddedTemporalFile(dataDir);
    const ruin = (): void => {
      for (const path of [file, `${file}-wal`]) writeFileSync(path, 'garbage '.repeat(10_000));
    };
    const connection = Connection.lazy({ address, interceptors: [] });
    onTestFinished(() => connection.close());
    const runningWorkflows = async (): Promise<string[]> => {
      const query = "ExecutionStatus = 'Running'";
      const { executions } = await connection.workflowService.listWorkflowExecutions({ namespace: 'default', query });
      return executions.map(({ execution }) => String(execution?.workflowId)).sort();
    };

    const first = await up(env);
    await fleet.api.setConfig(testSettings);
    const running = await fleet.walk(await fleet.launch());
    const starting = await fleet.walk(await fleet.launch(), 'registered');
    const workflows = await eventually(async () => {
      const ids = await runningWorkflows();
      expect(ids.filter((id) => id.includes(running.uuid) || id.includes(starting.uuid))).toHaveLength(2);
      return ids;
    });
    process.kill(temporalPid(dataDir), 'SIGKILL');
    ruin();
    await first.prints('file was unusable');
    await eventually(async () => expect(await runningWorkflows()).toEqual(workflows), 120_000);
    await eventually(() => fleet.walk(starting, 'params_done'));
    first.signal('SIGTERM');
    await first.ended;

    ruin();
    expect((await runDrover(['doctor'], env)).stdout).toMatch(/Temporal +failed .*temporal.db is damaged/);
    await (await up(env)).prints('file was unusable');
    await eventually(async () => expect(await runningWorkflows()).toEqual(workflows));
    await eventually(() => fleet.walk(starting));
    await fleet.monitorPasses();
    expect((await fleet.api.instances()).map(({ state }) => state)).toEqual(['running', 'running']);
    expect([fleet.market.rentals().length, fleet.market.live().length]).toEqual([2, 2]);
    await fleet.api.kill(running.uuid);
    await fleet.until(running, 'destroyed');
  });

  it('starts after a kill -9 of itself and its server during the very first start', async () => {
    const { fleet, embedded, dataDir } = await fleetOnEmbeddedServers();
    rmSync(join(dataDir, 'postgres'), { recursive: true });
    const first = spawnDrover(['up'], embedded);
    await vi.waitFor(() => expect(existsSync(embeddedTemporalFile(dataDir))).toBe(true), {
      interval: 1,
      timeout: 90_000,
    });
    process.kill(temporalPid(dataDir), 'SIGKILL');
    // Only drover itself: the process that creates the database outlives it.
    process.kill(first.pid, 'SIGKILL');
    await first.ended;

    await (await up(embedded)).prints('its first start was cut short');
    await fleet.api.setConfig(testSettings);
    expect(await fleet.walk(await fleet.launch())).toMatchObject({ state: 'running' });
  });

  it('names the variable of a busy port, and leaves no server behind', async () => {
    const { fleet, dataDir } = await fleetOnEmbeddedServers();
    const busy = new URL(fleet.market.url).host;
    const ending = await runDrover(['up'], { ...fleet.env, TEMPORAL_ADDRESS: undefined, DROVER_LISTEN: busy });
    expect(ending).toMatchObject({ code: 1, stderr: expect.stringMatching(/using it.*DROVER_LISTEN\.\n$/) });
    expect(spawnSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).stdout).not.toContain(dataDir);
  });

  it('asks for the key, in one line, when a market is named without one', async () => {
    const ending = await runDrover(['up'], { DROVER_DATA_DIR: scratchDir(), VAST_URL: 'http://127.0.0.1:1' });
    expect(ending).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^VAST_API_KEY is not set.*\n$/) });
  });
});
