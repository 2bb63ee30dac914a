import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { askApproval, reject, tidyApprovals } from '../../../operations/agent/approvals.js';
import { commitRun } from '../../../operations/agent/commit.js';
import { observe } from '../../../operations/agent/observe.js';
import { listAlerts } from '../../../operations/alerts/alerts.js';
import { leavePanicMarker } from '../../../operations/budget/panic-marker.js';
import { pause, resume, storePanic } from '../../../operations/budget/pauses.js';
import { endForOperator } from '../../../operations/instance/end.js';
import { hold } from '../../../operations/instance/holds.js';
import { killOverdue } from '../../../operations/instance/timeouts.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { warnOfFailedLaunches } from '../../../operations/monitor/failed-launches.js';
import { tendHolds, tendPauses, warnOfSlowDestroys } from '../../../operations/monitor/upkeep.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { operationsForTest, type TestOperations } from '../../support/operations.js';
import { alertTexts, instancesOf, matching, monitor, pauseKinds, runAgent, untilCleared } from './steps.js';

async function pass(ops: TestOperations, seconds = 20) {
  await monitor(ops, seconds);
  for (const step of [tendPauses, tendHolds, warnOfFailedLaunches]) await step(ops.ctx);
}

const history = async ({ ctx }: TestOperations) =>
  (await listAlerts(ctx, { limit: 100 })).map(
    ({ key, ending }) => `${ending ?? 'open'} ${key.replace(/:[\da-f-]+$/, '')}`,
  );
const lastOutcome = async ({ ctx }: TestOperations) => (await listAlerts(ctx, { limit: 1 }))[0].outcome;
const causes = async (ops: TestOperations) => (await instancesOf(ops)).map(({ kill_cause }) => kill_cause);
const shunned = async ({ ctx }: TestOperations) =>
  (await hostRecords(ctx)).filter((host) => host.shunned_until !== null);

async function threeMachines() {
  const ops = await operationsForTest({ settings: { max_failed_launches: 3 } });
  const machines = await ops.runAll(1, 2, 3);
  await pass(ops);
  const destroyAll = () => machines.map((each) => ops.market.vanish(ops.rentalOf(each).id));
  return { ops, machines, destroyAll };
}

describe('a panic', () => {
  it('raises one alert, and its machines count as killed by the operator however they end', async () => {
    const { ops, destroyAll } = await threeMachines();
    const loading = await ops.rent(4);
    await leavePanicMarker(ops.ctx.dataDir);
    destroyAll();
    await pass(ops);
    await killOverdue(ops.ctx, loading.uuid, (await ops.read(loading)).revision);
    await pass(ops);
    expect(await causes(ops)).toEqual(Array(4).fill('manual'));
    expect([await history(ops), await pauseKinds(ops)]).toEqual([['open pause:fleet:panic'], ['panic']]);
    await resume(ops.ctx);
    expect([await history(ops), await shunned(ops)]).toEqual([['resolved pause:fleet:panic'], []]);
  });

  it('explains the losses that drover sees only after the resume, but no later one', async () => {
    const { ops, destroyAll } = await threeMachines();
    const survivor = await ops.run(4);
    await storePanic(ops.ctx);
    destroyAll();
    await resume(ops.ctx);
    await pass(ops);
    expect([await history(ops), await pauseKinds(ops)]).toEqual([[], []]);
    ops.market.vanish(ops.rentalOf(survivor).id);
    await pass(ops);
    expect((await causes(ops)).sort()).toEqual(['disappeared', 'manual', 'manual', 'manual']);
  });
});

it('raises one alert for a fleet destroyed by hand, and does not call it resolved on a resume', async () => {
  const { ops, destroyAll } = await threeMachines();
  destroyAll();
  await pass(ops);
  await resume(ops.ctx);
  await pass(ops);
  expect(await history(ops)).toEqual(['ended pause:fleet:mass_loss']);
});

it('does not count a machine that vanishes while the operator drains it as a failed rental', async () => {
  const ops = await operationsForTest({ settings: { max_failed_launches: 1 } });
  const machine = await ops.run(1);
  await pass(ops);
  await endForOperator(ops.ctx, machine.uuid, true);
  ops.market.vanish(ops.rentalOf(machine).id);
  await pass(ops);
  expect([await causes(ops), await history(ops)]).toEqual([['manual'], []]);
});

describe('an image that cannot be pulled', () => {
  it("alerts at once in Vast's words, blames no host, and is tried only max_failed_launches times", async () => {
    const ops = await operationsForTest({ settings: { target_proofs_hr: 40, max_failed_launches: 2 } });
    const fault = ops.market.inject('create-image-missing', untilCleared);
    const first = await ops.rent(1);
    await pass(ops);
    expect(await alertTexts(ops)).toEqual([matching(/^Vast cannot pull .*manifest for example\/prover:1 not found/)]);
    await ops.destroy(first);
    const offerIds = async () => (await takeSnapshot(ops.ctx)).offers.map(({ offer_id }) => offer_id);
    expect(await offerIds()).not.toContain(1);

    await ops.rent(2);
    await pass(ops);
    expect([await causes(ops), await shunned(ops)]).toEqual([['rent_failed', 'rent_failed'], []]);
    expect([await pauseKinds(ops), await runAgent(ops)]).toEqual([['failed_launches'], []]);

    fault.clear();
    await ops.set({ image: 'example/prover:2' });
    await pass(ops);
    expect(await history(ops)).toEqual(['ended image_pull', 'ended pause:failed_launches']);
    expect(await offerIds()).toContain(1);
  });

  it('spares a held machine, and is resolved only when a machine boots with that image', async () => {
    const ops = await operationsForTest();
    await ops.run(1);
    ops.market.inject('create-image-missing', { message: 'toomanyrequests: You have reached your pull rate limit' });
    const held = await hold(ops.ctx, (await ops.rent(2)).uuid, 3600);
    await pass(ops);
    expect(await ops.states([held])).toEqual(['loading']);
    await endForOperator(ops.ctx, held.uuid, false);
    await pass(ops);
    expect(await history(ops)).toEqual(['open image_pull']);
    await ops.run(3);
    await pass(ops);
    expect(await history(ops)).toEqual(['resolved image_pull']);
  });
});

describe('what is not called resolved', () => {
  it('a hold that ran out, unlike one that was extended', async () => {
    const ops = await operationsForTest();
    const { uuid, label } = await ops.run(1);
    for (const seconds of [600, 1000]) await hold(ops.ctx, uuid, seconds).then(() => tendHolds(ops.ctx));
    for (const seconds of [500, 500]) await ops.advance(seconds).then(() => tendHolds(ops.ctx));
    expect(await history(ops)).toEqual(['resolved hold', 'ended hold']);
    expect(await lastOutcome(ops)).toBe(`${label} is no longer held, and may be destroyed`);
  });

  it('an approval that was rejected or ran out', async () => {
    const ops = await operationsForTest({
      settings: { autonomy: 'approve', target_proofs_hr: 200, approval_timeout: '1m' },
    });
    for (const offer of (await takeSnapshot(ops.ctx)).offers.slice(0, 2))
      await askApproval(ops.ctx, {
        run: 1,
        request: { tool: 'launch_instance', offer },
        description: 'Launch it',
        reason: 'The fleet is short.',
      });
    await reject(ops.ctx, 1, 'too dear');
    await ops.advance(61);
    await tidyApprovals(ops.ctx);
    expect(await history(ops)).toEqual(['ended approval', 'expired approval']);
  });

  it('a machine that still bills when destroy_patience is raised', async () => {
    const ops = await operationsForTest();
    await endForOperator(ops.ctx, (await ops.run(1)).uuid, false);
    await ops.advance(400);
    await warnOfSlowDestroys(ops.ctx);
    await ops.set({ destroy_patience: '1h' });
    await warnOfSlowDestroys(ops.ctx);
    expect(await history(ops)).toEqual(['ended destroy']);
  });
});

it('alerts when three runs of the agent in a row break off', async () => {
  const ops = await operationsForTest();
  async function run(ending) {
    await commitRun(ops.ctx, (await observe(ops.ctx, { key: randomUUID(), trigger: 'manual' })).run, ending);
  }
  for (let count = 0; count < 3; count += 1) await run({ kind: 'interrupted', error: 'A bug.' });
  expect(await alertTexts(ops)).toEqual([matching(/last 3 runs have failed.*A bug/)]);
  await run({ kind: 'planned' });
  expect(await history(ops)).toEqual(['resolved agent_failing']);
});

it('reminds of a pause without an end after a day', async () => {
  const ops = await operationsForTest();
  await pause(ops.ctx, { reason: 'lunch' });
  await pass(ops);
  expect(await alertTexts(ops)).toEqual([]);
  await pass(ops, 86_400);
  expect(await alertTexts(ops)).toEqual([matching(/paused since .*lunch/)]);
  await resume(ops.ctx);
  expect(await history(ops)).toEqual(['resolved pause:fleet:operator']);
});

it('tells of a changed duration with its unit, unrounded', async () => {
  const ops = await operationsForTest({ settings: { load_timeout: '30m' } });
  await ops.set({ load_timeout: '1h30m5s' });
  expect((await ops.notifications()).at(-1).text).toContain('load_timeout: 30m → 5405s');
});
