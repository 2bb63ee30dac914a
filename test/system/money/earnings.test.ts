import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { dayOf, startOfDayMs } from '../../../domain/spend/period.js';
import { dayMs } from '../../../domain/time.js';
import { dismissAlert } from '../../../operations/alerts/alerts.js';
import { watchEarnings } from '../../../operations/spend/loss.js';
import { spendReport } from '../../../operations/spend/report.js';
import { overview } from '../../../operations/views/overview.js';
import { spendCsv } from '../../../scripts/money/spend-csv.js';
import { describeSpend } from '../../../scripts/money/spend-tables.js';
import { queueForTest } from '../operations/queue.js';
import { endedAlerts, matching } from '../operations/steps.js';

const near = (value: number) => expect.closeTo(value, 2);

/** One machine at $0.50/h that benchmarks 120 an hour and does `completed` a minute, from `hour` UTC on. */
async function earningFleet(hour: number, revenue_per_proof: number | null, completed = 2, options = {}) {
  const settings = { revenue_per_proof, params_gb: 0, unit: 'images', heartbeat_timeout: '1d' };
  const { ops, queue } = await queueForTest({ settings, ...options });
  const midnightMs = startOfDayMs(ops.ctx.clock.nowMs()) + dayMs;
  await ops.advance((midnightMs - ops.ctx.clock.nowMs()) / 1000 + hour * 3600 - 60);
  await queue.play(1);
  const [machine] = await queue.fleet(1, { completed });
  return {
    ...{ ops, queue, machine, day: dayOf(midnightMs) },
    days: async () => (await spendReport(ops.ctx, { by: 'day' })).by.day,
    losses: async () => (await ops.alerts()).filter(({ key }) => key.startsWith('loss:')),
    async work(hours: number) {
      for (let half = 0; half < 2 * hours; half++) {
        await queue.play(30, 30);
        await watchEarnings(ops.ctx);
      }
    },
  };
}

describe('earnings', () => {
  it("come from the fleet's own tasks, on the day that each was completed", async () => {
    const { ops, queue, machine, days, work } = await earningFleet(22, 0.01);
    queue.set('outsider', { completed: 50 });
    await work(2);
    queue.set(machine, { completed: 0 });
    await work(1);
    expect(await days()).toMatchObject([
      { proofs: 240, revenue_usd: 2.4, margin_usd: near(1.4), break_even_usd: expect.closeTo(1 / 240, 5) },
      { proofs: 0, revenue_usd: 0, margin_usd: near(-0.5), break_even_usd: null },
    ]);
    expect((await overview(ops.ctx)).earnings).toMatchObject({ today: { proofs: 0 }, yesterday: { revenue_usd: 2.4 } });
    const report = await spendReport(ops.ctx, {});
    expect(describeSpend(report, 'images')).toMatch(/\$2\.40 revenue, \$0\.90 margin, break-even \$0\.00625 an image/);
    expect(parse(spendCsv(report, 'instance'), { columns: true })).toMatchObject([
      { instance: machine.label, revenue_usd: '2.4', margin_usd: '0.9', break_even_usd: '0.00625' },
    ]);
  });

  it('show only with a price, whose first value covers the past and whose changes leave ended days alone', async () => {
    const { ops, days, work } = await earningFleet(23, null);
    const revenues = async () => (await days()).map((day) => day.revenue_usd);
    await work(2);
    const report = await spendReport(ops.ctx, {});
    const shown = JSON.stringify([report, await overview(ops.ctx)]) + describeSpend(report) + spendCsv(report, 'day');
    expect(shown).not.toMatch(/revenue|margin|earn/i);

    for (const price of [10, 0.01]) {
      await ops.set({ revenue_per_proof: price });
      await watchEarnings(ops.ctx);
    }
    expect(await revenues()).toEqual([1.2, 1.2]);
    await ops.advance(23 * 3600);
    await work(1);
    await ops.set({ revenue_per_proof: 0.02 });
    await watchEarnings(ops.ctx);
    expect((await days()).map(({ revenue_usd, proofs }) => revenue_usd / proofs)).toEqual([0.01, 0.01, 0.02].map(near));
    expect((await revenues())[0]).toBe(1.2);
  });

  it('are unknown where nothing counts tasks, and raise no alert', async () => {
    const { ops, queue, machine, days, work, losses } = await earningFleet(21, 0.0001, 0, { hasSource: false });
    queue.set(machine, null);
    await work(4);
    const unknown = { revenue_usd: null, margin_usd: null, break_even_usd: null };
    expect(await days()).toMatchObject([unknown, unknown]);
    expect(describeSpend(await spendReport(ops.ctx, {}))).toContain('revenue unknown: no proofs were counted');
    expect(await losses()).toEqual([]);
  });

  it('keep their digits at millions of tasks an hour', async () => {
    const { ops, days, work } = await earningFleet(1, 1e-7, 1_000_000);
    await work(1);
    expect(await days()).toMatchObject([{ proofs: 6e7, revenue_usd: 6, usd_per_proof: 8.33e-9 }]);
    expect(describeSpend(await spendReport(ops.ctx, {}))).toContain('60000000 completed at $0.00000000833 each');
  });
});

describe('a day that loses money', () => {
  it('raises one alert as soon as that is certain, with its figures', async () => {
    const { ops, day, work, losses } = await earningFleet(20, 0.001);
    await work(1.5);
    expect(await losses()).toEqual([]);
    await work(0.5);
    const [alert] = await losses();
    expect(alert.message).toMatch(`lost $0.76 so far on ${day}`);
    expect(alert.message).toMatch('$1.00 spent, 240 images at $0.00100, $0.24 revenue');
    await dismissAlert(ops.ctx, alert.id);
    await work(3);
    expect(await losses()).toEqual([]);
  });

  it('raises it at the end of the day if the machines could still have earned it back', async () => {
    const { day, work, losses } = await earningFleet(21, 1, 0);
    await work(2.5);
    expect(await losses()).toEqual([]);
    await work(1.5);
    expect(await losses()).toMatchObject([{ message: matching(new RegExp(`^The fleet lost \\$1\\.50 on ${day}`)) }]);
  });

  it('raises none while a machine is starting, and is resolved by a corrected price', async () => {
    const { ops, queue, day, work, losses } = await earningFleet(1, 0.001);
    const starting = await ops.rent(2);
    await work(2.5);
    expect(await losses()).toEqual([]);
    queue.set(await ops.walk(starting, 'running', 120), { completed: 2 });
    await work(0.5);
    expect(await losses()).toHaveLength(1);
    await ops.set({ revenue_per_proof: 0.1 });
    await work(0.5);
    expect(await endedAlerts(ops)).toContainEqual({ key: `loss:${day}`, ending: 'resolved', outcome: null });
  });

  it('is not made of hours in which the queue did not answer', async () => {
    const { queue, days, work, losses } = await earningFleet(20, 0.005);
    await work(0.5);
    const { document } = queue;
    queue.document = null;
    await work(4);
    queue.document = document;
    await work(0.5);
    expect([(await days()).map(({ proofs }) => proofs), await losses()]).toEqual([[480, 120], []]);
  });
});
