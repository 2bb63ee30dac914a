import { describe, expect, it } from 'vitest';
import { countryOf, gpuNameOf } from '../../../adapters/runpod/hardware.js';
import { offerIdOf, podTypeIn } from '../../../adapters/runpod/names.js';
import { defaultSettings } from '../../../domain/schemas/settings/index.js';
import { gpuType, type RunPodOptions } from '../../../sim/runpod/index.js';
import { simulatedRunPod } from './simulated.js';

const stock = [
  gpuType({ id: 'NVIDIA A40', ramGb: 48, cores: 9, dph: 0.44, gpus: { 'EU-SE-1': 8, 'CA-MTL-1': 2 } }),
  gpuType({
    ...{ id: 'NVIDIA L40', ramGb: 125, cores: 9, dph: 0.82, communityDph: 0.69, cudaVersion: '12.8' },
    gpus: { 'US-KS-2': 8, community: 4 },
  }),
  gpuType({ id: 'NVIDIA H100 PCIe', ramGb: 176, cores: 16, dph: null, communityDph: 1.99, gpus: { community: 1 } }),
];

async function open(options: RunPodOptions = {}) {
  const { market, runPod } = await simulatedRunPod({ stock, ...options });
  const search = async (filter: string) =>
    (await runPod.search({ filter, diskGb: 250 })).offers.map(({ offer }) => offer);
  const ids = async (filter: string) => (await search(filter)).map(({ offer_id }) => String(offer_id).slice(7));
  return { market, runPod, search, ids, why: (filter: string) => runPod.whyNoOffers({ filter, diskGb: 250 }) };
}

describe("RunPod's offers", () => {
  it('have the fewest GPUs that meet the memory, where that many are in stock, at the price with disk', async () => {
    const { market, search } = await open();
    expect(await search('cpu_ram>=128')).toMatchObject([
      { offer_id: 'runpod:3xNVIDIA_A40:EU-SE-1', cpu_ram_gb: 144, cpu_cores: 27, dph: 1.356111, disk_dph: 0.036111 },
      { offer_id: 'runpod:2xNVIDIA_L40:US-KS-2', gpu_name: 'L40', cpu_ram_gb: 250, location: 'US-KS-2, US' },
    ]);
    expect(market.requests('search')).toBe(3);
  });

  it.each([
    ['cpu_ram>=128 dph<=1.5', ['3xNVIDIA_A40:EU-SE-1']],
    ['cpu_ram>=128 dph<=1.33', []],
    ['cpu_ram>=128 num_gpus<=2', ['2xNVIDIA_L40:US-KS-2']],
    ['cpu_cores>30 gpu_name=L40', ['4xNVIDIA_L40:US-KS-2']],
    ['cpu_ram>=1001', []],
    ['geolocation=Europe', ['1xNVIDIA_A40:EU-SE-1']],
    ['geolocation notin [SE,CA] verified=any', ['1xNVIDIA_L40:US-KS-2']],
    ['cuda_vers>=13 geolocation!=CA', ['1xNVIDIA_A40:EU-SE-1']],
    ['cuda_vers>12.8 gpu_name=L40', []],
    ['cuda_vers in [12.8,13.0] cuda_vers>=12.9 gpu_name=L40', []],
    ['cuda_vers=12.8', ['1xNVIDIA_L40:US-KS-2']],
    ['verified=any gpu_name=L40', ['1xNVIDIA_L40:community', '1xNVIDIA_L40:US-KS-2']],
    ['verified=any gpu_name=H100_PCIE', ['1xNVIDIA_H100_PCIe:community']],
    ['machine_id=123', []],
    ['machine_id!=123 gpu_name=L40 reliability>0.999', ['1xNVIDIA_L40:US-KS-2']],
  ])('are, for %s: %j', async (filter, expected) => {
    expect(await (await open()).ids(filter)).toEqual(expected);
  });

  it('name the terms that RunPod cannot judge', async () => {
    const { runPod } = await open();
    const terms = runPod.unjudgedTerms(`${defaultSettings.offer_filter} cuda_vers<14 reliability>0.98`);
    expect(terms).toEqual(['disk_space>=250', 'inet_down>100', 'cuda_vers<14', 'reliability>0.98']);
  });

  it.each([
    ['cpu_ram>=240 dph<=0.9', '"dph<=0.9" excludes every offer that passes the terms before it.'],
    ['cuda_vers>=14', '"cuda_vers>=14" excludes every offer.'],
    [
      'gpu_name=H100_PCIE',
      "Only RunPod's Community cloud has an offer that passes the filter. verified=any allows it.",
    ],
    ['num_gpus=1', null],
  ])('explain what %s finds', async (filter, sentence) => {
    expect(await (await open()).why(filter)).toBe(sentence);
  });

  it('pass no term on memory when RunPod does not say it', async () => {
    const { ids, why } = await open({ olderApi: true });
    expect(await ids('gpu_name=L40')).toHaveLength(1);
    expect(await ids('cpu_ram>=16')).toEqual([]);
    expect(await why('cpu_ram>=16')).toContain('does not say what memory');
  });

  it('are quoted whatever their count and cloud, and not under an id that is malformed', async () => {
    const { runPod } = await open();
    const quote = (id: string) => runPod.quote(id, { filter: '', diskGb: 250 });
    expect(await quote('runpod:4xNVIDIA_L40:community')).toMatchObject({
      offer: { dph: 2.796111 },
      passesFilter: false,
    });
    for (const id of ['runpod:3xNVIDIA_A40:CA-MTL-1', 'runpod:0xNVIDIA_A40:EU-SE-1', 'runpod:1x%:EU-SE-1', 'runpod:']) {
      expect(await quote(id)).toBeNull();
    }
  });

  it.each(['NVIDIA A100-SXM4-80GB', 'NVIDIA RTX PRO 6000 MIG 1g.24gb', 'odd_name: 100%/x'])(
    'have an id that gives back the type %s',
    (gpuId) => {
      const type = { gpuId, count: 8, place: 'EUR-IS-1' };
      expect(offerIdOf(type)).toMatch(/^[\w:.%-]+$/);
      expect(podTypeIn(offerIdOf(type))).toEqual(type);
    },
  );

  it("have the filter's names for GPUs and countries", () => {
    const ids = ['NVIDIA GeForce RTX 4090', 'NVIDIA RTX 6000 Ada Generation', 'NVIDIA H100 80GB HBM3'];
    expect(ids.map(gpuNameOf)).toEqual(['RTX 4090', 'RTX 6000Ada', 'H100 SXM']);
    const places = ['EU-RO-1', 'EUR-IS-1', 'US-CA-2', 'CA-MTL-3', 'AP-JP-1', 'OC-AU-1', 'community'];
    expect(places.map(countryOf)).toEqual(['RO', 'IS', 'US', 'CA', 'JP', 'AU', null]);
  });
});
