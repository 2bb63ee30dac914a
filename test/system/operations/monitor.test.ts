import { sql } from 'kysely';
import { describe, expect, it } from 'vitest';
import { findApproval } from '../../../adapters/postgres/agent/approvals.js';
import { readSettings } from '../../../adapters/postgres/fleet.js';
import { askApproval } from '../../../operations/agent/approvals.js';
import { applySignal } from '../../../operations/agent/signals.js';
import { listAudit } from '../../../operations/audit/record.js';
import { storePanic } from '../../../operations/budget/pauses.js';
import { Monitor } from '../../../operations/monitor/passes.js';
import { whatIsDown } from '../../../operations/monitor/readiness.js';
import { restartStalled } from '../../../operations/monitor/restart.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { SignalRefused } from '../../../operations/signals.js';
import { eventually } from '../../support/fleet.js';
import { operationsForTest, type TestOperations } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { hasRealPostgres } from '../../support/servers.js';
import { pauseKinds } from './steps.js';

/** Operations whose source of demand never answers, so that a step hangs. */
async function withHangingDemand() {
  const source = await scriptedServer(() => {});
  return { source, ops: await operationsForTest({ env: { DEMAND_URL: source.origin } }) };
}

const alertTexts = async (ops: TestOperations) => (await ops.alerts()).map(({ message }) => message);

describe('a step that hangs', () => {
  it('is not started again, fails its pass by name, and shows in an alert and as down', async () => {
    const { source, ops } = await withHangingDemand();
    const monitor = new Monitor(ops.ctx);
    const abandoned = new AbortController();
    const first = monitor.run('watchWork', abandoned.signal);
    await eventually(() => expect(source.requests).toHaveLength(1));
    abandoned.abort();

    await ops.advance(301);
    await monitor.run('tendFleet');
    for (const _pass of [1, 2]) {
      await expect(monitor.run('watchWork')).rejects.toThrow('pollDemand failed: It has not finished in 5m.');
    }
    expect(source.requests).toHaveLength(1);
    expect(await alertTexts(ops)).toEqual([expect.stringContaining('pollDemand has failed 2 times')]);
    expect(await whatIsDown(ops.ctx)).toEqual(['monitor']);

    await source.close();
    await expect(first).rejects.toThrow('aborted');
    await monitor.run('watchWork');
    expect(await whatIsDown(ops.ctx)).toEqual([]);
  });
});

describe('the monitor', () => {
  it('counts as down once the pass that enforces the limits is overdue', async () => {
    const ops = await operationsForTest();
    await new Monitor(ops.ctx).run('tendFleet');
    await ops.advance(100);
    expect(await whatIsDown(ops.ctx)).toEqual([]);
    await ops.advance(20);
    expect(await whatIsDown(ops.ctx)).toEqual(['monitor']);
  });

  it("warns of a market's lasting failure, which does not make drover unready", async () => {
    const ops = await operationsForTest();
    const monitor = new Monitor(ops.ctx);
    await monitor.run('tendFleet');
    await ops.market.close();
    for (let pass = 0; pass < 6; pass++) await expect(monitor.run('watchMarket')).rejects.toThrow(/^watchMoney failed/);
    expect(await ops.alerts()).toMatchObject([{ severity: 'warning', message: expect.stringContaining('6 times') }]);
    expect(await whatIsDown(ops.ctx)).toEqual([]);
  });
});

describe('a stalled run that two workers have found', () => {
  it('is restarted once, after its kill has been written to the row', async () => {
    const ops = await operationsForTest();
    const row = await ops.run(1);
    const { client, names } = ops.ctx.temporal;
    const workflow = client.workflow.getHandle(names.instance(row.uuid));
    await workflow.signal('kill', 'too loud');
    const { runId, workflowId } = await workflow.describe();

    const restart = () => restartStalled(ops.ctx, { kind: 'instance', workflowId, row }, runId, 'it is a test');
    await restart();
    const replacement = await workflow.describe();
    await restart();
    expect(replacement.runId).not.toBe(runId);
    expect(await workflow.describe()).toMatchObject({ runId: replacement.runId, status: { name: 'RUNNING' } });
    expect(await ops.read(row)).toMatchObject({ state: 'killed', kill_reason: 'too loud' });
  });
});

describe('a signal', () => {
  it('whose first attempt lands late does not undo a newer one', async () => {
    const { ctx } = await operationsForTest();
    const [older, newer] = [5, 0].map((max_dph) => ({ key: `k${max_dph}`, name: 'setConfig', input: { max_dph } }));
    for (const signal of [older, newer, older]) await applySignal(ctx, signal);
    expect((await readSettings(ctx.db)).max_dph).toBe(0);
  });

  it('that comes again does not undo what was done since, and is recorded once', async () => {
    const ops = await operationsForTest();
    const signal = { key: 'k', name: 'resume' };
    await applySignal(ops.ctx, signal);
    await storePanic(ops.ctx);
    expect(await applySignal(ops.ctx, signal)).toEqual({ outcome: 'It has been applied already' });
    expect([await pauseKinds(ops), await alertTexts(ops)]).toEqual([['panic'], []]);
    expect((await listAudit(ops.ctx, { limit: 2 })).map(({ action }) => action)).toEqual(['panic', 'resume']);
  });

  it('that fails for an unforeseen cause raises an alert, and does not hold up the next', async () => {
    const ops = await operationsForTest();
    await sql`alter table agent_approvals rename to away`.execute(ops.ctx.db);
    await expect(applySignal(ops.ctx, { key: 'k', name: 'reject', input: 1 })).rejects.toThrow(SignalRefused);
    expect(await alertTexts(ops)).toEqual([expect.stringMatching(/"reject" changed nothing.*agent_approvals/)]);
  });

  it.skipIf(!hasRealPostgres)(
    'to approve is stored, and lets the next one go while its launch is held up',
    async () => {
      const { ctx } = await operationsForTest({ settings: { autonomy: 'approve', target_proofs_hr: 100 } });
      const [offer] = (await takeSnapshot(ctx)).offers;
      await askApproval(ctx, {
        run: 1,
        request: { tool: 'launch_instance', offer },
        description: 'Launch it',
        reason: 'The fleet is short.',
      });
      const holder = await ctx.db.startTransaction().execute();
      await sql`lock table searches`.execute(holder);
      await applySignal(ctx, { key: 'a', name: 'approve', input: 1 });
      expect(await findApproval(ctx.db, 1)).toMatchObject({ state: 'approved', outcome: null });
      await applySignal(ctx, { key: 'b', name: 'setConfig', input: { max_dph: 0 } });
      expect((await readSettings(ctx.db)).max_dph).toBe(0);

      await holder.rollback().execute();
      await eventually(async () => expect((await findApproval(ctx.db, 1)).outcome).toContain('max_dph'));
    },
  );
});
