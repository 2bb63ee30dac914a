import { describe, expect, it } from 'vitest';
import { approve, reject, withdrawApprovals } from '../../../operations/agent/approvals.js';
import { listApprovals } from '../../../operations/agent/views.js';
import { pause } from '../../../operations/budget/pauses.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hold } from '../../../operations/instance/holds.js';
import { operationsForTest } from '../../support/operations.js';
import { alertTexts, beginRun, instancesOf, matching, runAgent } from './steps.js';

const approvalsOf = (ops, state?) => listApprovals(ops.ctx, { limit: 100, state });

/** A fleet with machines of 100 proofs an hour, whose agent has asked for what its target needs. */
async function asking(target_proofs_hr: number, machines = 0) {
  const ops = await operationsForTest({ settings: { autonomy: 'approve', target_proofs_hr, scale_down_delay: 0 } });
  const running = await ops.runAll(...Array.from({ length: machines }, (_, index) => 20 - index));
  await ops.advance(7200);
  await runAgent(ops);
  return { ops, running, asked: await approvalsOf(ops) };
}

async function expectWithdrawn(ops, reason: RegExp) {
  await withdrawApprovals(ops.ctx);
  const approvals = await approvalsOf(ops);
  expect(approvals).not.toEqual([]);
  for (const each of approvals) expect(each).toMatchObject({ state: 'expired', outcome: matching(reason) });
  expect(await alertTexts(ops)).toEqual([]);
  expect((await ops.notifications()).at(-1).text).toMatch(reason);
}

async function expectStanding(ops, count: number) {
  await withdrawApprovals(ops.ctx);
  expect((await approvalsOf(ops)).map(({ state }) => state)).toEqual(Array(count).fill('waiting'));
  expect(count).toBeGreaterThan(0);
}

describe('a launch that waits for approval', () => {
  it('rents nothing once the target is 0, even if it is approved before the monitor looks', async () => {
    const { ops, asked } = await asking(200);
    await ops.set({ scale_down_delay: '10m', target_proofs_hr: 0 });
    await expect(approve(ops.ctx, asked[0].id)).rejects.toThrow(/withdrawn, because the goal has fallen/);
    await expectWithdrawn(ops, /the goal has fallen/);
    expect(await instancesOf(ops)).toEqual([]);
  });

  it('does not hold up the agent once autonomy is auto', async () => {
    const { ops, asked } = await asking(200);
    await ops.set({ autonomy: 'auto' });
    expect((await runAgent(ops)).map(({ outcome }) => outcome)).toEqual(asked.map(() => 'done'));
    expect(await approvalsOf(ops, 'waiting')).toEqual([]);
  });

  it('is withdrawn once autonomy is observe', async () => {
    const { ops } = await asking(200);
    await ops.set({ autonomy: 'observe' });
    await expectWithdrawn(ops, /autonomy is now observe/);
  });

  it('is withdrawn once other machines meet the goal', async () => {
    const { ops } = await asking(200);
    await ops.runAll(19, 20);
    await expectWithdrawn(ops, /meets its goal without it/);
  });

  it('goes only as far as a lowered target needs', async () => {
    const { ops, asked } = await asking(300);
    await ops.set({ target_proofs_hr: 20 });
    await expectStanding(ops, asked.length);
    await approve(ops.ctx, asked[0].id);
    await expect(approve(ops.ctx, asked[1].id)).rejects.toThrow(/withdrawn/);
    expect(await instancesOf(ops)).toHaveLength(1);
  });

  it('stands through a higher target, a pause and other settings', async () => {
    const { ops, asked } = await asking(200);
    await ops.set({ target_proofs_hr: 400, max_dph: 9, min_rate: 31 });
    await pause(ops.ctx, {});
    await expectStanding(ops, asked.length);
  });

  it('stands while the others that were asked with it are approved', async () => {
    const { ops, asked } = await asking(300);
    for (const { id } of asked) await approve(ops.ctx, id);
    expect(asked.length).toBeGreaterThan(2);
    expect(await instancesOf(ops)).toHaveLength(asked.length);
  });

  it('stands on a fleet that meets its goal, if it was not for a shortfall, until the goal falls', async () => {
    const { ops } = await asking(100, 1);
    await (await beginRun(ops)).call('launch_instance', { offer_id: 1 });
    await expectStanding(ops, 1);
    await ops.set({ target_proofs_hr: 50 });
    await expectWithdrawn(ops, /the goal has fallen/);
  });

  it('is asked again when a withdrawn reason comes back', async () => {
    const { ops } = await asking(20);
    await ops.set({ target_proofs_hr: 0 });
    await withdrawApprovals(ops.ctx);
    await ops.set({ target_proofs_hr: 20 });
    expect(await runAgent(ops)).toMatchObject([{ outcome: 'waiting' }]);
  });

  it('gives way to another offer when it is rejected', async () => {
    const { ops, asked } = await asking(20);
    await reject(ops.ctx, asked[0].id, 'not that host');
    await runAgent(ops);
    const [second] = await approvalsOf(ops, 'waiting');
    expect(second.description).not.toBe(asked[0].description);
    await expect(approve(ops.ctx, asked[0].id)).rejects.toThrow('is rejected: not that host');
    await expect(approve(ops.ctx, 9999)).rejects.toMatchObject({ kind: 'not_found' });
  });

  it('is held against the limits again when it is approved, and expires after approval_timeout', async () => {
    const { ops, asked } = await asking(200);
    await ops.set({ max_dph: 0.1 });
    await expect(approve(ops.ctx, asked[0].id)).rejects.toMatchObject({
      kind: 'refused',
      message: matching(/max_dph/),
    });
    await ops.set({ max_dph: 10 });
    await ops.advance((Date.parse(asked[1].expires_at) - ops.ctx.clock.nowMs()) / 1000);
    await expect(approve(ops.ctx, asked[1].id)).rejects.toThrow('is expired: the operator did not decide in time');
    expect(await instancesOf(ops)).toEqual([]);
  });
});

describe('a stop that waits for approval', () => {
  it.each([
    ['the target has risen', (ops) => ops.set({ target_proofs_hr: 200 }), /now needs the machine/],
    ['the other machine is lost', (ops, _, other) => killForOperator(ops.ctx, { instance: other }), /now needs/],
    ['its machine is leaving', (ops, uuid) => killForOperator(ops.ctx, { instance: uuid, drain: true }), /leaving/],
    ['its machine is held', (ops, uuid) => hold(ops.ctx, uuid, 3600), /holds the machine/],
    ['autonomy is auto', (ops) => ops.set({ autonomy: 'auto' }), /autonomy is now auto/],
  ])('is withdrawn when %s', async (_when, change, reason) => {
    const { ops, running, asked } = await asking(100, 2);
    const { uuid } = asked[0].request;
    await change(ops, uuid, running.find((each) => each.uuid !== uuid).uuid);
    await expectWithdrawn(ops, reason);
  });

  it('stands while the fleet can spare the machine, and no longer', async () => {
    const { ops, running, asked } = await asking(0, 2);
    await ops.set({ target_proofs_hr: 100 });
    await expectStanding(ops, 2);
    await approve(ops.ctx, asked[0].id);
    await expect(approve(ops.ctx, asked[1].id)).rejects.toThrow(/now needs the machine/);
    expect((await ops.states(running)).sort()).toEqual(['draining', 'running']);
  });

  it('stands although it leaves less than the goal, if it did so when it was asked', async () => {
    const { ops, running } = await asking(100, 1);
    await (await beginRun(ops)).call('stop_instance', { instance: running[0].label });
    await expectStanding(ops, 1);
  });
});
