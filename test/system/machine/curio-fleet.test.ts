import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import type { InstanceView } from '../../../domain/views/replies.js';
import { advanceDrains } from '../../../operations/demand/drains.js';
import { killUnhealthy } from '../../../operations/health/kill-unhealthy.js';
import { CurioCluster } from '../../support/curio.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { execute, freshDatabase, hasRealPostgres, type TestDatabase } from '../../support/servers.js';

describe.skipIf(!hasRealPostgres)('a fleet that works for Curio (needs a Postgres server)', () => {
  let database: TestDatabase;
  let curio: CurioCluster;
  let fleet: TestFleet;
  let nodes = 0;

  beforeAll(async () => {
    database = await freshDatabase('postgres');
    curio = await new CurioCluster(database.url).create();
    fleet = await startFleet({
      market: { machines: 'manual' },
      settings: { demand_interval: '100ms', monitor_interval: '200ms', cordon_settle: 0, slow_window: 2 },
      env: { CURIO_DB_URL: database.url },
    });
    await execute(fleet.env.DATABASE_URL ?? '', `update presence set up_since = now() - interval '1 day'`);
  });
  beforeEach(() => fleet.explainFailure());
  afterEach(async () => {
    for (const instance of await fleet.api.instances({ live: true })) await fleet.api.kill(instance.uuid);
    await curio.run('DELETE FROM harmony_task; DELETE FROM harmony_machines');
  });
  afterAll(async () => {
    await fleet.close();
    await database.drop();
  });

  type Node = InstanceView & { id: number; address: string };

  /** Its benchmark is so high that `slow_window` decides how long it is judged over. */
  async function node(name?: string): Promise<Node> {
    const instance = await fleet.walk(await fleet.launch(), 'running', 100_000);
    const id = ++nodes;
    await curio.addNode(id, `127.0.0.1:${id}`, name ?? instance.label);
    return { ...instance, id, address: `127.0.0.1:${id}` };
  }

  async function readings(count: number): Promise<void> {
    for (let n = 0; n < count; n++) {
      const asked = new Date().toISOString();
      await eventually(async () => expect(((await fleet.api.demand()).read_at ?? '') > asked).toBe(true));
    }
  }

  it('cordons a stopped machine, and destroys it only when its proofs are done and counted', async () => {
    const [leaving, staying] = [await node(), await node()];
    await curio.addTasks(1, 'PSProve', leaving.id);
    await curio.addTasks(1, 'bg:PShareRequest', leaving.id);
    await fleet.api.kill(leaving.label, { drain: true });
    await eventually(async () => expect(await curio.cordoned()).toEqual([leaving.address]));
    await advanceDrains(fleet.ctx);
    expect((await fleet.report(leaving, '/heartbeat')).body).toMatchObject({ state: 'draining', drain: 'wait' });

    await curio.addAttempts({ name: 'PSProve', by: leaving.address });
    await curio.run(`DELETE FROM harmony_task WHERE name = 'PSProve'`);
    expect(await fleet.until(leaving, 'destroyed')).toMatchObject({
      kill_reason: expect.stringContaining('drained in'),
    });
    await eventually(async () => expect((await fleet.api.instance(leaving.uuid)).proofs_done).toBe(1));
    expect(await fleet.api.instance(staying.uuid)).toMatchObject({ state: 'running', proofs_done: 0 });
  });

  it('gives an idle node time to notice its cordon', async () => {
    await fleet.api.setConfig({ cordon_settle: '5m' });
    const idle = await node();
    await fleet.api.kill(idle.label, { drain: true });
    await eventually(async () => expect((await fleet.api.timeline(idle.uuid)).at(-1)?.reason).toContain('cordoned'));
    await advanceDrains(fleet.ctx);
    expect((await fleet.api.instance(idle.uuid)).state).toBe('draining');
    await fleet.api.setConfig({ cordon_settle: 0 });
    await fleet.until(idle, 'killed');
  });

  it('says so when a machine cannot be matched, and drains it once the operator has matched it', async () => {
    const [stranger, other] = [await node('some-name'), await node()];
    await fleet.api.kill(stranger.label, { drain: true });
    await fleet.alert(new RegExp(`no node is named ${stranger.label}.*drover match ${stranger.label}`));
    await readings(1);
    expect(await curio.cordoned()).toEqual([]);
    await expect(fleet.api.match(stranger.label, 'some-nam')).rejects.toThrow('Did you mean');
    await expect(fleet.api.match(stranger.label, other.address)).rejects.toThrow(`already matched to ${other.label}`);

    expect(await fleet.api.match(stranger.label, 'some-name')).toMatchObject({ prover: stranger.address });
    await fleet.until(stranger, 'killed');
    expect(await curio.cordoned()).toEqual([stranger.address]);
  });

  it('keeps the last demand, marked stale, and ends no drain early while Curio cannot be read', async () => {
    const busy = await node();
    await curio.addTasks(3, 'PoRep', busy.id);
    await readings(1);
    await curio.run('ALTER TABLE harmony_task RENAME TO elsewhere');
    await fleet.api.kill(busy.label, { drain: true });
    const alert = await fleet.alert(/"harmony_task" does not exist.*The goal holds/);
    await fleet.alert(/Cannot cordon/);
    expect(await fleet.api.demand()).toMatchObject({ source: 'curio', stale: true, running: 3 });
    expect((await fleet.api.instance(busy.uuid)).state).toBe('draining');

    await curio.run('ALTER TABLE elsewhere RENAME TO harmony_task');
    await readings(2);
    expect((await fleet.api.alerts({ open: true })).map(({ id }) => id)).not.toContain(alert.id);
  });

  it('kills a machine that completes nothing while work waits, but not one that is idle or one that works', async () => {
    const [stalled, working] = [await node(), await node()];
    await readings(10);
    await killUnhealthy(fleet.ctx);
    expect(await fleet.api.health(stalled.label)).toMatchObject({ state: 'running', findings: [] });

    await curio.addTasks(5, 'PoRep');
    const ended = await eventually(async () => {
      await curio.addAttempts({ by: working.address, count: 50 });
      const instance = await fleet.api.instance(stalled.uuid);
      expect(instance.state).toBe('killed');
      return instance;
    });
    expect(ended).toMatchObject({ kill_cause: 'unhealthy', kill_reason: expect.stringMatching(/^0 proofs\/h/) });
    expect((await fleet.api.instance(working.uuid)).observed_rate).toBeGreaterThan(30_000);
  });

  it('blames no machine, and withholds their rates, when all stop completing proofs', async () => {
    const all = [await node(), await node(), await node()];
    await curio.addTasks(5, 'PoRep');
    await fleet.alert(/3 of 3 machines are failing at once/);
    await killUnhealthy(fleet.ctx);
    for (const { uuid } of all) {
      expect(await fleet.api.instance(uuid)).toMatchObject({ state: 'running', observed_rate: null });
    }
  });
});
