import { describe, expect, it, onTestFinished } from 'vitest';
import { showDemand } from '../../../operations/demand/outside.js';
import { pollDemand } from '../../../operations/demand/poll.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { overview } from '../../../operations/views/overview.js';
import { CurioCluster } from '../../support/curio.js';
import { operationsForTest } from '../../support/operations.js';
import { freshDatabase, hasRealPostgres } from '../../support/servers.js';
import { queueForTest } from './queue.js';
import { runAgent } from './steps.js';

const settings = { scaling: 'demand', target_proofs_hr: 1000 } as const;
const steady = { pending: 0, running: 5, arrivals: new Array(36).fill(25) };
const goalOf = async (ops) => (await overview(ops.ctx)).goal_proofs_hr;
const outsideOf = async (ops) => (await showDemand(ops.ctx)).outside_proofs_hr;

describe('a fall in demand', () => {
  async function busyFleet(more = {}) {
    const { ops, queue } = await queueForTest({ settings: { ...settings, ...more } });
    queue.document = { pending: 170, running: 3 };
    const machines = await queue.fleet(3, { completed: 2 });
    await queue.play(16, 4);
    queue.document = { pending: 0, running: 0, machines: [] };
    return { ops, queue, machines };
  }

  it('stops nothing until it has lasted scale_down_delay', async () => {
    const { ops, queue, machines } = await busyFleet();
    await queue.play(10);
    expect([await runAgent(ops), await goalOf(ops)]).toEqual([[], 346]);
    await queue.play(1);
    await runAgent(ops);
    expect(await ops.states(machines)).toEqual(['draining', 'draining', 'draining']);
  });

  it('must last a few readings even with no delay, and an outage of the source does not count', async () => {
    const { ops, queue } = await busyFleet({ scale_down_delay: 0 });
    const empty = queue.document;
    queue.document = null;
    await queue.play(16, 8);
    queue.document = empty;
    await queue.play(3);
    expect(await runAgent(ops)).toEqual([]);
    await queue.play(1);
    expect(await runAgent(ops)).toHaveLength(3);
  });
});

describe("workers behind DEMAND_URL that are not the fleet's", () => {
  it('leave nothing to rent from the first reading on, count while idle, and are missed when they go', async () => {
    const { ops, queue } = await queueForTest({ settings });
    queue.document = steady;
    for (const name of ['own-1', 'own-2']) queue.set(name, { completed: 2.5 });
    for (let minute = 0; minute < 8; minute++) {
      await queue.play(1);
      expect(await runAgent(ops)).toEqual([]);
    }
    for (const name of ['own-1', 'own-2']) queue.set(name, {});
    await queue.play(68, 4);
    expect(await outsideOf(ops)).toBeCloseTo(300, -1.5);

    queue.set('own-2', null);
    await queue.play(2);
    expect(await outsideOf(ops)).toBeCloseTo(300, -1.5);
    await queue.play(1);
    expect(await outsideOf(ops)).toBeCloseTo(150, -1.5);
    expect(await runAgent(ops)).not.toEqual([]);
  });

  it('stop counting when they are listed but complete nothing while work waits', async () => {
    const { ops, queue } = await queueForTest({ settings });
    queue.document = steady;
    queue.set('own', { completed: 5 });
    await queue.play(7);
    expect((await showDemand(ops.ctx)).outside_workers).toEqual([{ name: 'own', proofs_hr: 300 }]);
    queue.set('own', {});
    queue.document = { ...steady, pending: 4 };
    await queue.play(6);
    expect(await outsideOf(ops)).toBe(0);
  });

  it("do not include the fleet's machines, live or ended", async () => {
    const { ops, queue } = await queueForTest({ settings });
    queue.document = steady;
    const [ended] = await queue.fleet(2, { completed: 3 });
    await queue.play(7);
    await killForOperator(ops.ctx, { instance: ended.uuid });
    await ops.destroy(ended);
    await queue.play(64, 4);
    expect(await outsideOf(ops)).toBe(0);
  });

  it('are as the document says, unless the setting says otherwise', async () => {
    const { ops, queue } = await queueForTest({ settings });
    queue.document = { ...steady, outside_proofs_hr: 200 };
    await queue.play(1);
    expect([await outsideOf(ops), await goalOf(ops)]).toEqual([200, 100]);
    await ops.set({ outside_proofs_hr: 0 });
    expect(await goalOf(ops)).toBe(414);
  });
});

describe.skipIf(!hasRealPostgres)("a Curio cluster's own provers (needs a Postgres server)", () => {
  async function cluster() {
    const database = await freshDatabase('postgres');
    onTestFinished(() => database.drop());
    const curio = await new CurioCluster(database.url).create();
    const ops = await operationsForTest({ settings, env: { CURIO_DB_URL: database.url } });
    /** `perHour` proofs of `seconds` each, in the three hours that ended `hoursAgo`. */
    const worked = (address: string, perHour: number, seconds: number, hoursAgo = 0) =>
      curio.run(`
        INSERT INTO harmony_task_history (task_id, name, posted, work_start, work_end, result, completed_by_host_and_port)
        SELECT n, 'PoRep', ended - interval '${seconds} s', ended - interval '${seconds} s', ended, true, '${address}'
          FROM generate_series(0, ${3 * perHour - 1}) n,
               LATERAL (SELECT now() - interval '${hoursAgo} hours' - n * interval '1 hour' / ${perHour} AS ended) times`);
    const read = async () => {
      await ops.advance(60);
      await pollDemand(ops.ctx);
      return outsideOf(ops);
    };
    return { curio, ops, worked, read };
  }

  it('take 300 tasks an hour, so nothing is rented until one of them dies or is cordoned', async () => {
    const { curio, ops, worked, read } = await cluster();
    for (const id of [1, 2, 3]) {
      await curio.addNode(id, `own:${id}`, `own-${id}`);
      // Three at a time, as cuzk works.
      await worked(`own:${id}`, 100, 108);
    }
    expect(await read()).toBeCloseTo(300, -1);
    expect(await runAgent(ops)).toEqual([]);
    await curio.run(`UPDATE harmony_machines SET last_contact = now() - interval '6 minutes' WHERE id = 1`);
    await curio.run('UPDATE harmony_machines SET unschedulable = true WHERE id = 2');
    expect(await read()).toBeCloseTo(100, -1);
    expect((await runAgent(ops)).length).toBeGreaterThan(0);
  });

  it("count by their rate while busy, also after days of idleness, but not the fleet's nor those that take no proofs", async () => {
    const { curio, ops, worked, read } = await cluster();
    const rented = await ops.run(1);
    await curio.addNode(1, 'idle:1', 'idle');
    await curio.addNode(2, 'rented:1', rented.label);
    await curio.addNode(3, 'sealer:1', 'sealer', 'SDR');
    await worked('idle:1', 10, 40, 72);
    for (const address of ['rented:1', 'sealer:1']) await worked(address, 60, 60);
    expect([await read(), await read()]).toEqual([90, 90]);
  });
});
