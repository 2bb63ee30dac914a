import { describe, expect, it, onTestFinished } from 'vitest';
import { currentDemand } from '../../../operations/demand/current.js';
import { setMatch } from '../../../operations/demand/provers.js';
import { checkHealth } from '../../../operations/health/check.js';
import { recordHeartbeat } from '../../../operations/health/heartbeat.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { switchForOperator } from '../../../operations/instance/parking.js';
import { switchPower } from '../../../operations/instance/power.js';
import { Monitor } from '../../../operations/monitor/passes.js';
import { readTimeline, showInstance } from '../../../operations/views/instances.js';
import { CurioCluster } from '../../support/curio.js';
import { operationsForTest } from '../../support/operations.js';
import { freshDatabase, hasRealPostgres } from '../../support/servers.js';
import { serveOperations } from '../../support/without-worker.js';

async function fleetForCurio() {
  const database = await freshDatabase('postgres');
  onTestFinished(database.drop);
  const curio = await new CurioCluster(database.url).create();
  const ops = await operationsForTest({
    settings: { demand_interval: 1, cordon_settle: 0, slow_window: 2 },
    env: { CURIO_DB_URL: database.url },
  });
  const { ctx } = ops;
  let nodes = 0;
  return {
    ops,
    ctx,
    curio,
    /** Its benchmark is so high that `slow_window` decides how long it is judged over. */
    async node(name?: string) {
      const id = ++nodes;
      const row = await ops.run(id, 100_000);
      await curio.addNode(id, `127.0.0.1:${id}`, name ?? row.label);
      return { ...row, id, address: `127.0.0.1:${id}` };
    },
    /** The monitor's passes over the queue, a second apart. */
    async passes(count: number) {
      for (let n = 0; n < count; n++) {
        await ops.advance(1);
        await new Monitor(ctx).run('watchWork');
      }
    },
    drain: ({ label }) => killForOperator(ctx, { instance: label, drain: true }),
    show: ({ uuid }) => showInstance(ctx, uuid),
    alerts: async () => (await ops.alerts()).map(({ message }) => message).join('\n'),
  };
}

describe.skipIf(!hasRealPostgres)('a fleet that works for Curio (needs a Postgres server)', () => {
  it('cordons a stopped machine, and ends it only when its proofs are done and counted', async () => {
    const { ops, ctx, curio, node, passes, drain, show } = await fleetForCurio();
    const [leaving, staying] = [await node(), await node()];
    await curio.addTasks(1, 'PSProve', leaving.id);
    await curio.addTasks(1, 'bg:PShareRequest', leaving.id);
    await drain(leaving);
    await passes(2);
    expect(await curio.cordoned()).toEqual([leaving.address]);
    expect(await recordHeartbeat(ctx, await ops.read(leaving), {})).toMatchObject({ state: 'draining', drain: 'wait' });

    await curio.addAttempts({ name: 'PSProve', by: leaving.address });
    await curio.run(`DELETE FROM harmony_task WHERE name = 'PSProve'`);
    await passes(1);
    const kill_reason = expect.stringContaining('drained in');
    expect(await show(leaving)).toMatchObject({ state: 'killed', kill_reason, proofs_done: 1 });
    expect(await show(staying)).toMatchObject({ state: 'running', proofs_done: 0 });
  });

  it("lifts its own cordon from a machine that is back from parking, but not the operator's, and keeps both matched", async () => {
    const { ops, ctx, curio, node, passes, show } = await fleetForCurio();
    await ops.set({ max_parked: 2 });
    const nodes = [await node(), await node()];
    await curio.run(`UPDATE harmony_machines SET unschedulable = true WHERE id = ${nodes[1].id}`);
    for (const { uuid } of nodes) await switchForOperator(ctx, 'park', uuid);
    await passes(3);
    for (const { uuid } of nodes) await switchPower(ctx, uuid);
    await passes(2);
    expect([await ops.states(nodes), (await curio.cordoned()).length]).toEqual([['parked', 'parked'], 2]);

    for (const each of nodes) {
      await switchPower(ctx, (await switchForOperator(ctx, 'unpark', each.uuid)).uuid);
      await ops.report(each, { step: 'running' });
    }
    await curio.addAttempts({ name: 'PSProve', by: nodes[0].address });
    await passes(2);
    expect(await curio.cordoned()).toEqual([nodes[1].address]);
    expect(await show(nodes[0])).toMatchObject({ state: 'running', proofs_done: 1 });
  });

  it('gives an idle node time to notice its cordon', async () => {
    const { ops, ctx, node, passes, drain } = await fleetForCurio();
    await ops.set({ cordon_settle: '1m' });
    const idle = await node();
    await drain(idle);
    await passes(2);
    expect((await readTimeline(ctx, idle.uuid)).at(-1)?.reason).toContain('cordoned');
    expect(await ops.states([idle])).toEqual(['draining']);
    await ops.advance(60);
    await passes(1);
    expect(await ops.states([idle])).toEqual(['killed']);
  });

  it('says so when a machine cannot be matched, and drains it once the operator has matched it', async () => {
    const { ops, ctx, curio, node, passes, drain, alerts } = await fleetForCurio();
    const [stranger, other] = [await node('some-name'), await node()];
    await drain(stranger);
    await passes(2);
    expect(await alerts()).toMatch(new RegExp(`no node is named ${stranger.label}.*drover match ${stranger.label}`));
    expect(await curio.cordoned()).toEqual([]);
    await expect(setMatch(ctx, stranger.label, 'some-nam')).rejects.toThrow('Did you mean');
    await expect(setMatch(ctx, stranger.label, other.address)).rejects.toThrow(`already matched to ${other.label}`);

    const { api } = await serveOperations(ops);
    expect(await api.match(stranger.label, 'some-name')).toMatchObject({ prover: stranger.address });
    await passes(2);
    expect(await ops.states([stranger])).toEqual(['killed']);
    expect(await curio.cordoned()).toEqual([stranger.address]);
  });

  it('keeps the last demand, marked stale, and ends no drain early while Curio cannot be read', async () => {
    const { ops, ctx, curio, node, passes, drain, alerts } = await fleetForCurio();
    const busy = await node();
    await curio.addTasks(3, 'PoRep', busy.id);
    await passes(1);
    await curio.run('ALTER TABLE harmony_task RENAME TO elsewhere');
    await drain(busy);
    await passes(2);
    expect(await alerts()).toMatch(/"harmony_task" does not exist.*The goal holds.*\nCannot cordon/);
    expect(await currentDemand(ctx)).toMatchObject({ source: 'curio', stale: true, running: 3 });
    expect(await ops.states([busy])).toEqual(['draining']);

    await curio.run('ALTER TABLE elsewhere RENAME TO harmony_task');
    await passes(1);
    expect(await alerts()).toBe('');
  });

  it('kills a machine that completes nothing while work waits, but not one that is idle or one that works', async () => {
    const { ctx, curio, node, passes, show } = await fleetForCurio();
    const [stalled, working] = [await node(), await node()];
    await passes(5);
    expect(await checkHealth(ctx, stalled.label)).toMatchObject({ state: 'running', findings: [] });

    await curio.addTasks(5, 'PoRep');
    for (let second = 0; second < 5; second++) {
      await curio.addAttempts({ by: working.address, count: 25 });
      await passes(1);
    }
    const kill_reason = expect.stringMatching(/^0 proofs\/h/);
    expect(await show(stalled)).toMatchObject({ state: 'killed', kill_cause: 'unhealthy', kill_reason });
    expect(await show(working)).toMatchObject({ state: 'running', observed_rate: 25 * 3600 });
  });

  it('blames no machine, and withholds their rates, when all stop completing proofs', async () => {
    const { curio, node, passes, show, alerts } = await fleetForCurio();
    const all = [await node(), await node(), await node()];
    await curio.addTasks(5, 'PoRep');
    await passes(6);
    expect(await alerts()).toMatch(/3 of 3 machines are failing at once/);
    for (const each of all) expect(await show(each)).toMatchObject({ state: 'running', observed_rate: null });
  });
});
