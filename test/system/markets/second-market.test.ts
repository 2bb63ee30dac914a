import { describe, expect, it } from 'vitest';
import { Markets } from '../../../domain/market/markets.js';
import { plan } from '../../../domain/planner/index.js';
import { parseSnapshot } from '../../../domain/schemas/snapshot.js';
import { toReleasedSnapshot } from '../../../domain/views/released.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { findInstance } from '../../../operations/instance/find.js';
import { findRentedMachine } from '../../../operations/instance/rent.js';
import { bindMarket } from '../../../operations/market/binding.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { meterMarket } from '../../../operations/monitor/metering.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { spendReport } from '../../../operations/spend/report.js';
import { watchMoney } from '../../../operations/spend/watch.js';
import { listInstances } from '../../../operations/views/instances.js';
import { metricsText } from '../../../operations/views/metrics.js';
import { listOffers } from '../../../operations/views/offers.js';
import { overview } from '../../../operations/views/overview.js';
import { offerRow } from '../../../sim/vast/index.js';
import { operationsForTest } from '../../support/operations.js';
import { stockProvider } from '../../support/stock-market/adapter.js';
import { startStockMarket } from '../../support/stock-market/server.js';

const type = 'stock:type-1';

/** The stock market has one type at $0.40/h. Vast has offers 1 and 2 at $0.50/h. */
async function fleetOnStock({ withVast }: { withVast: boolean }) {
  const offers = [1, 2].map((id) => offerRow({ id }));
  const ops = await operationsForTest({ market: { offers }, settings: { target_proofs_hr: 40 } });
  const { ctx } = ops;
  const stock = await startStockMarket([0.4]);
  const provider = await bindMarket(ctx.db, meterMarket(ctx.db, stockProvider(stock.url, stock.key)), ctx.redact);
  ctx.markets = new Markets([...(withVast ? ctx.markets.all : []), provider]);
  await watchMachines(ctx);
  return { ops, ctx, stock };
}

describe('a fleet on a market with text ids, unnamed hosts and stock by type', () => {
  it('takes a rental from the plan to the bill without Vast, and never names it', async () => {
    const { ops, ctx, stock } = await fleetOnStock({ withVast: false });
    expect(plan(await takeSnapshot(ctx)).launch).toMatchObject([{ offer_id: type }]);
    const row = await ops.walk(await ops.rent(type, { by: 'agent' }));
    expect(row).toMatchObject({ state: 'running', market: 'stock', market_id: 'pod-1x', label: 'S.pod-1x' });
    for (const name of ['S.pod-1x', 'pod-1x']) expect((await findInstance(ctx, name)).uuid).toBe(row.uuid);

    stock.setCondition('pod-1x', 'up');
    await watchMachines(ctx);
    await watchMoney(ctx);
    expect(await listInstances(ctx, { limit: 10 })).toMatchObject([{ vast_id: null, vast_status: 'up' }]);
    expect(await overview(ctx)).toMatchObject({ dph: 0.4, credit_usd: 100, runway_hours: 250, vast: { stale: false } });
    expect(await metricsText(ctx)).toMatch(/^drover_stock_listing_age_seconds\{.*\} 0$/m);
    expect(await hostRecords(ctx)).toMatchObject([{ machine_id: type, rentals: 1, benchmarks: [{ bench_rate: 100 }] }]);

    await ops.advance(3600);
    await killForOperator(ctx, { instance: row.label });
    expect(await ops.destroy(row)).toMatchObject({ destroyed_at: ctx.clock.now() });
    expect([stock.creates(), stock.machineIds()]).toEqual([1, []]);
    const { by, vast } = await spendReport(ctx, { from: '2 days ago', refresh: true });
    expect(by.instance).toMatchObject([{ key: 'S.pod-1x', usd: 0.4, vast_usd: expect.closeTo(0, 1) }]);
    expect(vast).toMatchObject({ problem: null, other_usd: 0 });

    const said = [ops.log, await ops.notifications(), await ops.alerts(), await metricsText(ctx)];
    expect(JSON.stringify(said)).toContain('Destroyed S.pod-1x');
    expect(JSON.stringify(said)).not.toMatch(/vast/i);
    expect(ops.market.requests('user') + ops.market.requests('list') + ops.market.requests('search')).toBe(0);
  });

  it('rents one type again and again, and tells its machines apart by label when a reply is lost', async () => {
    const { ops, ctx, stock } = await fleetOnStock({ withVast: false });
    await ops.set({ target_proofs_hr: 500 });
    const first = await ops.rent(type, { by: 'agent' });
    await ops.launch(type, { by: 'agent' });
    expect(plan(await takeSnapshot(ctx)).launch).toMatchObject([{ offer_id: type }]);
    stock.cause('a create that works, and whose reply is lost');
    const unanswered = await ops.rent(type, { by: 'agent' });
    expect(unanswered.market_id).toBeNull();
    expect([first.label, (await findRentedMachine(ctx, unanswered.uuid)).label]).toEqual(['S.pod-1x', 'S.pod-2x']);
  });
});

describe('a fleet on two markets', () => {
  it('shows the offers of both, and gives a snapshot from which the same plan follows', async () => {
    const { ops, ctx } = await fleetOnStock({ withVast: true });
    expect((await listOffers(ctx)).offers.map(({ id }) => id)).toEqual([type, 1, 2]);
    await ops.runAll(type, 1);
    await ops.set({ target_proofs_hr: 380 });
    const snapshot = await takeSnapshot(ctx);
    const parsed = parseSnapshot(JSON.parse(JSON.stringify(toReleasedSnapshot(snapshot))));
    expect(parsed.host_rates.map(({ host }) => host).sort()).toEqual([type, 'vast:1']);
    expect(plan(parsed)).toEqual(plan(snapshot));
    expect(plan(parsed).launch.map(({ offer_id }) => offer_id)).toEqual([type, 2]);
  });

  it("judges each machine by its own market's listing, while the other's fails", async () => {
    const { ops, ctx, stock } = await fleetOnStock({ withVast: true });
    const rows = await ops.runAll(1, type, type);
    await watchMachines(ctx);
    await ops.advance(600);
    ops.market.inject('list-502');
    await ctx.markets.named('stock').destroy(stock.machineIds()[0]);
    await watchMachines(ctx);
    expect(await ops.states(rows)).toEqual(['running', 'killed', 'running']);
    expect((await overview(ctx)).vast.stale).toBe(true);
  });

  it("keeps the alert for one market's credit, however much the other has", async () => {
    const { ops, ctx } = await fleetOnStock({ withVast: true });
    await ops.runAll(1, type);
    ops.market.setCredit(2);
    await watchMoney(ctx);
    expect(await ops.alerts()).toMatchObject([
      { key: 'credit:low', message: expect.stringMatching(/^The Vast credit/) },
    ]);
    expect(await overview(ctx)).toMatchObject({
      credit_usd: expect.closeTo(102, 1),
      runway_hours: expect.closeTo(4, 1),
    });
  });
});
