import { describe, expect, it } from 'vitest';
import { filterProblem } from '../../../adapters/market/filter.js';
import { offerRow } from '../../../sim/vast/index.js';
import { queryOf, offerRow as scriptedRow, vastThatAnswers } from './scripted-vast.js';
import { simulatedVast } from './simulated.js';

describe('a place', () => {
  const places = ['Bavaria, DE', ', IE', 'Texas, US', 'Jalisco, MX', 'Khomas, NA', 'Hanoi, VN', 'London, GB', null];
  const offers = places.map((geolocation, at) => offerRow({ id: at + 1, dph: 1 + at, fields: { geolocation } }));

  it.each([
    ['geolocation=EU', 'DE IE GB'],
    ['geolocation!=eu', 'US MX NA VN'],
    ['georegion=true geolocation=NA', 'US'],
    ['geolocation=North_America', 'US MX'],
    ['geolocation in [LC,Asia,de]', 'DE MX VN'],
    ['geolocation notin [Europe,AF]', 'US MX VN'],
    ['geolocation=EU geolocation notin [UK]', 'DE IE'],
    ['geolocation in [EU,NA] geolocation=EU', 'DE IE GB'],
    ['geolocation!=EU geolocation notin [US]', 'MX NA VN'],
    ['geolocation in [Namibia,"United States"]', 'US NA'],
    ['geolocation=NA geolocation!="Texas, US"', ''],
  ])('in %s finds %j', async (filter, countries) => {
    const { vast } = await simulatedVast({ offers });
    expect(vast.filterProblem(filter)).toBeNull();
    const { offers: found } = await vast.search(queryOf(filter));
    expect(found.map(({ offer }) => offer.location.slice(-2)).join(' ')).toBe(countries);
  });

  it.each([
    ['geolocation=XX', /"geolocation=XX": there is no place "XX". Give a country.*EU/],
    ['geolocation notin [CN,Germny]', /no place "Germny". Did you mean "germany"/],
    ['geolocation!=Texas', /no place "Texas"/],
    ['geolocation=DE1', /no place "DE1"/],
  ])('is refused in %s', (filter, message) => {
    expect(filterProblem(filter)).toMatch(message);
  });
});

describe('a search that finds nothing', () => {
  const offers = [
    offerRow({ id: 1, dph: 0.3, gpuName: 'RTX 3090' }),
    offerRow({ id: 2, dph: 0.8, gpuName: 'RTX 4090' }),
    offerRow({ id: 3, dph: 0.9, gpuName: 'L40', fields: { verification: 'unverified' } }),
  ];
  const sound = 'num_gpus>=1 gpu_ram>1 cpu_ram>1 inet_down>1 reliability>0.1 cuda_vers>=1 cpu_cores>1';

  it.each([
    [`geolocation=Oceania ${sound}`, 250, /^"geolocation=Oceania" excludes every offer\.$/],
    [`${sound} dph<0.1 inet_up>1`, 250, /^"dph<0.1" excludes/],
    ['gpu_name=RTX_4090 dph<0.5', 250, /^"dph<0.5" excludes every offer that passes the terms before it/],
    ['gpu_name=L40', 250, /default verified=true.*verified=any/],
    [sound, 100_000, /100000 GB of disk_gb/],
  ])('with %s names the cause in at most four searches', async (filter, diskGb, why) => {
    const { vast, market } = await simulatedVast({ offers });
    expect(await vast.whyNoOffers(queryOf(filter, diskGb))).toMatch(why);
    expect(market.requests('search')).toBeLessThanOrEqual(4);
  });

  it('blames no term when the market is empty', async () => {
    expect(await (await simulatedVast({ offers: [] })).vast.whyNoOffers(queryOf(sound))).toBeNull();
  });
});

it("takes a single offer for a list of one, as the example in Vast's schema has it", async () => {
  const { vast } = await vastThatAnswers({ body: { offers: scriptedRow() } });
  expect((await vast.search(queryOf(''))).offers).toMatchObject([{ offer: { offer_id: 1 } }]);
});
