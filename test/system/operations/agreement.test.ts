import { expect, it } from 'vitest';
import { pause, pausesInForce, resume, storePanic } from '../../../operations/budget/pauses.js';
import { heldTo } from '../../../operations/planner/agreement.js';
import { previewSettings } from '../../../operations/planner/preview.js';
import { changeSettingsIf, readSettings, undoSettings } from '../../../operations/settings.js';
import { operationsForTest } from '../../support/operations.js';
import { offersAt, runAgent } from './steps.js';

it('saves only one of several changes that were made on the same value, and nothing of the others', async () => {
  const { ctx } = await operationsForTest({ settings: { max_dph: 10 } });
  const check = await heldTo(ctx, { expected: { max_dph: 10 }, sheds: [] });
  const tries = await Promise.allSettled(
    [1, 2, 3].map((n) => changeSettingsIf(ctx, { max_dph: n, env: { N: n } }, check)),
  );
  const refusals = tries.flatMap((each) => (each.status === 'rejected' ? each.reason.message : []));
  expect(refusals).toEqual(Array(2).fill('Somebody has changed max_dph meanwhile. Nothing is saved.'));
  const saved = tries.findIndex(({ status }) => status === 'fulfilled') + 1;
  expect(await readSettings(ctx)).toMatchObject({ max_dph: saved, env: { N: String(saved) } });
  await expect(heldTo(ctx, { expected: { max_dhp: 1 } })).rejects.toThrow('no setting "max_dhp"');
});

it('refuses a change, or an undo, that would shed a machine which was not named', async () => {
  const ops = await operationsForTest({ market: { offers: offersAt(0.5, 0.9) }, settings: { max_dph: 0.6 } });
  await ops.set({ max_dph: 10 });
  const [cheap, dear] = await ops.runAll(1, 2);
  const wrong = await heldTo(ops.ctx, { sheds: [cheap.uuid] });
  await expect(changeSettingsIf(ops.ctx, { max_dph: 0.6 }, wrong)).rejects.toThrow(`would now shed ${dear.label}.`);
  await expect(undoSettings(ops.ctx, undefined, wrong)).rejects.toThrow(`would now shed ${dear.label}.`);
  await undoSettings(ops.ctx, undefined, await heldTo(ops.ctx, { sheds: [dear.uuid] }));
  expect((await readSettings(ops.ctx)).max_dph).toBe(0.6);
});

it('says that surplus machines stay while the fleet is paused, and what it costs once they have gone', async () => {
  const settings = { autonomy: 'auto', target_proofs_hr: 300, probation: 0, scale_down_delay: 0 };
  const ops = await operationsForTest({ market: { offers: offersAt(0.5, 0.9, 0.7) }, settings });
  const machines = await ops.runAll(1, 2, 3);
  await pause(ops.ctx, {});
  const preview = await previewSettings(ops.ctx, { target_proofs_hr: 60 });
  expect(preview.sheds.map(({ uuid }) => uuid)).toEqual([machines[1].uuid, machines[2].uuid]);
  expect(preview.dph_after).toBeCloseTo(0.5);
  expect(preview.may_change).toContain('paused, so 2 surplus machines will stay until that ends');

  await ops.set({ target_proofs_hr: 60 });
  await runAgent(ops);
  expect(await ops.states(machines)).toEqual(['running', 'running', 'running']);
  await resume(ops.ctx);
  await runAgent(ops);
  expect(await ops.states(machines)).toEqual(['running', 'draining', 'draining']);
});

it('does not end a panic that began after the pauses were seen', async () => {
  const ops = await operationsForTest();
  await pause(ops.ctx, {});
  const seenAt = ops.ctx.clock.now();
  await ops.advance(1);
  await storePanic(ops.ctx);
  await expect(resume(ops.ctx, seenAt)).rejects.toThrow('Another pause has begun meanwhile: drover panic was run');
  expect(await pausesInForce(ops.ctx)).toHaveLength(2);
});
