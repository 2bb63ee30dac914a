import { describe, expect, it } from 'vitest';
import { offerRow, queryOf, vastThatAnswers } from './scripted-vast.js';

async function idsFound(filter: string, ...rows: unknown[]): Promise<number[]> {
  const { vast } = await vastThatAnswers({ body: { offers: rows } });
  return (await vast.search(queryOf(filter))).offers.map(({ offer }) => offer.offer_id);
}

describe('a search', () => {
  it('asks for the cheapest 64 offers that have the disk, priced with it', async () => {
    const { vast, requests } = await vastThatAnswers({ body: { offers: [] } });
    await vast.search(queryOf('disk_space>=100 id=5'));
    await vast.search(queryOf('disk_space>=400'));
    expect(requests[0]?.body).toEqual({
      verified: { eq: true },
      external: { eq: false },
      rentable: { eq: true },
      disk_space: { gte: 250 },
      ask_contract_id: { eq: 5 },
      type: 'on-demand',
      order: [['dph_total', 'asc']],
      limit: 64,
      allocated_storage: 250,
    });
    expect(requests[1]?.body.disk_space).toEqual({ gte: 400 });
  });

  it("gives the offer's share of its host, at the price for our disk", async () => {
    const { vast } = await vastThatAnswers({ body: { offers: [offerRow({ public_ipaddr: '203.0.113.1' })] } });
    const [found] = (await vast.search(queryOf('', 200))).offers;
    expect(found?.offer).toMatchObject({ gpu_ram_gb: 24.564, cpu_ram_gb: 256, cpu_cores: 32, max_disk_gb: 900 });
    expect(found?.offer.dph).toBeCloseTo(0.45, 9);
    expect(found?.offer.disk_dph).toBeCloseTo(0.05, 9);
    expect(found?.fields).toMatchObject({ id: 1, gpu_ram: 24_564, dph_total: found?.offer.dph });
    expect(found?.fields).not.toHaveProperty('public_ipaddr');
  });

  it.each([
    ['', { verification: 'deverified' }],
    ['', { external: true }],
    ['', { rentable: false }],
    ['', { disk_space: 249 }],
    ['dph<=0.4625', { storage_cost: 0.19 }],
    ['datacenter=false', { hosting_type: 1 }],
    ['geolocation=US', { geolocation: 'Ontario, CA' }],
    ['geolocation notin [CN]', { geolocation: ', CN' }],
    ['geolocation notin [CN]', { geolocation: null }],
    ['driver_version>=550.9', { driver_version: '550.8.99' }],
    ['cpu_cores>25', { cpu_cores: null }],
    ['gpu_name in [RTX_4090]', { gpu_name: 'RTX 4090D' }],
    ['reliability>0.98', { reliability2: 0.9 }],
    ['ubuntu_version>=22.04', { os_version: '20.04' }],
    ['has_avx=true', { has_avx: 0 }],
  ])('under the filter "%s" drops an offer with %j that Vast let through', async (filter, flaw) => {
    expect(await idsFound(filter, offerRow(), offerRow({ id: 2, ...flaw }))).toEqual([1]);
  });

  it('skips odd rows and repeats, and sorts the rest by price', async () => {
    const unpriced = offerRow({ id: 3, dph_base: null, dph_total: null });
    const odd = [null, 'x', {}, unpriced, offerRow({ id: 4, num_gpus: 0 }), offerRow({ id: 5, dph_base: 0 })];
    const inStrings = offerRow({ id: '2', dph_base: '0.1', cpu_name: 7 });
    expect(await idsFound('', offerRow(), ...odd, inStrings, offerRow())).toEqual([2, 1]);
  });

  it("keeps control characters in a host's text away from the terminal", async () => {
    const { vast } = await vastThatAnswers({ body: { offers: [offerRow({ cpu_name: 'EPYC\u001b[2J\n7702' })] } });
    const [found] = (await vast.search(queryOf(''))).offers;
    expect([found?.offer.cpu_name, found?.fields.cpu_name]).toEqual(['EPYC [2J 7702', 'EPYC [2J 7702']);
  });

  it.each([{ success: false, offers: [] }, {}, '<html>'])('does not take %j for an empty market', async (body) => {
    const { vast } = await vastThatAnswers({ body });
    await expect(vast.search(queryOf(''))).rejects.toThrow(/^Cannot search offers/);
  });
});

describe('a quote', () => {
  it('finds an unverified offer by ask_contract_id, for one row of the quota', async () => {
    const { vast, requests } = await vastThatAnswers({ body: { offers: [offerRow({ verification: 'unverified' })] } });
    expect((await vast.quote(1, queryOf('')))?.offer.offer_id).toBe(1);
    expect(requests[0]?.body).toMatchObject({ ask_contract_id: { eq: 1 }, limit: 1 });
    expect(requests[0]?.body).not.toHaveProperty('verified');
  });

  it('holds the offer against every field of the filter, and against the defaults of a search', async () => {
    const passes = async (filter: string, changes = {}) => {
      const { vast } = await vastThatAnswers({ body: { offers: [offerRow(changes)] } });
      return (await vast.quote(1, queryOf(filter)))?.passesFilter;
    };
    expect(await passes('geolocation=US dph<=0.4625')).toBe(true);
    expect([await passes('geolocation=CA'), await passes('dph<=0.45')]).toEqual([false, false]);
    expect(await passes('', { verification: 'deverified' })).toBe(false);
  });

  it.each([{ id: 2 }, { rentable: false }, { disk_space: 100 }])('is null for an offer with %j', async (flaw) => {
    const { vast } = await vastThatAnswers({ body: { offers: [offerRow(flaw)] } });
    expect(await vast.quote(1, queryOf(''))).toBeNull();
  });
});

it("lists one host's offers and no other's", async () => {
  const { vast } = await vastThatAnswers({ body: { offers: [offerRow(), offerRow({ id: 2, machine_id: 71 })] } });
  expect((await vast.offersOfHost('71', 250)).map(({ offer }) => offer.offer_id)).toEqual([2]);
});
