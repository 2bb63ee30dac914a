import { expect, it } from 'vitest';
import { chargeReadings } from '../../../adapters/postgres/spend.js';
import { dayOf } from '../../../domain/spend/period.js';
import { reconcileCharges } from '../../../operations/spend/watch.js';
import { offerRow } from '../../../sim/vast/index.js';
import { operationsForTest } from '../../support/operations.js';

const daySeconds = 86_400;

it("reads a day's charges for a week after its end, and alerts on one that comes late", async () => {
  const ops = await operationsForTest({ market: { offers: [offerRow({ id: 1, fields: { inet_down_cost: 0.1 } })] } });
  const day = dayOf(ops.ctx.clock.nowMs());
  const rental = ops.rentalOf(await ops.run(1));
  async function readAfter(days: number) {
    await ops.advance(days * daySeconds);
    await reconcileCharges(ops.ctx);
    return (await chargeReadings(ops.ctx.db, 'vast', { fromMs: 0, toMs: ops.ctx.clock.nowMs() })).get(day);
  }
  await readAfter(3);
  expect(await ops.alerts()).toEqual([]);

  rental.downloads.push({ atMs: rental.createdAtMs, gb: 1000 });
  expect(await readAfter(4)).toBe(ops.ctx.clock.now());
  expect(await ops.alerts()).toMatchObject([{ key: `charges:${day}` }]);
  const last = await readAfter(1);
  expect(await readAfter(1)).toBe(last);
});
