import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { standIn } from '../../../sim/llm/index.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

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

  it('rents nothing without a budget, an image or a node URL, and says why', async () => {
    const fleet = await fleetForTest({
      env: { DROVER_NODE_URL: '' },
      settings: { ...auto, max_dph: null, image: null },
    });
    expect((await fleet.api.overview()).missing.join()).toMatch(/max_dph.*image.*DROVER_NODE_URL/);
    await expect(fleet.launch()).rejects.toMatchObject({
      status: 409,
      message: expect.stringContaining('max_dph is 0'),
    });
    await eventually(async () => {
      const runs = await fleet.api.request('GET', '/api/agent/runs');
      expect(runs.at(-1)?.summary).toContain('max_dph');
    });
    expect(fleet.market.requests('create')).toBe(0);
  });
});
