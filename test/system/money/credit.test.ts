import { describe, expect, it } from 'vitest';
import { savePause } from '../../../adapters/postgres/pauses.js';
import { watchMoney } from '../../../operations/spend/watch.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest, type TestOperations } from '../../support/operations.js';

/** The monitor reads the credit once a minute. */
async function readCredit(ops: TestOperations, usd: number) {
  ops.market.setCredit(usd);
  await ops.advance(60);
  await watchMoney(ops.ctx);
}

describe('the credit', () => {
  it('gives a runway, with an alert before it runs out, a worse one when it has, and none after a top-up', async () => {
    const ops = await operationsForTest();
    await ops.run(1);
    await readCredit(ops, 3);
    const message = expect.stringMatching(/^The Vast credit of \$[23]\.\d\d lasts \dh/);
    expect(await ops.alerts()).toMatchObject([{ key: 'credit:low', severity: 'warning', message }]);
    expect((await overview(ops.ctx)).runway_hours).toBeCloseTo(3 / 0.5, 1);

    await readCredit(ops, -1);
    const worse = { key: 'credit:empty', severity: 'critical', message: expect.stringContaining('credit has run out') };
    expect((await ops.alerts()).at(-1)).toMatchObject(worse);
    await readCredit(ops, 5000);
    expect(await ops.alerts()).toEqual([]);
  });

  it('ends the pause of a refused create with a top-up', async () => {
    const ops = await operationsForTest();
    const pause = {
      kind: 'refused',
      market: 'vast',
      reason: 'no credit',
      since: ops.ctx.clock.now(),
      until: null,
    } as const;
    await savePause(ops.ctx.db, pause);
    for (const usd of [5, 5, 4]) await readCredit(ops, usd);
    expect((await overview(ops.ctx)).pauses).toEqual([pause]);
    await readCredit(ops, 6000);
    expect((await overview(ops.ctx)).pauses).toEqual([]);
  });
});
