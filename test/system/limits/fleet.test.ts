import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { standIn } from '../../../sim/llm/index.js';
import { offerRow } from '../../../sim/vast/index.js';
import { atRest, held } from '../../support/agent.js';
import { eventually, fleetForTest } from '../../support/fleet.js';
import { execute } from '../../support/servers.js';

const dataDir = process.env.DROVER_TEST_DATA;
const auto = { autonomy: 'auto', target_proofs_hr: 300 };

const capacityIs = (fleet, proofsPerHour) =>
  eventually(async () => {
    const overview = await fleet.api.overview();
    expect([overview.running_proofs_hr, overview.projected_proofs_hr]).toEqual([proofsPerHour, proofsPerHour]);
    expect(fleet.market.live()).toHaveLength(proofsPerHour / 100);
  });

describe('a fleet', () => {
  it.each([
    ['the planner alone', undefined, 'pglite'],
    ['an LLM', standIn, undefined],
  ])('reaches its target, replaces a lost machine and stops the surplus, with %s', async (_who, llm, engine) => {
    const fleet = await fleetForTest({ llm, engine, settings: auto });
    await capacityIs(fleet, 300);

    await fleet.monitorPasses(1);
    const [lost] = await fleet.api.instances({ live: true });
    fleet.market.vanish(lost.vast_id);
    await fleet.until(lost, 'destroyed');
    await capacityIs(fleet, 300);

    await fleet.api.setConfig({ target_proofs_hr: 100 });
    await capacityIs(fleet, 100);
    expect(fleet.market.peak().dph).toBeLessThanOrEqual(10);
  });

  it.skipIf(!dataDir)('comes up from a real offer search within its budget (needs DROVER_TEST_DATA)', async () => {
    const { offers } = JSON.parse(readFileSync(join(dataDir, 'vast/offers-2026-07-18.json'), 'utf8'));
    const settings = { ...auto, target_proofs_hr: 200, max_dph: 8, offer_filter: 'verified=any cpu_ram>=200' };
    const fleet = await fleetForTest({ market: { offers }, settings });
    await eventually(async () => expect((await fleet.api.overview()).running_proofs_hr).toBeGreaterThanOrEqual(200));

    expect(fleet.market.peak().dph).toBeLessThanOrEqual(8);
    for (const instance of await fleet.api.instances()) {
      const row = offers.find((each) => each.id === instance.offer.offer_id);
      expect(instance.offer.dph).toBeCloseTo(row.dph_base + (row.storage_cost * 250) / 720);
      expect(row.disk_space).toBeGreaterThanOrEqual(250);
    }
  });

  it('with pacing and the offer cache, does not rent at a price that has jumped since the search', async () => {
    const offersAt = (first: number) => [offerRow({ id: 1, dph: first }), offerRow({ id: 2, dph: 0.6 })];
    const slow = held(standIn);
    const fleet = await fleetForTest({
      env: { VAST_PACING: 'on' },
      market: { offers: offersAt(0.44), rateLimits: true },
      llm: slow.script,
      settings: { ...auto, target_proofs_hr: 20 },
    });
    await slow.asked;
    fleet.market.setOffers(offersAt(4.03));
    await execute(fleet.env.DATABASE_URL, `update searches set searched_at = searched_at - interval '20 seconds'`);
    slow.release();

    await capacityIs(fleet, 100);
    await atRest(fleet);
    expect((await fleet.api.agentRuns()).flatMap(({ actions }) => actions)).toMatchObject([
      { outcome: 'refused', detail: expect.stringMatching(/now costs \$4.03\/h.*\$0.44\/h/) },
      { outcome: 'done', arguments: { offer_id: 2 } },
    ]);
    expect(fleet.market.peak()).toEqual({ dph: 0.6, count: 1 });
  });

  it('pauses launching for a broken image, and wakes by itself to try one machine', async () => {
    let benchRate = 1;
    const settings = { ...auto, target_proofs_hr: 100, max_failed_launches: 2, probe_delay: '1h' };
    const fleet = await fleetForTest({ market: { fate: () => ({ benchRate }) }, settings });
    await fleet.alert(/Launching is paused/);
    await eventually(async () => expect(await fleet.api.instances({ live: true })).toEqual([]));
    const rented = fleet.market.rentals().length;

    benchRate = 100;
    await fleet.api.setConfig({ probe_delay: '1s' });
    await eventually(async () =>
      expect(await fleet.api.overview()).toMatchObject({ running_proofs_hr: 100, pauses: [], alerts: [] }),
    );
    expect(fleet.market.rentals()).toHaveLength(rented + 1);
  });
});
