import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { dayOf } from '../../../domain/spend/period.js';
import { spendReport } from '../../../operations/spend/report.js';
import { reconcileCharges, watchMoney } from '../../../operations/spend/watch.js';
import { spendCsv } from '../../../scripts/money/spend-csv.js';
import { describeSpend } from '../../../scripts/money/spend-tables.js';
import { offerRow } from '../../../sim/vast/index.js';
import { plainPod } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { matching, untilCleared } from '../operations/steps.js';

const withBothKeys = (...markets: string[]) =>
  operationsForTest({
    market: { offers: [offerRow({ id: 1, fields: { inet_down_cost: 0.1 } })] },
    runPod: {},
    settings: { markets },
  });

/** Vast has charged $3 for a download, and RunPod far more than the pod's price. */
async function charged() {
  const ops = await withBothKeys('vast', 'runpod');
  const machine = ops.rentalOf(await ops.run(1));
  await ops.run(plainPod);
  machine.downloads.push({ atMs: machine.createdAtMs, gb: 30 });
  ops.runPod.setCredit(1e9);
  ops.runPod.rentals()[0].periods[0].gpuDph = 1e8;
  return ops;
}

async function readCredit(ops) {
  await ops.advance(600);
  await watchMoney(ops.ctx);
  return (await ops.alerts()).map(({ key, message }) => `${key} ${message}`);
}

describe('the charges of two markets', () => {
  it('stand each under its own name, in the report, the tables, the CSV and the alerts', async () => {
    const ops = await charged();
    await reconcileCharges(ops.ctx);
    const report = await spendReport(ops.ctx, {});
    const { vast, runpod } = report.total.markets;
    expect([report.total.vast_usd, vast.charged_usd]).toEqual([expect.closeTo(3, 1), expect.closeTo(3, 1)]);
    expect(runpod.charged_usd).toBeGreaterThan(20);
    expect(vast.usd + runpod.usd).toBeCloseTo(report.total.usd, 5);
    expect(describeSpend(report)).toMatch(/Vast charged +\$3\.0\d .*\nRunPod charged +\$\d.*VAST +RUNPOD/s);
    expect(parse(spendCsv(report, 'host'), { columns: true })).toContainEqual(
      expect.objectContaining({ host: plainPod, vast_usd: '0', runpod_usd: String(runpod.charged_usd) }),
    );
    const key = `charges:${dayOf(ops.ctx.clock.nowMs())}:runpod`;
    expect(await ops.alerts()).toMatchObject([{ key, message: matching(/^RunPod charged/) }]);
  });

  it("lose nothing of one market's reading when the other's fails", async () => {
    const ops = await charged();
    ops.runPod.inject('no-routes', untilCleared);
    const { total, vast, markets } = await spendReport(ops.ctx, { refresh: true });
    expect(total).toMatchObject({ vast_usd: expect.closeTo(3, 1), markets: { runpod: { charged_usd: null } } });
    expect(vast).toMatchObject({ problem: null, read_at: ops.ctx.clock.now() });
    expect(markets[1]).toMatchObject({ name: 'runpod', problem: matching(/RunPod/), read_at: null });
  });
});

describe('the credit of two markets', () => {
  it("raises an alert for the one that runs short, whatever the other's", async () => {
    const ops = await withBothKeys('vast', 'runpod');
    await ops.run(plainPod);
    ops.runPod.setCredit(2);
    expect(await readCredit(ops)).toEqual([matching(/^credit:low:runpod The RunPod credit of .* lasts 3h/)]);
    ops.runPod.setCredit(-0.01);
    const [empty, ...others] = await readCredit(ops);
    expect([empty, others]).toEqual([matching(/^credit:empty:runpod /), []]);
    expect(empty).not.toMatch(/Vast|billing their disks/);
  });

  it('is no concern once a market is neither rented on nor has machines', async () => {
    const ops = await withBothKeys('vast', 'runpod');
    ops.runPod.setCredit(-0.01);
    expect(await readCredit(ops)).toHaveLength(1);
    await ops.set({ markets: ['vast'] });
    ops.runPod.inject('bad-key', untilCleared);
    expect(await readCredit(ops)).toEqual([]);
    const report = await spendReport(ops.ctx, { refresh: true });
    expect(describeSpend(report) + spendCsv(report, 'day')).not.toMatch(/runpod/i);
  });
});
