import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { outputOf, runCommand } from '../../support/command-line.js';
import { eventually, plainOffers, startFleet, type TestFleet } from '../../support/fleet.js';
import { summariesOf, workflowOf } from '../../support/histories.js';

let fleet: TestFleet;
let release = 0;
beforeAll(async () => {
  fleet = await startFleet({
    market: { machines: 'manual', offers: plainOffers(40) },
    settings: { monitor_interval: '1s' },
  });
});
beforeEach(() => fleet.explainFailure());
afterEach(async () => {
  await fleet.api.cancelRollout().catch(() => null);
  for (const instance of await live()) await fleet.api.kill(instance.uuid);
  await eventually(async () => expect(await live()).toEqual([]));
  await fleet.api.setConfig({ max_dph: 10 });
});
afterAll(() => fleet.close());

const live = () => fleet.api.instances({ live: true });
const stateOf = async ({ uuid }) => (await fleet.api.instance(uuid)).state;
const untilRollout = (state: string) =>
  eventually(async () => expect(await fleet.api.rollout()).toMatchObject({ state }));

const workflow = async () => workflowOf(fleet, fleet.ctx.temporal.names.rollout((await fleet.api.rollout()).id));

async function outdatedMachines(count: number) {
  const machines = [];
  while (machines.length < count) machines.push(await fleet.walk(await fleet.launch()));
  release += 1;
  await fleet.api.setConfig({ image: `example/prover:new${release}` });
  return machines;
}

const replacementOf = (old) =>
  eventually(async () => {
    const found = (await live()).find(({ replaces, vast_id }) => replaces === old.uuid && vast_id !== null);
    if (found === undefined) throw new Error(`Nothing replaces ${old.label}`);
    return found;
  });

async function handOver(old) {
  const replacement = await fleet.walk(await replacementOf(old));
  await fleet.until(old, 'draining');
  await fleet.report(old, '/drained');
  return replacement;
}

describe('a rollout', () => {
  it('replaces outdated machines one at a time, each after its replacement runs, through a restart', async () => {
    const [first, second, held] = await outdatedMachines(3);
    await fleet.api.hold(held.uuid, '1h');
    await fleet.monitorPasses();
    expect((await live()).map(({ outdated }) => outdated)).toEqual([true, true, true]);

    expect(await outputOf(fleet.url, 'replace', '--outdated')).toMatch(new RegExp(`${second.label} +waiting`));
    await expect(fleet.api.replace({ instance: second.label })).rejects.toMatchObject({ status: 409 });
    const replacement = await fleet.walk(await replacementOf(first), 'bench_done');
    expect(await outputOf(fleet.url, 'status')).toMatch(/Rollout +2 machines to go/);
    await fleet.stop();
    await fleet.start();
    await fleet.monitorPasses();
    expect((await live()).map(({ state }) => state)).toEqual(['running', 'running', 'running', 'bench_done']);

    await fleet.report(replacement, '/running');
    await fleet.until(first, 'draining');
    await fleet.monitorPasses();
    expect(await live()).toHaveLength(4);
    await fleet.report(first, '/drained');
    const { label } = await replacementOf(second);
    await eventually(async () => expect((await fleet.api.rollout()).note).toContain(label));
    const next = await handOver(second);
    await untilRollout('done');
    expect(await (await workflow()).result()).toEqual({ state: 'done', note: '2 machines replaced', due: null });
    expect(await summariesOf(await workflow())).toEqual([
      'Replaces machines one at a time',
      'See whether the namespace has DroverFleet',
      'Read how far the rollout has come',
      ...[first, second].flatMap(({ label }) => [
        `${label}: rent its replacement`,
        `${label}: prove its replacement`,
        `${label}: drain it`,
      ]),
    ]);
    expect(await outputOf(fleet.url, 'replace')).toMatch(new RegExp(`${second.label} +replaced by ${next.label}`));
    expect((await live()).map(({ uuid, outdated }) => [uuid, outdated])).toEqual([
      [held.uuid, true],
      [replacement.uuid, false],
      [next.uuid, false],
    ]);
    expect(fleet.rentalOf(next).image).toBe(`example/prover:new${release}`);
    expect(fleet.market.peak().count).toBe(4);
  });

  it('halts with an alert when a replacement fails, and keeps the old machines', async () => {
    const machines = await outdatedMachines(2);
    await fleet.api.replace({ outdated: true });
    const broken = await fleet.walk(await replacementOf(machines[0]), 'bench_done', 1);
    await fleet.alert(new RegExp(`halted.*${broken.label}.*below min_rate.*drover replace --outdated`));
    await fleet.until(broken, 'destroyed');
    await fleet.monitorPasses();
    expect((await live()).map(({ state }) => state)).toEqual(['running', 'running']);

    await fleet.api.replace({ outdated: true });
    expect(await fleet.api.alerts({ open: true })).toEqual([]);
  });

  it('halts when an earlier replacement dies young, and kills the one that is starting', async () => {
    const [first, second] = await outdatedMachines(2);
    await fleet.api.replace({ outdated: true });
    const doomed = await handOver(first);
    const starting = await replacementOf(second);
    await fleet.report(doomed, '/failed', { message: 'it crashes' });
    await untilRollout('halted');
    await fleet.until(starting, 'destroyed');
    expect(await stateOf(second)).toBe('running');
  });

  it('is refused without room for one more machine, and later waits for room with an alert', async () => {
    const [first, second] = await outdatedMachines(2);
    await fleet.api.setConfig({ max_dph: 1.2 });
    expect(await runCommand(fleet.url, 'replace', first.label)).toMatchObject({
      failed: true,
      stderr: expect.stringContaining('drover config set max_dph=2'),
    });
    await fleet.api.setConfig({ max_dph: 2 });
    await fleet.api.replace({ outdated: true });
    await fleet.walk(await replacementOf(first));
    await fleet.until(first, 'draining');
    await fleet.api.setConfig({ max_dph: 1.2 });
    await fleet.report(first, '/drained');
    await fleet.alert(/rollout is waiting.*max_dph/);
    await fleet.api.setConfig({ max_dph: 2 });
    await replacementOf(second);
    await eventually(async () => expect(await fleet.api.alerts({ open: true })).toEqual([]));
  });

  it('tries another offer when one is taken, and on a cancel kills the replacement that is starting', async () => {
    const [old] = await outdatedMachines(1);
    fleet.market.inject('create-taken', { times: 1 });
    await fleet.api.replace({ instance: old.label });
    const replacement = await replacementOf(old);
    expect(await fleet.api.instances({ limit: 2 })).toMatchObject([
      { replaces: old.uuid, kill_cause: 'rent_failed' },
      { uuid: replacement.uuid },
    ]);
    expect(await fleet.api.rollout()).toMatchObject({ state: 'active' });
    expect(await outputOf(fleet.url, 'replace', '--cancel')).toContain('cancelled');
    await fleet.until(replacement, 'destroyed');
    expect(await stateOf(old)).toBe('running');
  });

  it('drains nothing during a pause, and keeps a machine whose settings have come back', async () => {
    const [old] = await outdatedMachines(1);
    await fleet.api.replace({ outdated: true });
    const replacement = await replacementOf(old);
    await fleet.api.pause();
    await fleet.walk(replacement);
    await eventually(async () => expect((await fleet.api.rollout())?.note).toContain('once the pause ends'));
    await fleet.api.setConfig({ image: old.image });
    await untilRollout('done');
    await fleet.api.resume();
    expect(await live()).toMatchObject([{ state: 'running' }, { state: 'running', replaces: null }]);
  });

  it.each(['cancel', 'terminate'])('is cancelled by a %s of its workflow', async (end) => {
    const [old] = await outdatedMachines(1);
    await fleet.api.replace({ outdated: true });
    const replacement = await replacementOf(old);
    await (await workflow())[end]();
    await untilRollout('cancelled');
    await fleet.until(replacement, 'destroyed');
    expect(await stateOf(old)).toBe('running');
  });

  it('refuses a request that names nothing, or both, or a held machine', async () => {
    const held = await fleet.launch();
    await fleet.api.hold(held.uuid, '1h');
    for (const body of [{}, { outdated: false }, { outdated: true, instance: held.label }]) {
      await expect(fleet.api.request('POST', '/api/replace', { body })).rejects.toMatchObject({ status: 400 });
    }
    await expect(fleet.api.replace({ instance: 'C.1' })).rejects.toMatchObject({ status: 404 });
    await expect(fleet.api.replace({ instance: held.label })).rejects.toThrow(`drover release ${held.label}`);
    expect(await fleet.api.replace({ outdated: true })).toMatchObject({ state: 'done', remaining: [] });
  });
});
