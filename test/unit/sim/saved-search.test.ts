import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readSavedSearch } from '../../../sim/vast/saved-search.js';
import { MarketClient } from './market-client.js';

const row = { id: 5, machine_id: 9, gpu_name: 'L40S', num_gpus: 2, gpu_ram: 48_000, cpu_ram: 256_000, dph_total: 1.5 };

describe('a saved search', () => {
  it("may be Vast's reply or the CLI's bare array, with repeats and without the minor fields", () => {
    const offers = readSavedSearch(JSON.stringify({ offers: [row] }), 'f');
    expect(offers).toMatchObject([{ ...row, ask_contract_id: 5, dph_base: 1.5 }]);
    expect(readSavedSearch(JSON.stringify([row, row]), 'f')).toEqual(offers);
  });

  it.each([
    ['ID  CUDA  N', /saved.json: it is not JSON/],
    ['{"instances": []}', /must hold \{"offers"/],
    [JSON.stringify([row, { ...row, cpu_ram: 'lots' }]), /offer 2: cpu_ram: .*expected number/],
    [JSON.stringify([{ ...row, dph_total: null }]), /offer 1: it has neither dph_base nor dph_total/],
  ])('is refused with its cause (%#)', (text, message) => {
    expect(() => readSavedSearch(text, 'saved.json')).toThrow(message);
  });
});

interface CliRun {
  argv: string[];
  mock_status: number;
  requests: { method: string; url: string; body: unknown }[];
}

const dataFolder = process.env.DROVER_TEST_DATA;

describe.skipIf(!dataFolder)('the simulator on real data (needs DROVER_TEST_DATA)', () => {
  const read = (name: string): string => readFileSync(join(dataFolder ?? '', 'vast', name), 'utf8');
  const realOffers = () => readSavedSearch(read('offers-2026-07-18.json'), 'offers');

  it('prices real offers as Vast did', async () => {
    const vast = await MarketClient.start({ offers: realOffers() });
    const saved: { id: number; dph_total: number }[] = JSON.parse(read('offers-2026-07-18.json')).offers;
    const served = await vast.search({ allocated_storage: 8 });
    expect(served).toHaveLength(48);
    for (const { id, dph_total } of saved) {
      expect(served.find((offer) => offer.id === id)?.dph_total).toBeCloseTo(dph_total, 9);
    }
  });

  it('gives every real offer a benchmark well above the default pass mark', async () => {
    const vast = await MarketClient.start({ offers: realOffers() });
    for (const { id } of realOffers()) {
      const rental = await vast.rent(id);
      await expect
        .poll(() => rental.machine?.fate.benchRate, { interval: 1, timeout: 20_000 })
        .toBeGreaterThanOrEqual(60);
      await vast.destroy(rental.id);
    }
  });

  it("answers every request that Vast's own CLI was recorded making", async () => {
    const runs: CliRun[] = JSON.parse(read('cli-requests.json')).runs;
    const [offer, other] = realOffers();
    for (const run of runs.filter(({ mock_status }) => mock_status === 200)) {
      // The recorded bid was made up too, and would lose to a real floor.
      const vast = await MarketClient.start({ offers: realOffers().map((row) => ({ ...row, min_bid: 0.1 })) });
      const rental = await vast.rent(Number(other?.id));
      for (let count = 0; count < 25; count++) vast.market.addForeign({ label: 'drover' });
      vast.market.addForeign({ label: 'drover' });
      let last: Record<string, unknown> = {};
      for (const { method, url, body } of run.requests) {
        // The recording server made up the ids, the cursor and the log's address.
        const path = url
          .replace('/123/', `/${offer?.id}/`)
          .replace('/42/', `/${rental.id}/`)
          .replace('dG9r%3D%3D', encodeURIComponent(String(last.next_token)))
          .replace('/mock-log', String(last.result_url).replace(vast.market.url, ''));
        const { status, json } = await vast.call(method, path, body ?? undefined);
        expect({ status, success: json.success ?? true }, run.argv.join(' ')).toEqual({ status: 200, success: true });
        last = json;
      }
    }
  });
});
