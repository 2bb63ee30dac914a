import { describe, expect, it } from 'vitest';
import { appraiser, plan } from '../../../domain/planner/index.js';
import { recordHeartbeat } from '../../../operations/health/heartbeat.js';
import { release } from '../../../operations/instance/holds.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { banHost } from '../../../operations/market/bans.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { advanceTrials, lookUpTrial } from '../../../operations/trial/advance.js';
import { trialReport } from '../../../operations/trial/report.js';
import { quoteTrial, startTrial } from '../../../operations/trial/start.js';
import { operationsForTest, type TestOperations } from '../../support/operations.js';
import { committedDph, monitor, offersAt, pauseKinds } from './steps.js';

async function trialOf(ops: TestOperations) {
  const { offer_id, dph } = await quoteTrial(ops.ctx);
  return sendCreate(ops.ctx, (await startTrial(ops.ctx, offer_id, dph)).uuid);
}

async function pass(ops: TestOperations, seconds: number) {
  await monitor(ops, seconds);
  await lookUpTrial(ops.ctx);
  await advanceTrials(ops.ctx);
}

const unheld = async ({ ctx }: TestOperations, { uuid }) =>
  (await trialReport(ctx, uuid)).checks.filter(({ verdict }) => verdict === 'failed');

describe('a trial', () => {
  it('takes the cheapest offer on a host that is not banned, at no more than the price shown', async () => {
    const ops = await operationsForTest({ market: { offers: offersAt(0.2, 0.6, 0.4) } });
    await banHost(ops.ctx, 'vast:1', 'loud');
    expect(await quoteTrial(ops.ctx)).toMatchObject({ offer_id: 3, dph: 0.4 });
    await expect(startTrial(ops.ctx, 3, 0.39)).rejects.toThrow('$0.39');
  });

  it('counts toward the budget and not toward capacity, and teaches the planner nothing, however it ends', async () => {
    const settings = { target_proofs_hr: 100, max_failed_launches: 1, max_usd_per_proof: 0.02 };
    const ops = await operationsForTest({ settings });
    const appraisals = async () => {
      const snapshot = { ...(await takeSnapshot(ops.ctx)), now: '2030-01-01T00:00:00.000Z' };
      return snapshot.offers.map(appraiser(snapshot).offer);
    };
    const before = await appraisals();
    const good = await ops.walk(await trialOf(ops));
    expect([await committedDph(ops), plan(await takeSnapshot(ops.ctx)).projected_proofs_hr]).toEqual([0.5, 0]);
    expect(await recordHeartbeat(ops.ctx, good, {})).toMatchObject({ running_orphan_timeout: expect.any(Number) });
    await pass(ops, 61);
    await ops.destroy(await ops.report(good, { step: 'drained' }));

    const bad = await ops.walk(await trialOf(ops), 'registered');
    expect(await ops.report(bad, { step: 'failed', message: 'no space left' })).toMatchObject({ state: 'killed' });
    await ops.destroy(bad);
    expect([await appraisals(), await pauseKinds(ops), (await quoteTrial(ops.ctx)).offer_id]).toEqual([before, [], 1]);
  });

  it('ends at its stated time when the machine never calls, and blames only the first check that failed', async () => {
    const ops = await operationsForTest({ settings: { load_timeout: '10m' } });
    expect((await quoteTrial(ops.ctx)).seconds).toBe(17 * 60);
    const trial = await trialOf(ops);
    await pass(ops, 15 * 60 - 1);
    expect(await ops.states([trial])).toEqual(['loading']);
    await pass(ops, 1);
    expect(await unheld(ops, trial)).toMatchObject([
      { check: 'Onstart', detail: expect.stringContaining('DROVER_NODE_URL') },
    ]);
  });

  it.each([
    ['its boot has stopped', (ops, trial) => ops.market.setStatus(ops.rentalOf(trial).id, 'exited')],
    ['it is released, which would make it capacity', (ops, trial) => release(ops.ctx, trial.uuid)],
  ])('ends at once when %s', async (_when, cause) => {
    const ops = await operationsForTest();
    const trial = await trialOf(ops);
    await cause(ops, trial);
    await pass(ops, 1);
    expect(await ops.states([trial])).toEqual(['killed']);
  });

  it("gives the market's refusal of its create", async () => {
    const ops = await operationsForTest();
    ops.market.inject('create-no-credit', { times: 1 });
    expect(await unheld(ops, await trialOf(ops))).toMatchObject([
      { check: 'Create', detail: expect.stringContaining('credit') },
    ]);
  });
});
