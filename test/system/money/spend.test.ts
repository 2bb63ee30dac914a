import { randomUUID } from 'node:crypto';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { chargeReadings, chargesFact } from '../../../adapters/postgres/spend.js';
import { addProofs } from '../../../adapters/postgres/vitals.js';
import { dayOf, startOfDayMs } from '../../../domain/spend/period.js';
import type { SpendQuery, SpendReport } from '../../../domain/spend/report.js';
import { dayMs, hourMs, toIso } from '../../../domain/time.js';
import type { InstanceView } from '../../../domain/views/replies.js';
import { offerRow } from '../../../sim/vast/index.js';
import { runDrover } from '../../support/drover-process.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

let fleet: TestFleet;
let worked: InstanceView;
let failed: InstanceView;

const spend = (query: SpendQuery = {}): Promise<SpendReport> => fleet.api.request('GET', '/api/spend', { query });
const makeReadingDue = (): Promise<void> => chargesFact('vast').write(fleet.ctx.db, null);
const chargedUsd = (instance: InstanceView): number => fleet.market.chargedUsd(fleet.rentalOf(instance).id);

beforeAll(async () => {
  const offers = [1, 2, 3].map((id) => ({ ...offerRow({ id, dph: 3 }), inet_down_cost: 0.02 }));
  fleet = await startFleet({
    market: { offers, fate: (rental) => ({ benchRate: rental.offer.id === 2 ? 1 : 100 }) },
  });
  fleet.market.addForeign({ dph: 100 });
  [worked, failed] = await Promise.all([fleet.launch(1), fleet.launch(2)]);
  await fleet.until(worked, 'running');
  await addProofs(fleet.ctx.db, [{ uuid: worked.uuid, proofs: 1000 }]);
  await fleet.api.kill(worked.uuid);
  [worked, failed] = await Promise.all([fleet.until(worked, 'destroyed'), fleet.until(failed, 'destroyed')]);
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

describe('the spend', () => {
  it("agrees with Vast's charges for each instance, and keeps the account's other machines apart", async () => {
    const { by, total, vast } = await spend({ refresh: true });
    for (const instance of [worked, failed]) {
      const row = by.instance?.find(({ key }) => key === instance.label);
      expect(row?.download_usd).toBeCloseTo(2.88, 6);
      expect(row?.usd).toBeCloseTo(instance.cost_usd, 4);
      expect(row?.vast_usd).toBeCloseTo(chargedUsd(instance), 2);
    }
    expect(total.usd).toBeCloseTo(chargedUsd(worked) + chargedUsd(failed), 0);
    expect(vast.other_usd).toBeGreaterThan(0);
  });

  it('counts the machine that failed its benchmark as waste, and into the cost of a proof', async () => {
    const { total } = await spend();
    expect(total.wasted_usd).toBeCloseTo(failed.cost_usd, 4);
    expect(total.proofs).toBeGreaterThanOrEqual(1000);
    expect(total.usd_per_proof).toBeCloseTo(total.usd / (total.proofs ?? 0), 5);
  });

  it('is printed as tables and as CSV', async () => {
    const tables = await runDrover(['spend', '--from', 'yesterday'], fleet.env);
    expect(tables.stdout).toMatch(/Vast charged +\$5\.\d\d[\s\S]*\nDAY [\s\S]*\nINSTANCE [\s\S]*\nHOST [\s\S]*\nGPU /);
    const csv = await runDrover(['spend', '--by', 'instance', '--csv'], fleet.env);
    const rows = parse<{ instance: string }>(csv.stdout, { columns: true });
    expect(rows.map((row) => row.instance).sort()).toEqual([worked.label, failed.label].sort());
  });

  it.each([
    { to: '9999-12-31' },
    { from: '0000-01-01', to: 'Dec 9999' },
    { from: '0001-01-01T00:00+23:59', to: '9999-12-31T23:59-23:59' },
    { from: '9999w' },
  ])('is all in the period %j', async (period) => {
    const [{ total, by }, far] = [await spend({ refresh: true }), await spend(period)];
    expect(far).toMatchObject({ total: { usd: total.usd, rentals: 2 }, by: { day: { length: by.day?.length } } });
    expect(far.vast.other_usd).toBeGreaterThan(0);
    expect(`${far.from} ${far.to}`).toMatch(/^\d{4}-\S+Z \d{4}-\S+Z$/);
  });

  it.each([{ to: '0000-01-01' }, { to: '1969-12-31' }, { from: '9999-12-31T12:00', to: '9999-12-31' }])(
    'is nothing in the period %j',
    async (period) => {
      const nothing = { total: { usd: 0, rentals: 0 }, by: { day: [] }, vast: { other_usd: 0, problem: null } };
      expect(await spend({ ...period, refresh: true })).toMatchObject(nothing);
    },
  );

  it('refuses a date that is none', async () => {
    await expect(spend({ from: '31 Feb' })).rejects.toMatchObject({
      status: 400,
      message: expect.stringMatching(/"31 Feb" is not a date/),
    });
  });

  it('keeps the last figures, and says why, when Vast does not answer', async () => {
    const before = await spend({ refresh: true });
    const outage = fleet.market.inject('outage', { times: Infinity });
    const during = await spend({ refresh: true }).finally(outage.clear);
    expect(during.total).toEqual(before.total);
    expect(during.vast.problem).toMatch(/^Cannot read the charges/);
  });

  it('catches up on past days by itself, and reads no settled day twice', async () => {
    const startMs = startOfDayMs(Date.now()) - 14 * dayMs;
    const span = { started_at: toIso(startMs + 22 * hourMs), ended_at: toIso(startMs + 25 * hourMs) };
    const rental = {
      uuid: randomUUID(),
      market: 'vast',
      label: 'C.5',
      host: 'vast:5',
      gpu_name: 'L4',
      num_gpus: 1,
      ran: true,
    };
    await fleet.ctx.db
      .insertInto('ledger')
      .values({ ...rental, ...span, gpu_dph: 1, disk_dph: 0 })
      .execute();
    const past = { from: dayOf(startMs), to: dayOf(startMs + dayMs), by: 'day' } as const;
    const days = [2, 1].map((usd) => ({ usd, vast_usd: 0 }));
    await eventually(async () => {
      await makeReadingDue();
      expect((await spend(past)).by.day).toMatchObject(days);
    });

    const period = { fromMs: startMs, toMs: startMs + 2 * dayMs };
    const readings = await chargeReadings(fleet.ctx.db, 'vast', period);
    await spend({ ...past, refresh: true });
    expect(await chargeReadings(fleet.ctx.db, 'vast', period)).toEqual(readings);
  });

  it('raises an alert when Vast charges more than the ledger explains', async () => {
    await fleet.api.setConfig({ params_gb: 0 });
    await fleet.until(await fleet.launch(3), 'running');
    await fleet.monitorPasses(0);
    await makeReadingDue();
    await fleet.alert(/^Vast charged \$.*the ledger has .*drover spend --from/);
  });
});
