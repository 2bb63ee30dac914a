import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { defaultSettings, type Settings } from '../../../domain/schemas/settings/index.js';
import { checkMarkets } from '../../../scripts/doctor/markets.js';
import { gpuType } from '../../../sim/runpod/index.js';
import { readEnvironment } from '../../../workers/environment.js';
import { plainStock, prepareFleet, type TestFleet } from '../../support/fleet.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await prepareFleet({ runPod: {} });
});
afterAll(() => fleet.close());

/** Each check's finding, as `verdict: detail`. */
async function doctor(changes: Partial<Settings> = {}, env: object = {}): Promise<Record<string, string>> {
  const settings: Settings = {
    ...defaultSettings,
    max_dph: 5,
    image: 'a/b:1',
    markets: ['vast', 'runpod'],
    ...changes,
  };
  const checks = checkMarkets(readEnvironment({ ...fleet.env, ...env }, fleet.env.DROVER_DATA_DIR), settings, null);
  const lines = {};
  for (const [name, finding] of Object.entries(checks))
    lines[name] = `${(await finding).verdict}: ${(await finding).detail}`;
  return lines;
}

describe('drover doctor on several markets', () => {
  it('checks each under its own name', async () => {
    const found = await doctor();
    expect(Object.keys(found).join()).toBe(
      'Vast,Vast SSH key,Vast offers,RunPod,RunPod SSH key,RunPod offers,RunPod settings',
    );
    expect(Object.values(found).filter((finding) => !finding.startsWith('ok'))).toEqual([]);
    expect(found['RunPod offers']).toMatch(/RunPod cannot judge: .*inet_down>100/);
  });

  it("passes with RunPod's key alone once markets says so, and says how to get there", async () => {
    const alone = { VAST_API_KEY: undefined };
    expect(await doctor({ markets: ['vast'] }, alone)).toEqual({
      Vast: expect.stringMatching(/^failed: .*VAST_API_KEY is not set/),
      RunPod: expect.stringMatching(/^warning: .*config set markets=runpod"/),
    });
    expect(JSON.stringify(await doctor({ markets: ['runpod'] }, alone))).not.toMatch(/Vast|failed|warning/);
  });

  it.each(['expired', 'cannot_destroy'] as const)(
    'fails a key that is %s only where the market is in use',
    async (state) => {
      const env = { RUNPOD_API_KEY: `key-that-is-${state}` };
      fleet.runPod.setKey(env.RUNPOD_API_KEY, state);
      expect(await doctor({}, env)).toMatchObject({
        RunPod: expect.stringMatching(/^failed/),
        'RunPod offers': 'skipped: Fix RunPod first.',
        'Vast offers': expect.stringMatching(/^ok/),
      });
      expect((await doctor({ markets: ['vast'] }, env)).RunPod).toMatch(/^warning: .*markets=vast,runpod/);
    },
  );

  it('gives the price that the default filter misses, and fails only if no market has an offer', async () => {
    fleet.runPod.setStock([gpuType({ ramGb: 256, cores: 32, dph: 2 })]);
    onTestFinished(() => fleet.runPod.setStock(plainStock()));
    expect((await doctor())['RunPod offers']).toMatch(/^warning: .*default filter.*from \$2\.04\/h/);
    expect((await doctor({ markets: ['runpod'] })).Offers).toMatch(/^failed: .*default filter/);
  });

  it.each([
    [
      { env: Object.fromEntries(Array.from({ length: 48 }, (_, i) => [`V${i}`, '1'])) },
      {},
      /^failed: .*50 variables.*51/,
    ],
    [{}, { DROVER_NODE_ENV_RUNPOD_API_KEY: 'hunter2' }, /^failed: RUNPOD_API_KEY is passed to machines/],
    [{}, { DROVER_IMAGE_LOGIN: '-u me -p hunter2 ghcr.io' }, /^warning: .*another registry/],
    [{}, { DROVER_IMAGE_LOGIN: 'me:hunter2' }, /^failed: .*must have the form/],
  ])('finds a setting that RunPod cannot take (%#)', async (changes, env, finding) => {
    expect((await doctor(changes, env))['RunPod settings']).toMatch(finding);
  });
});
