import { describe, expect, it } from 'vitest';
import { pause, resume } from '../../../operations/budget/pauses.js';
import { checkHealth } from '../../../operations/health/check.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hold, release } from '../../../operations/instance/holds.js';
import { operationsForTest } from '../../support/operations.js';
import { alertTexts, matching, monitor, pauseKinds, shunnedHosts } from './steps.js';

const minutes = (count: number) => count * 60;
const all = (machines, state: string) => machines.map(() => state);
const verdictOf = async (ops, { uuid }) => (await checkHealth(ops.ctx, uuid)).verdict;

function show(ops, machines, status: string) {
  for (const each of machines) ops.market.setStatus(ops.rentalOf(each).id, status, { message: null });
}

/** Running machines that have each sent a heartbeat. */
async function beating(count: number, settings = {}) {
  const ops = await operationsForTest({ settings });
  const machines = await ops.runAll(...Array.from({ length: count }, (_, index) => index + 1));
  await monitor(ops, 20, machines);
  return { ops, machines };
}

describe('a machine', () => {
  it('is killed for silence, but only once it has sent a heartbeat', async () => {
    const { ops, machines } = await beating(1);
    const [silent, mute] = [machines[0], await ops.run(2)];
    await monitor(ops, minutes(6));
    expect(await verdictOf(ops, silent)).toBe('suspect');
    await monitor(ops, minutes(5));
    expect(await ops.read(silent)).toMatchObject({
      kill_cause: 'unhealthy',
      kill_reason: 'no heartbeat for 11m',
      blameless: false,
    });
    expect(await checkHealth(ops.ctx, mute.uuid)).toMatchObject({ verdict: 'unknown', state: 'running' });
  });

  it('is killed when its command keeps exiting, and forgiven when that stops', async () => {
    const { ops, machines } = await beating(2);
    const [crashing, recovered] = machines;
    await ops.heartbeat(machines, { crashes: 3 });
    expect((await checkHealth(ops.ctx, recovered.uuid)).findings).toEqual([matching(/kept exiting/)]);
    await ops.advance(minutes(11));
    await ops.heartbeat([crashing], { crashes: 30 });
    await monitor(ops, 0, [recovered]);
    expect((await ops.read(crashing)).kill_reason).toContain('kept exiting');
    expect(await verdictOf(ops, recovered)).toBe('healthy');
  });

  it('is killed when a GPU vanishes and stays away, but not for a tool that hangs, nor under hardware_check=warn', async () => {
    const { ops, machines } = await beating(2, { hardware_check: 'warn' });
    const [lost, back] = machines;
    const hung = { gpus: { exit: null, output: '' } };
    await ops.heartbeat(machines, { gpus: { exit: 255, output: 'Failed to initialize NVML: Unknown Error' } });
    await ops.heartbeat([back], { gpus: { exit: 0, output: '0, 97, 20480, 24564, 64, 412.40, RTX 4090' } });
    await ops.advance(minutes(11));
    await ops.heartbeat(machines, hung);
    await monitor(ops, 0);
    expect((await checkHealth(ops.ctx, lost.uuid)).findings).toContainEqual(matching(/0 of 1 GPUs found/));
    expect(await ops.states(machines)).toEqual(['running', 'running']);
    await ops.set({ hardware_check: 'enforce' });
    await monitor(ops, 0);
    expect((await ops.read(lost)).kill_reason).toMatch(/11m, 0 of 1 GPUs found.*Failed to initialize NVML/);
    expect(await verdictOf(ops, back)).toBe('healthy');
  });

  it('is spared by a pause and by a hold, until they end', async () => {
    const { ops, machines } = await beating(2);
    await hold(ops.ctx, machines[1].uuid, 3600);
    await pause(ops.ctx, {});
    await monitor(ops, minutes(11));
    expect(await ops.states(machines)).toEqual(['running', 'running']);
    await resume(ops.ctx);
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['killed', 'running']);
    await release(ops.ctx, machines[1].uuid);
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['killed', 'killed']);
  });

  it('gets time to report after drover was down', async () => {
    const { ops, machines } = await beating(1);
    await ops.advance(minutes(60), { away: true });
    await monitor(ops, minutes(4));
    expect(await ops.states(machines)).toEqual(['running']);
    await monitor(ops, minutes(1));
    expect(await ops.states(machines)).toEqual(['killed']);
  });
});

describe('most of a fleet going silent at once', () => {
  it('raises an alert and kills nothing, not even the last to come back', async () => {
    const { ops, machines } = await beating(3);
    await monitor(ops, minutes(2), machines.slice(1));
    await monitor(ops, minutes(9));
    expect(await alertTexts(ops)).toEqual([matching(/3 of 3 machines are failing at once/)]);
    await monitor(ops, minutes(20));
    await monitor(ops, 20, machines.slice(0, 2));
    await monitor(ops, minutes(1), machines.slice(0, 2));
    expect([await ops.states(machines), await alertTexts(ops)]).toEqual([all(machines, 'running'), []]);
  });

  it('still spares them when the fleet shrinks, and after the grace kills without blaming hosts', async () => {
    const { ops, machines } = await beating(3);
    const [gone, ...rest] = machines;
    await monitor(ops, minutes(11));
    await killForOperator(ops.ctx, { instance: gone.uuid });
    await monitor(ops, minutes(59));
    expect(await ops.states(rest)).toEqual(all(rest, 'running'));
    await monitor(ops, minutes(1));
    for (const each of rest) expect(await ops.read(each)).toMatchObject({ kill_cause: 'unhealthy', blameless: true });
    expect(await shunnedHosts(ops)).toEqual([]);
  });
});

describe('machines that the market shows as down while they send heartbeats', () => {
  it.each([4, 1])('are kept for as long as that lasts, with an alert (%i)', async (count) => {
    const { ops, machines } = await beating(count);
    show(ops, machines, 'offline');
    for (const seconds of [20, 20, minutes(6), minutes(180)]) await monitor(ops, seconds, machines);
    expect(await ops.states(machines)).toEqual(all(machines, 'running'));
    expect(await alertTexts(ops)).toEqual([matching(new RegExp(`Heartbeats still come from ${count} .*"offline"`))]);
    show(ops, machines, 'running');
    await monitor(ops, 20, machines);
    expect(await alertTexts(ops)).toEqual([]);
  });

  it('go one by one as their heartbeats end', async () => {
    const { ops, machines } = await beating(4);
    show(ops, machines, 'offline');
    await monitor(ops, 20, machines);
    await monitor(ops, minutes(6), machines.slice(1));
    expect(await ops.states(machines)).toEqual(['killed', 'running', 'running', 'running']);
  });

  it('are not killed because drover was away and heard nothing', async () => {
    const { ops, machines } = await beating(1);
    show(ops, machines, 'offline');
    await monitor(ops, 20, machines);
    await ops.advance(minutes(60), { away: true });
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['running']);
  });
});

describe('a machine that is shown as down, and is silent', () => {
  const registered = ['registered', 'params_done', 'bench_done', 'running'];

  it.each(['offline', 'exited', 'stopped'])('as %s gets offline_grace once it has registered', async (status) => {
    const ops = await operationsForTest();
    const others = await ops.runAll(11, 12, 13, 14, 15);
    const machines = [];
    for (const state of ['loading', ...registered])
      machines.push(await ops.walk(await ops.rent(machines.length + 1), state));
    show(ops, machines, status);
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['killed', ...registered]);
    await monitor(ops, minutes(5) - 1);
    expect([await ops.states(machines), await shunnedHosts(ops)]).toEqual([['killed', ...registered], [1]]);
    await monitor(ops, 1);
    for (const each of machines) {
      expect(await ops.read(each)).toMatchObject({
        kill_cause: 'unhealthy',
        kill_reason: `Vast shows it as "${status}"`,
      });
    }
    expect(await ops.states(others)).toEqual(all(others, 'running'));
  });

  it('downloads on when it comes back after two listings, and gets the whole grace the next time', async () => {
    const ops = await operationsForTest();
    const machine = await ops.walk(await ops.rent(1), 'registered');
    for (const status of ['offline', 'running', 'exited', 'running']) {
      show(ops, [machine], status);
      await monitor(ops);
      await monitor(ops, minutes(4));
    }
    expect([await ops.states([machine]), await shunnedHosts(ops)]).toEqual([['registered'], []]);
  });

  it('raises no alert about a heartbeat that came before it went down', async () => {
    const { ops, machines } = await beating(1);
    show(ops, machines, 'exited');
    await monitor(ops);
    await monitor(ops);
    expect(await alertTexts(ops)).toEqual([]);
  });
});

describe('most of a fleet shown as down, and silent', () => {
  it('is kept for fleet_fault_grace, with an alert, also if it never sent heartbeats', async () => {
    const ops = await operationsForTest();
    const machines = await ops.runAll(1, 2, 3, 4);
    show(ops, machines, 'offline');
    for (const seconds of [20, minutes(5), minutes(59)]) await monitor(ops, seconds);
    expect(await ops.states(machines)).toEqual(all(machines, 'running'));
    expect(await ops.alerts()).toMatchObject([{ severity: 'critical', message: matching(/4 of 4 .*"offline"/) }]);
    await monitor(ops, minutes(1));
    expect([await ops.states(machines), await shunnedHosts(ops)]).toEqual([all(machines, 'killed'), []]);
  });

  it('leaves no mark on machines that recover: one that fails by itself weeks later is blamed', async () => {
    const { ops, machines } = await beating(4, { max_failed_launches: 1 });
    show(ops, machines, 'offline');
    for (const seconds of [minutes(2), minutes(6)]) await monitor(ops, seconds);
    show(ops, machines, 'running');
    for (const seconds of [20, 14 * 86_400]) await monitor(ops, seconds, machines);
    for (const each of machines) expect((await ops.read(each)).blameless).toBe(false);

    show(ops, machines.slice(0, 1), 'offline');
    for (const seconds of [20, minutes(5)]) await monitor(ops, seconds, machines.slice(1));
    expect(await ops.read(machines[0])).toMatchObject({ kill_cause: 'unhealthy', blameless: false });
    expect([await shunnedHosts(ops), await pauseKinds(ops)]).toEqual([[1], []]);
  });
});
