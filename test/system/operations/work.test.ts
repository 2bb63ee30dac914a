import { describe, expect, it } from 'vitest';
import { fact } from '../../../adapters/postgres/facts.js';
import { resume } from '../../../operations/budget/pauses.js';
import { checkHealth } from '../../../operations/health/check.js';
import { warnOfShortfall } from '../../../operations/health/shortfall.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hold } from '../../../operations/instance/holds.js';
import { spendReport } from '../../../operations/spend/report.js';
import { showInstance } from '../../../operations/views/instances.js';
import { metricsText } from '../../../operations/views/metrics.js';
import { overview } from '../../../operations/views/overview.js';
import { queueForTest } from './queue.js';
import { alertTexts, endedAlerts, matching, runAgent, shunnedHosts } from './steps.js';

const working = { completed: 2 };
const failing = { failed: 60 };
const busy = { pending: 50, running: 3 };
const verdictOf = async (ops, { uuid }) => (await checkHealth(ops.ctx, uuid)).verdict;

describe.each([
  ['the queue', { countsTasks: true, hasSource: true }],
  ['the machines, beside a queue that counts none', { countsTasks: false, hasSource: true }],
  ['the machines, with no source of demand', { countsTasks: false, hasSource: false }],
])('tasks counted by %s', (_name, { countsTasks, hasSource }) => {
  it('show a machine that keeps the queue empty by failing, which is then killed', async () => {
    const { ops, queue } = await queueForTest({ hasSource });
    queue.countsTasks = countsTasks;
    const [bad, ...good] = await queue.fleet(3, working);
    queue.set(bad, failing);
    await queue.play(2);
    expect([await verdictOf(ops, bad), await verdictOf(ops, good[0])]).toEqual(['suspect', 'healthy']);
    expect(await overview(ops.ctx)).toMatchObject({
      suspects: [{ label: bad.label, why: matching(/100% of its latest tasks failed/) }],
      work: { completed: 8, failed: 120, waiting: hasSource ? 0 : null },
    });
    expect(await metricsText(ops.ctx)).toMatch(new RegExp(`machine_tasks_failed{machine="${bad.label}".*} 120`));
    expect([(await showInstance(ops.ctx, bad.uuid)).usd_per_proof, (await overview(ops.ctx)).usd_per_proof]).toEqual([
      null,
      1.5 / 240,
    ]);
    await queue.play(10);
    expect(await ops.read(bad)).toMatchObject({
      kill_cause: 'unhealthy',
      kill_reason: matching(/0 completed and 720/),
    });
    expect([await ops.states(good), await shunnedHosts(ops)]).toEqual([['running', 'running'], [1]]);
    expect((await spendReport(ops.ctx, {})).total).toMatchObject({ proofs: 48, usd_per_proof: expect.any(Number) });
  });

  it("make up the last hour's work, in which idle time counts too", async () => {
    const { ops, queue } = await queueForTest({ hasSource });
    queue.countsTasks = countsTasks;
    const [machine] = await queue.fleet(1, working);
    await queue.play(6);
    const rate = async () => {
      const { completed, seconds } = (await overview(ops.ctx)).work.recent;
      return (completed * 3600) / seconds;
    };
    expect(await rate()).toBe(120);
    queue.set(machine, { completed: 0 });
    await queue.play(6);
    expect(await rate()).toBeCloseTo(60, -1.3);
  });
});

describe('a fleet whose machines all fail alike', () => {
  it.each([2, 3])('blames the work, launches nothing, and says how it ended (%i machines)', async (count) => {
    const { ops, queue } = await queueForTest({ settings: { target_proofs_hr: 1000, fleet_fault_grace: '5m' } });
    const machines = await queue.fleet(count, failing);
    await queue.play(12);
    expect(await alertTexts(ops)).toEqual([matching(/machines are failing at once.*the work's or the image's/)]);
    expect(await runAgent(ops)).toEqual([]);
    await expect(ops.launch(9)).rejects.toThrow(/paused.*failing at once/);

    await queue.play(6);
    expect([await ops.states(machines), await endedAlerts(ops)]).toEqual([machines.map(() => 'killed'), []]);
    for (const each of machines) await ops.destroy(each);
    await queue.play(1);
    const outcome = `destroyed ${count} machines; capacity is 0`;
    expect(await endedAlerts(ops)).toEqual([{ key: 'health:fleet', ending: 'ended', outcome }]);
    expect([await shunnedHosts(ops), (await overview(ops.ctx)).pauses]).toEqual([[], []]);
  });

  async function inFault() {
    const { ops, queue } = await queueForTest({ settings: { heartbeat_timeout: '2m' } });
    const machines = await queue.fleet(2, failing);
    await queue.play(4);
    return { ops, queue, machines };
  }

  it('is not resolved by putting its machines on hold', async () => {
    const { ops, queue, machines } = await inFault();
    for (const { uuid } of machines) await hold(ops.ctx, uuid, 3600);
    await queue.play(1);
    expect(await endedAlerts(ops)).toMatchObject([
      { ending: 'ended', outcome: '2 machines put on hold; capacity is 0' },
    ]);
  });

  it('says so when the operator has resumed launches', async () => {
    const { ops, queue } = await inFault();
    await resume(ops.ctx);
    await queue.play(1);
    expect(await alertTexts(ops)).toEqual([matching(/Launches have been resumed.*drover logs C\./)]);
  });

  it('pauses launches for a fault that release 0.1.0 opened', async () => {
    const { ops, queue } = await queueForTest();
    const members = (await queue.fleet(2, failing)).map(({ uuid }) => uuid);
    const summary = "2 of 2 machines are failing at once, so the fault is probably not the hosts'.";
    await fact('fleet_fault').write(ops.ctx.db, { since: ops.ctx.clock.now(), ended_at: null, members, summary });
    await queue.play(1);
    await expect(ops.launch(9)).rejects.toThrow(/paused.*failing at once/);
  });

  it('is resolved only by working again, and is not killed for one batch of bad tasks', async () => {
    const { ops, queue } = await queueForTest({ settings: { fleet_fault_grace: '1m' } });
    const machines = await queue.fleet(3, working);
    for (const [pace, minutes] of [
      [working, 2],
      [failing, 1],
      [{}, 15],
    ] as const) {
      for (const each of machines) queue.set(each, pace);
      await queue.play(minutes);
    }
    expect([await ops.states(machines), await ops.alerts()]).toMatchObject([
      machines.map(() => 'running'),
      [{ key: 'health:fleet' }],
    ]);
    for (const each of machines) queue.set(each, { completed: 20 });
    await queue.play(1);
    expect(await endedAlerts(ops)).toMatchObject([{ key: 'health:fleet', ending: 'resolved' }]);
  });
});

describe('a silent machine', () => {
  it('is kept with an alert while the queue counts its proofs, and killed when they end', async () => {
    const { ops, queue } = await queueForTest();
    const [machine] = await queue.fleet(1, working);
    await queue.play(1);
    queue.set(machine, { ...working, silent: true });
    await queue.play(25);
    expect([await verdictOf(ops, machine), await alertTexts(ops)]).toEqual([
      'suspect',
      [matching(/still counts proofs.*no heartbeat/)],
    ]);
    queue.set(machine, { silent: true });
    await queue.play(11);
    await ops.destroy(machine);
    await queue.play(1);
    expect(await endedAlerts(ops)).toMatchObject([{ ending: 'ended', outcome: 'destroyed 1 machine; capacity is 0' }]);
  });

  it('is kept through an outage of the queue that spoke for it', async () => {
    const { ops, queue } = await queueForTest({ settings: { heartbeat_timeout: '2m' } });
    const [machine] = await queue.fleet(1, working);
    await queue.play(1);
    queue.set(machine, { ...working, silent: true });
    await queue.play(3);
    queue.document = null;
    await queue.play(20, 10);
    queue.document = busy;
    await queue.play(1);
    expect(await ops.states([machine])).toEqual(['running']);
  });

  it('is not kept on its own word, nor is one that keeps crashing', async () => {
    const { ops, queue } = await queueForTest();
    queue.countsTasks = false;
    const machines = await queue.fleet(1, { ...working, crashes: 5 });
    await queue.play(12);
    expect(await ops.states(machines)).toEqual(['killed']);
  });
});

describe('a benchmark of 6,210 where its kind gives 62', () => {
  async function withLiar(countsTasks: boolean, completed: number) {
    const { ops, queue } = await queueForTest({ settings: { target_proofs_hr: 490, slow_window: '16m' } });
    Object.assign(queue, { countsTasks, document: busy });
    const honest = await queue.fleet(7, { completed: 62 / 60 }, 62);
    const liar = await ops.run(8, 6210);
    queue.set(liar, { completed });
    expect(await runAgent(ops)).toEqual([]);
    await queue.play(2);
    expect((await checkHealth(ops.ctx, liar.uuid)).findings).toEqual([matching(/implausible.*counts as 62/)]);
    await queue.play(18);
    return { ops, honest, liar: await showInstance(ops.ctx, liar.uuid) };
  }

  it('counts as 62, and is not killed as slow for doing that', async () => {
    const { liar } = await withLiar(true, 1);
    expect(liar).toMatchObject({ state: 'running', symptom: null, bench_rate: 6210, observed_rate: 60 });
  });

  it('is believed once the queue bears it out', async () => {
    const { ops, liar } = await withLiar(true, 104);
    expect(liar).toMatchObject({ observed_rate: 6240, trusted_rate: null });
    expect((await overview(ops.ctx)).running_proofs_hr).toBeGreaterThan(6000);
  });

  it("is not borne out by the machine's own counts", async () => {
    const { ops } = await withLiar(false, 104);
    expect((await overview(ops.ctx)).running_proofs_hr).toBeLessThan(520);
  });
});

describe("a machine's own counts", () => {
  it('give way to those of the queue, and no task counts twice', async () => {
    const { ops, queue } = await queueForTest();
    queue.countsTasks = false;
    const [machine] = await queue.fleet(1, working);
    await queue.play(3);
    queue.countsTasks = true;
    await queue.play(2);
    await ops.heartbeat([machine], { tasks: { completed: 5000, failed: 0 } });
    await queue.play(1);
    expect(await showInstance(ops.ctx, machine.uuid)).toMatchObject({ proofs_done: 12, proofs_failed: 0 });
  });

  it('show a worker that is stuck, when others that run the same tell of tasks', async () => {
    const { ops, queue } = await queueForTest({ settings: { slow_window: '8m' } });
    Object.assign(queue, { countsTasks: false, document: busy });
    const machines = await queue.fleet(3, working);
    queue.set(machines[0], {});
    await queue.play(10);
    expect(await ops.states(machines)).toEqual(['killed', 'running', 'running']);
  });

  it('do not speak against the others when one host alone sends any', async () => {
    const { ops, queue } = await queueForTest({ settings: { slow_window: '8m' } });
    Object.assign(queue, { countsTasks: false, document: busy });
    const [liar] = await queue.fleet(3, {});
    queue.set(liar, working);
    await queue.play(10, 2);
    expect(await overview(ops.ctx)).toMatchObject({ suspects: [], pauses: [], alerts: [], running_proofs_hr: 360 });
  });

  it('give the real rate of machines that have no benchmark', async () => {
    const { ops, queue } = await queueForTest({ settings: { slow_window: '4m' } });
    Object.assign(queue, { countsTasks: false, document: busy });
    await queue.fleet(2, { completed: 50 }, 300);
    await queue.play(6);
    expect((await overview(ops.ctx)).work.observed).toEqual({ machines: 2, proofs_hr: 6000, bench_proofs_hr: 600 });
  });

  it('count against no machine while no worker tells of any', async () => {
    const { ops, queue } = await queueForTest({ settings: { slow_window: '8m' } });
    Object.assign(queue, { countsTasks: false, document: busy });
    const [machine] = await queue.fleet(1, {});
    await queue.play(10);
    expect(await showInstance(ops.ctx, machine.uuid)).toMatchObject({ state: 'running', proofs_done: null });
  });
});

it('warns of a new machine that takes no task while the others keep the queue empty', async () => {
  const { ops, queue } = await queueForTest({ settings: { heartbeat_timeout: '8m', probation: 0 } });
  await queue.fleet(2, working);
  const idle = await ops.run(3, 120);
  queue.set(idle, {});
  await queue.play(16, 4);
  expect(await alertTexts(ops)).toEqual([matching(/No task has been counted for 1 new machine/)]);
  expect((await checkHealth(ops.ctx, idle.uuid)).findings).toEqual([matching(/about 21 were its share/)]);
  queue.set(idle, working);
  await queue.play(1);
  expect(await endedAlerts(ops)).toMatchObject([{ key: 'health:idle', ending: 'resolved' }]);
});

describe('a shortfall', () => {
  it('of capacity raises an alert after shortfall_patience, with its cause', async () => {
    const { ops, queue } = await queueForTest({
      settings: { target_proofs_hr: 400, shortfall_patience: '5m', max_dph: 1 },
    });
    await queue.fleet(2, working);
    await runAgent(ops);
    await queue.play(5);
    expect(await alertTexts(ops)).toEqual([]);
    await queue.play(1);
    expect(await alertTexts(ops)).toEqual([matching(/capacity is 240 .*goal of 400 for 5m.*max_dph/)]);
    await ops.set({ max_dph: 2 });
    await ops.run(3);
    await queue.play(1);
    expect(await endedAlerts(ops)).toMatchObject([{ key: 'shortfall', ending: 'resolved' }]);
  });

  it('of work done raises one too, which neither one empty reading nor a lower target resolves', async () => {
    const { ops, queue } = await queueForTest({ settings: { target_proofs_hr: 360, shortfall_patience: '5m' } });
    queue.document = busy;
    await queue.fleet(3, { completed: 1 });
    await queue.play(7);
    queue.document = { pending: 0, running: 0 };
    await queue.play(1);
    expect(await alertTexts(ops)).toEqual([
      matching(/completed 180 proofs\/h over 5m with work waiting.*capacity is 360.*No machine is suspect/),
    ]);
    await ops.set({ target_proofs_hr: 200 });
    await queue.play(1);
    expect(await endedAlerts(ops)).toMatchObject([{ ending: 'ended', outcome: matching(/target was lowered to 200/) }]);
  });

  it('of work done is not resolved by new machines until they do the work', async () => {
    const { ops, queue } = await queueForTest({ settings: { target_proofs_hr: 120, shortfall_patience: '4m' } });
    queue.document = busy;
    const [old] = await queue.fleet(1, {});
    await queue.play(6, 2);
    await killForOperator(ops.ctx, { instance: old.uuid });
    await queue.play(2);
    const next = await ops.run(2, 120);
    await warnOfShortfall(ops.ctx);
    expect([await endedAlerts(ops), await alertTexts(ops)]).toEqual([[], [matching(/until work bears that out/)]]);
    queue.set(next, working);
    await queue.play(2);
    expect(await endedAlerts(ops)).toMatchObject([{ key: 'shortfall', ending: 'resolved' }]);
  });

  it("is not hidden by one machine's absurd count", async () => {
    const settings = { target_proofs_hr: 480, shortfall_patience: '4m', bench_command: 'bench' };
    const { ops, queue } = await queueForTest({ settings });
    Object.assign(queue, { countsTasks: false, document: busy });
    const [liar] = await queue.fleet(4, { completed: 0.5 });
    queue.set(liar, { completed: 1e7 });
    await queue.play(8, 2);
    expect(await alertTexts(ops)).toEqual([matching(/has completed/)]);
  });

  it('is not raised, nor is a rate lowered, for tasks that only pass through a fast queue', async () => {
    const settings = { target_proofs_hr: 40_000, shortfall_patience: '4m', slow_window: '4m', slow_share: 0 };
    const { ops, queue } = await queueForTest({ settings });
    queue.document = { pending: 2, running: 1 };
    await queue.fleet(2, { completed: 80 }, 20_000);
    await queue.play(8, 2);
    expect(await overview(ops.ctx)).toMatchObject({ suspects: [], alerts: [], running_proofs_hr: 40_000 });
    queue.document = { pending: 500, running: 2 };
    await queue.play(6, 2);
    expect(await alertTexts(ops)).toEqual([matching(/capacity is 9600/)]);
  });

  it('is not raised for a fleet that has nothing to do', async () => {
    const { ops, queue } = await queueForTest({ settings: { target_proofs_hr: 360, shortfall_patience: '2m' } });
    await queue.fleet(3, {});
    await queue.play(5);
    expect(await alertTexts(ops)).toEqual([]);
  });
});
