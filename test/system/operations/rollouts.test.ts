import { describe, expect, it } from 'vitest';
import { NotYet } from '../../../domain/errors.js';
import { pause, storePanic } from '../../../operations/budget/pauses.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hold } from '../../../operations/instance/holds.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { cancelRollout, currentRollout, startRollout, superviseRollout } from '../../../operations/rollout/requests.js';
import { drainReplaced, readRollout, rentReplacement } from '../../../operations/rollout/steps.js';
import { undoSettings } from '../../../operations/settings.js';
import { offerRow } from '../../../sim/vast/index.js';
import { queueForTest } from './queue.js';
import { alertTexts, endedAlerts, instancesOf, matching, runAgent, shunnedHosts } from './steps.js';

const working = { completed: 2 };

/** What the rollout's workflow does, until a step must wait. Answers with the rollout. */
async function step(ops) {
  const { id } = await currentRollout(ops.ctx);
  const { due } = await readRollout(ops.ctx, id);
  const ignoreWait = (error) => (error instanceof NotYet ? null : Promise.reject(error));
  if (due?.step === 'rent') await rentReplacement(ops.ctx, id, due.old).catch(ignoreWait);
  if (due?.step === 'drain') await drainReplaced(ops.ctx, id).catch(ignoreWait);
  return currentRollout(ops.ctx);
}

/** Launches the next replacement, and sends its create. */
async function rented(ops) {
  await step(ops);
  return sendCreate(ops.ctx, (await instancesOf(ops)).at(-1).uuid);
}

async function underWay(queueChanges = {}) {
  const { ops, queue } = await queueForTest({
    settings: { target_proofs_hr: 360, probation: '4m', heartbeat_timeout: '4m' },
  });
  Object.assign(queue, { document: { pending: 20, running: 3 }, ...queueChanges });
  const old = await queue.fleet(3, queueChanges.pace ?? working);
  await queue.play(2);
  await ops.set({ image: 'example/prover:2' });
  await startRollout(ops.ctx, { outdated: true });
  const replacement = await ops.walk(await rented(ops), 'running', 120);
  async function play(minutes: number) {
    for (let minute = 0; minute < minutes; minute++) await queue.play(1).then(() => step(ops));
    return currentRollout(ops.ctx);
  }
  return { ops, queue, old, replacement, play };
}

describe.each([
  ['the queue', true],
  ['the machines', false],
])('a replacement whose tasks are counted by %s', (_name, countsTasks) => {
  it('takes over once it has completed some', async () => {
    const { ops, queue, old, replacement, play } = await underWay({ countsTasks });
    queue.set(replacement, {});
    expect((await play(3)).note).toMatch(/drains once .* has proved itself/);
    queue.set(replacement, working);
    await play(2);
    expect(await ops.states(old)).toEqual(['draining', 'running', 'running']);
  });

  it.each([
    ['fails every task', { failed: 50 }, 1, /100% of its latest tasks failed/],
    ['crashes after 7 s', { crashes: 3 }, 1, /kept exiting/],
    ['takes no task', {}, 11, /completed 0|told of no task/],
  ])('halts the rollout when it %s, and the old machines stay', async (_case, pace, minutes, why) => {
    const { ops, queue, old, replacement, play } = await underWay({ countsTasks });
    queue.set(replacement, pace);
    expect(await play(minutes)).toMatchObject({ state: 'halted', note: matching(why) });
    await runAgent(ops);
    expect(await ops.states([...old, replacement])).toEqual(['running', 'running', 'running', 'killed']);
    expect(await alertTexts(ops)).toEqual([matching(/halted.*new image\. To go back, run: drover config undo$/)]);
    expect(await shunnedHosts(ops)).toEqual([]);
    expect((await undoSettings(ops.ctx)).settings.image).toBe('example/prover:1');
  });
});

describe('a replacement with no work to prove itself on', () => {
  const idle = { pace: {}, document: { pending: 0, running: 0 } };

  it('takes over after running steadily', async () => {
    const { ops, queue, old, replacement, play } = await underWay(idle);
    queue.set(replacement, {});
    await play(3);
    expect(await ops.states(old)).toEqual(['running', 'running', 'running']);
    await play(1);
    expect(await ops.states(old)).toEqual(['draining', 'running', 'running']);
  });

  it('halts the rollout when its worker exits every few minutes, and says that undo is for a later change', async () => {
    const { ops, queue, replacement, play } = await underWay(idle);
    await ops.set({ max_dph: 11 });
    for (let round = 0; round < 4; round++) {
      queue.set(replacement, { crashes: 1 });
      await play(1);
      queue.set(replacement, {});
      await play(2);
    }
    expect(await alertTexts(ops)).toEqual([matching(/without exiting.*drover config history.*a later change/)]);
  });

  it('is waited for while a few tasks go to others, and halts only when it has missed its share of many', async () => {
    const { queue, old, replacement, play } = await underWay({ ...idle, pace: { completed: 0.35 } });
    queue.set(replacement, {});
    expect(await play(12)).toMatchObject({ state: 'active', note: matching(/has proved itself/) });
    for (const each of old) queue.set(each, working);
    expect(await play(2)).toMatchObject({ state: 'halted', note: matching(/completed 0/) });
  });

  it('waits while the queue cannot be read', async () => {
    const { queue, replacement, play } = await underWay(idle);
    queue.set(replacement, {});
    queue.document = null;
    expect(await play(12)).toMatchObject({ state: 'active', note: matching(/has proved itself/) });
  });
});

describe('a machine of 265 proofs/h, where the offers give 78', () => {
  async function large(max_dph: number) {
    const small = Array.from({ length: 9 }, (_, index) => offerRow({ id: index + 2, dph: 0.5 }));
    const offers = [offerRow({ id: 1, dph: 1.5, numGpus: 4, cpuRamGb: 1024, cpuCores: 128 }), ...small];
    const { ops } = await queueForTest({
      hasSource: false,
      market: { offers },
      settings: { max_dph, target_proofs_hr: 343 },
    });
    const [old] = [await ops.run(1, 265), await ops.run(2, 78)];
    await startRollout(ops.ctx, { instance: old.uuid });
    return { ops, old };
  }

  it('goes only when several cover it, with one more for a benchmark that disappoints', async () => {
    const { ops, old } = await large(10);
    const replacements = [];
    while ((await readRollout(ops.ctx, (await currentRollout(ops.ctx)).id)).due.step === 'rent')
      replacements.push(await rented(ops));
    expect(replacements).toHaveLength(4);
    for (const each of replacements) await ops.walk(each, 'running', 55);
    const extra = await rented(ops);
    await step(ops);
    expect(await ops.states([old, extra])).toEqual(['running', 'loading']);
    await ops.walk(extra, 'running', 55);
    await step(ops);
    await ops.report(old, { step: 'drained' });
    await ops.destroy(old);
    expect(await step(ops)).toMatchObject({ state: 'done', replaced: [{ also: { length: 4 } }] });
  });

  it('waits for room for them all, and the agent leaves that room to it', async () => {
    const { ops } = await large(2.6);
    expect((await step(ops)).note).toMatch(/takes 4 machines.*drover config set max_dph=4/);
    await ops.set({ max_dph: 4, target_proofs_hr: 900 });
    expect([await runAgent(ops), await instancesOf(ops)]).toMatchObject([[], { length: 2 }]);
    await expect(ops.launch(5, { by: 'agent' })).rejects.toThrow('with the room that is kept for the rollout');
    await cancelRollout(ops.ctx);
    expect(await endedAlerts(ops)).toMatchObject([{ ending: 'ended', outcome: 'the rollout is cancelled' }]);
    expect((await runAgent(ops)).length).toBeGreaterThan(0);
  });
});

it('keeps the room that an old machine gives back for the next replacement', async () => {
  const { ops, queue, old, replacement, play } = await underWay();
  queue.set(replacement, working);
  await play(2);
  await ops.set({ max_dph: 2, target_proofs_hr: 900 });
  await ops.report(old[0], { step: 'drained' });
  await ops.destroy(old[0]);
  expect(await runAgent(ops)).toEqual([]);
  expect(await rented(ops)).toMatchObject({ replaces: old[1].uuid });
});

it('counts the offers that were refused, until one is rented', async () => {
  const { ops, queue } = await queueForTest();
  const [old] = await queue.fleet(1, working);
  await startRollout(ops.ctx, { instance: old.uuid });
  ops.market.inject('create-taken');
  await rented(ops);
  expect((await step(ops)).refusals).toBe(1);
  await rented(ops);
  expect((await step(ops)).refusals).toBe(0);
});

it('raises no alert beside that of a panic', async () => {
  const { ops, queue, old, replacement, play } = await underWay();
  await ops.set({ shortfall_patience: '1m' });
  await storePanic(ops.ctx);
  for (const each of old) queue.set(each, { silent: true });
  await killForOperator(ops.ctx, { instance: replacement.uuid });
  expect([(await play(6)).state, await alertTexts(ops)]).toEqual(['halted', []]);
});

it('waits for a replacement that is held, and rents no other', async () => {
  const { ops, queue, replacement, play } = await underWay();
  queue.set(replacement, working);
  await hold(ops.ctx, replacement.uuid, 3600);
  expect([(await play(2)).note, await instancesOf(ops)]).toMatchObject([
    matching(/the hold on .* ends/),
    { length: 4 },
  ]);
});

it('halts but kills no failing replacement while the fleet is paused', async () => {
  const { ops, queue, replacement, play } = await underWay();
  await pause(ops.ctx, {});
  queue.set(replacement, { failed: 50 });
  expect([(await play(1)).state, await ops.states([replacement])]).toEqual(['halted', ['running']]);
});

describe('a halted rollout of one machine', () => {
  async function halted(change: object) {
    const { ops, queue } = await queueForTest();
    const [old] = await queue.fleet(1, working);
    await ops.set(change);
    await startRollout(ops.ctx, { instance: old.uuid });
    queue.set(await ops.walk(await rented(ops), 'running', 120), { failed: 50 });
    await queue.play(1);
    await step(ops);
    await superviseRollout(ops.ctx);
    return ops;
  }

  it('ends its alert when the change is taken back', async () => {
    const ops = await halted({ image: 'example/prover:2' });
    expect(await alertTexts(ops)).toEqual([matching(/drover config undo/)]);
    await undoSettings(ops.ctx);
    await superviseRollout(ops.ctx);
    expect(await endedAlerts(ops)).toMatchObject([
      { ending: 'ended', outcome: matching(/no longer get the settings/) },
    ]);
  });

  it('names no change to take back when the old machine has the same settings', async () => {
    expect(await alertTexts(await halted({ max_dph: 11 }))).toEqual([matching(/run: drover replace C\.\d+\.$/)]);
  });
});

it('gives up no machine that counts its tasks for one that has shown none, even with a probation of 0', async () => {
  const { ops, queue } = await queueForTest({ hasSource: false, settings: { probation: 0 } });
  queue.countsTasks = false;
  const [old] = await queue.fleet(1, working);
  await ops.run(2, 120);
  await queue.play(1);
  await ops.set({ run_command: 'sleep 999' });
  await startRollout(ops.ctx, { instance: old.uuid });
  queue.set(await ops.walk(await rented(ops), 'running', 120), {});
  await step(ops);
  await queue.play(1);
  expect([(await step(ops)).note, await ops.states([old])]).toEqual([matching(/told of no task/), ['running']]);
});
