import { expect, it } from 'vitest';
import { recordHeartbeat } from '../../../operations/health/heartbeat.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { operationsForTest } from '../../support/operations.js';

it('drains a worker that has only just started, and at once kills a machine that has none or cannot hear', async () => {
  const ops = await operationsForTest({ env: { CURIO_DB_URL: 'postgres://127.0.0.1:1/none' } });
  const started = await ops.walk(await ops.rent(1), 'bench_done');
  const benchmarking = await ops.walk(await ops.rent(2), 'params_done');
  const silent = await ops.walk(await ops.rent(3), 'bench_done');
  await ops.heartbeat([started, benchmarking]);
  for (const { uuid } of [started, benchmarking, silent])
    await stopInstance(ops.ctx, { instance: uuid, reason: 'surplus' });
  expect(await ops.states([started, benchmarking, silent])).toEqual(['draining', 'killed', 'killed']);

  const late = await ops.report(started, { step: 'running' });
  expect(await recordHeartbeat(ops.ctx, late, {})).toMatchObject({ state: 'draining', drain: 'stop' });
  expect(await ops.report(started, { step: 'drained' })).toMatchObject({ state: 'killed', kill_cause: 'stopped' });
});
