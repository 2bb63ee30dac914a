import { describe, expect, it } from 'vitest';
import { killForOperator } from '../../../operations/instance/end.js';
import { findOffers, fleetQuery } from '../../../operations/market/offers.js';
import { readSettings } from '../../../operations/settings.js';
import { operationsForTest } from '../../support/operations.js';

describe('a rental', () => {
  it('bills from its create until its destroy is confirmed', async () => {
    const ops = await operationsForTest();
    const machine = await ops.run(1);
    expect(machine).toMatchObject({ state: 'running', bench_rate: 100, quoted_dph: 0.5 });
    await ops.advance(3600);
    await killForOperator(ops.ctx, { instance: machine.uuid });
    expect(ops.market.live()).toHaveLength(1);
    expect(await ops.destroy(machine)).toMatchObject({ kill_cause: 'manual', destroyed_at: ops.ctx.clock.now() });
    expect(ops.market.live()).toEqual([]);
    expect(await ops.alerts()).toEqual([]);
  });
});

describe('the offer cache', () => {
  it('serves one search for minutes, and then searches again', async () => {
    const ops = await operationsForTest({ pacing: true });
    const search = async () =>
      findOffers(ops.ctx, ops.ctx.markets.named('vast'), fleetQuery(await readSettings(ops.ctx)));
    await search();
    await ops.advance(60);
    expect((await search()).offers).toHaveLength(20);
    expect(ops.market.requests('search')).toBe(1);
    await ops.advance(3600);
    await search();
    expect(ops.market.requests('search')).toBe(2);
  });
});
