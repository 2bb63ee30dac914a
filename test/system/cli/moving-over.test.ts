import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { hourMs, toIso } from '../../../domain/time.js';
import { outputOf, runCommand } from '../../support/command-line.js';
import { eventually, fleetForTest, prepareFleet, TestFleet, testSettings } from '../../support/fleet.js';
import { workflowOf } from '../../support/histories.js';
import { freshDatabase } from '../../support/servers.js';
import { tempDir } from '../../support/temp-dir.js';
import { rentAsVastManager, serveVastManager, vastManagerClient } from '../../support/vast-manager.js';

const hoursAgo = (hours: number): string => toIso(Date.now() - hours * hourMs);

function rowFor(vastId: number, runner_id: number, state: string) {
  const benchmark = { param_done_at: hoursAgo(4), bench_done_at: hoursAgo(3), bench_rate: 90 };
  return {
    ...{ uuid: randomUUID(), label: `C.${vastId}`, vast_id: vastId, runner_id, state, min_rate: 50 },
    ...{ registered_at: hoursAgo(5), ...(state === 'running' && benchmark) },
  };
}

const loading = (vastId: number) => ({
  uuid: '',
  label: `C.${vastId}`,
  vast_id: vastId,
  runner_id: 0,
  state: 'loading',
});
const rent = (fleet: TestFleet, offerId: number) => rentAsVastManager(fleet.market, fleet.env.VAST_API_KEY, offerId);
const fixIn = (refusal: string): string[] => /drover (config set .*)/.exec(refusal)?.[1].split(' ') ?? [];

async function saved(instances, knowledge = {}): Promise<string> {
  const file = join(tempDir(), 'fleet.json');
  const manager = await serveVastManager({ instances, bad_hosts: [], host_perf: [], ...knowledge });
  await outputOf(manager.origin, 'import', '--save', file, manager.origin);
  await manager.close();
  expect(manager.requests.map(({ method }) => method)).toEqual(['GET', 'GET', 'GET', 'GET']);
  return file;
}

describe('moving over from vast-manager', () => {
  it('keeps a live fleet working from the save to the day that drover runs it', async () => {
    const fleet = await prepareFleet({ market: { machines: 'manual' } });
    fleet.explainFailure();
    onTestFinished(() => fleet.close());
    const ids: number[] = [];
    for (const offerId of [1, 2, 3, 4, 5]) ids.push(await rent(fleet, offerId));
    const notebook = fleet.market.addForeign();
    const rows = [rowFor(ids[0], 7, 'running'), rowFor(ids[1], 8, 'running'), rowFor(ids[2], 9, 'registered')];
    const [first, second, fetching] = rows;
    const file = await saved(
      [...rows, loading(ids[3]), loading(notebook.id), rowFor(ids[4], 41, 'killed'), rowFor(999_999, 3, 'running')],
      {
        bad_hosts: [{ machine_id: '4242', reason: 'slow disk', added_at: '2026-03-01 10:00:00' }],
        host_perf: [{ machine_id: 77, gpu_name: 'RTX 5090', num_gpus: 1, bench_rate: 95, measured_at: hoursAgo(50) }],
      },
    );
    await fleet.start({ settings: { ...testSettings, autonomy: 'auto', max_dph: 0 } });
    const drover = (...args: string[]) => outputOf(fleet.url, ...args);

    const refused = await runCommand(fleet.url, 'import', file);
    expect(refused).toMatchObject({ failed: true, stderr: expect.stringContaining('would shed') });
    expect(await runCommand(fleet.url, 'import', file, '--dry-run')).toMatchObject({ stderr: refused.stderr });
    await drover(...fixIn(refused.stderr));
    expect(await drover('import', file, '--dry-run')).toContain('would adopt 4 machines');
    expect([await fleet.api.instances(), await fleet.api.badHosts()]).toEqual([[], []]);
    expect(fleet.market.live().map(({ label }) => label)).toEqual(ids.map(() => null));

    const report = await drover('import', file);
    expect(report).toMatch(new RegExp(`C.${notebook.id} .*left alone: it never registered`));
    expect(report).toMatch(new RegExp(`C.${ids[4]} .*left alone: vast-manager killed it, but it still bills`));
    expect(report).toMatch(/C.999999 .*left alone: this Vast account does not have it/);
    for (const { uuid, runner_id, state, vast_id } of rows) {
      const instance = await fleet.api.instance(uuid);
      expect(instance).toMatchObject({ runner_id, state, vast_id, min_rate: 50, outdated: true });
      expect(fleet.rentalOf(instance).label).toBe(`drover:${fleet.ctx.fleet}:${fleet.ctx.installation}:${uuid}`);
      await eventually(async () =>
        expect((await workflowOf(fleet, instance.workflow_id).describe()).status.name).toBe('RUNNING'),
      );
      expect(instance.cost_usd).toBeGreaterThan(0);
    }
    expect(Date.parse((await fleet.api.instance(fetching.uuid)).deadline_at)).toBeGreaterThan(Date.now() + hourMs);
    const machines = vastManagerClient(fleet);
    expect(await machines.badHosts()).toEqual([
      { machine_id: '4242', reason: 'slow disk', added_at: '2026-03-01T10:00:00.000Z' },
    ]);
    expect(await machines.hostPerf()).toMatchObject([{ machine_id: 77, bench_rate: 95 }]);
    const { vast_id: _id, ...asSaved } = first;
    expect(await machines.status()).toContainEqual(asSaved);

    expect(await machines.pushLog(first.uuid, 'cuzk', 'proving\n')).toBe(204);
    await machines.paramDone(fetching.uuid);
    await machines.benchDone(fetching.uuid, 90);
    await machines.running(fetching.uuid);
    const late = await machines.register(`C.${ids[3]}`);
    expect(late.runner_id).toBeGreaterThan(41);

    const before = await fleet.api.instances();
    expect(await drover('import', file)).toContain('Adopted 0 machines');
    expect((await fleet.api.instances()).map(({ state }) => state)).toEqual(before.map(({ state }) => state));
    await drover('config', 'set', 'autonomy=auto', 'target_proofs_hr=400', 'max_dph=2.5');
    const own = await eventually(async () => {
      const instance = (await fleet.api.instances()).find(
        ({ launched_by, vast_id }) => launched_by === 'agent' && vast_id,
      );
      expect(instance).toBeDefined();
      return instance;
    });
    expect(own.runner_id).toBeGreaterThan(late.runner_id);
    await expect(machines.register(own.label)).rejects.toThrow(/^401/);
    await fleet.monitorPasses();
    expect(fleet.market.live()).toHaveLength(ids.length + 1);
    expect(notebook).toMatchObject({ label: null, destroyedAtMs: null });

    await drover('kill', second.label);
    await fleet.until(second, 'destroyed');
  });

  it('recovers from a relabelling that failed, and refuses what would do harm', async () => {
    const settings = { target_proofs_hr: 90, monitor_interval: '1h', agent_debounce: '100ms' };
    const fleet = await fleetForTest({ market: { machines: 'manual' }, settings });
    const own = await fleet.launch(1);
    const row = rowFor(await rent(fleet, 2), own.runner_id, 'running');
    const file = await saved([row]);
    expect((await runCommand(fleet.url, 'import', file)).stderr).toContain(`${own.label} has its runner id`);
    await fleet.api.kill(own.uuid);
    await fleet.until(own, 'destroyed');

    const contents = readFileSync(file, 'utf8');
    expect((await runCommand(fleet.url, 'import', '--save', file, fleet.url)).stderr).toContain('is drover');
    expect(readFileSync(file, 'utf8')).toBe(contents);
    writeFileSync(file, Buffer.from(`\ufeff${contents.replaceAll('\n', '\r\n')}`, 'utf16le'));

    const listing = fleet.market.inject('list-502', { times: Infinity });
    expect(await runCommand(fleet.url, 'import', file)).toMatchObject({ failed: true });
    listing.clear();
    fleet.market.inject('list-empty', { times: 1 });
    const labelling = fleet.market.inject('manage-502', { times: Infinity });
    expect((await runCommand(fleet.url, 'import', file)).stderr).toMatch(/adopted, but Vast did not relabel 1 machine/);
    labelling.clear();
    await fleet.api.setConfig({ autonomy: 'approve' });
    await outputOf(fleet.url, 'import', file);
    expect(fleet.rentalOf(row).id).toBe(row.vast_id);
    expect(await fleet.api.config()).toMatchObject({ autonomy: 'observe' });
    expect(await fleet.api.instances({ live: true })).toHaveLength(1);
  });
});

describe('drover adopt', () => {
  it('takes over the machines of a lost database, with their uuids and tokens', async () => {
    const lost = await fleetForTest({ market: { machines: 'manual' } });
    const instances = [await lost.walk(await lost.launch()), await lost.walk(await lost.launch())];
    const other = lost.market.addForeign({ label: `drover:other:0badcafe:${randomUUID()}` });
    await eventually(() =>
      expect(lost.market.live().map(({ status }) => status.actual)).toEqual(['running', 'running']),
    );
    await lost.stop();
    const database = await freshDatabase();
    const fleet = new TestFleet(lost.market, null, { ...lost.env, DATABASE_URL: database.url }, database.drop);
    fleet.explainFailure();
    onTestFinished(async () => {
      await fleet.stop();
      await database.drop();
    });
    await fleet.start({ settings: { ...testSettings, autonomy: 'auto' } });
    await fleet.alert(/drover adopt/);
    expect(await fleet.report(instances[0], '/heartbeat')).toMatchObject({ status: 401 });

    await outputOf(fleet.url, ...fixIn((await runCommand(fleet.url, 'adopt')).stderr));
    expect(await outputOf(fleet.url, 'adopt')).toContain('Adopted 2 machines');
    for (const instance of instances) {
      expect(await fleet.report(instance, '/heartbeat')).toMatchObject({ status: 200, body: { state: 'running' } });
      await expect(vastManagerClient(fleet).running(instance.uuid)).rejects.toThrow(/^401/);
      expect(fleet.rentalOf(instance).label).toContain(fleet.ctx.installation);
      expect((await fleet.api.instance(instance.uuid)).runner_id).toBeGreaterThan(1000);
    }
    await eventually(async () => expect(await fleet.api.alerts({ open: true })).toEqual([]));
    expect(await outputOf(fleet.url, 'adopt')).toContain('Adopted 0 machines');
    expect(other.label).toMatch(/^drover:other:/);
    await fleet.api.kill(instances[0].uuid);
    await fleet.until(instances[0], 'destroyed');
  });
});
