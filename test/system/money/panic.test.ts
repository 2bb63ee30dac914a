import { existsSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { panicMarkerPath } from '../../../operations/budget/panic-marker.js';
import { type Market, startMarket } from '../../../sim/vast/index.js';
import { runDrover } from '../../support/drover-process.js';
import { eventually, fleetForTest } from '../../support/fleet.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { scratchDir } from '../../support/servers.js';

async function withEveryServerDown(): Promise<{ market: Market; env: Record<string, string>; ids: number[] }> {
  const market = await startMarket({ offers: [], machines: 'manual' });
  onTestFinished(market.close);
  const ids = ['drover:eu:aaaa:1', 'drover:eu:bbbb:2', 'drover:eu2:aaaa:3'].map(
    (label) => market.addForeign({ label }).id,
  );
  const { host } = new URL((await scriptedServer((response) => response.destroy())).origin);
  const env = {
    DROVER_FLEET: 'eu',
    DROVER_DATA_DIR: scratchDir(),
    VAST_URL: market.url,
    VAST_API_KEY: 'test-vast-key-0123456789',
    VAST_PACING: 'off',
    VAST_MANAGER_URL: `http://${host}`,
    DATABASE_URL: `postgres://drover@${host}/drover`,
    TEMPORAL_ADDRESS: host,
    AGENT_LLM_MODEL: 'without an address',
  };
  return { market, env, ids };
}

const standing = (market: Market): number[] =>
  market.foreign().flatMap(({ id, destroyedAtMs }) => (destroyedAtMs === null ? [id] : []));

describe('drover panic', () => {
  it('only pauses and lists without --yes, and destroys the fleet with it, while every server is down', async () => {
    const { market, env, ids } = await withEveryServerDown();
    const asked = await runDrover(['panic'], env);
    expect(asked).toMatchObject({ code: 1, stderr: expect.stringMatching(/No machine was destroyed.*--yes/) });
    expect(asked.stdout.match(/C\.\d+/g)).toEqual([`C.${ids[0]}`, `C.${ids[1]}`]);
    expect(existsSync(panicMarkerPath(env.DROVER_DATA_DIR ?? ''))).toBe(true);
    expect(standing(market)).toEqual(ids);

    const told = await runDrover(['panic', '--yes'], env);
    expect(told).toMatchObject({ code: 0, stdout: expect.stringContaining('Destroyed 2 machines') });
    expect(standing(market)).toEqual([ids[2]]);
  });

  it('exits 1 and names the machines that Vast keeps', async () => {
    const { market, env, ids } = await withEveryServerDown();
    market.inject('destroy-ignored', { times: Infinity });
    const stderr = expect.stringContaining(`Not confirmed gone, at $0.80/h: C.${ids[0]}, C.${ids[1]}.`);
    expect(await runDrover(['panic', '--yes', '--patience', '1s'], env)).toMatchObject({ code: 1, stderr });
  });

  it('exits 1 when the key is bad, and does not call the fleet empty', async () => {
    const { market, env } = await withEveryServerDown();
    market.inject('bad-key', { times: Infinity });
    const stderr = expect.stringMatching(/Check VAST_API_KEY[\s\S]*may still have machines/);
    expect(await runDrover(['panic', '--yes'], env)).toMatchObject({ code: 1, stderr });
  });

  it('keeps a running drover from renting again until resume, from its own data folder or another', async () => {
    const fleet = await fleetForTest({
      settings: { autonomy: 'auto', target_proofs_hr: 50, agent_interval: '1s', settle_time: '2s' },
    });
    for (const [dataDir, kind] of [
      [fleet.env.DROVER_DATA_DIR ?? '', 'panic'],
      [scratchDir(), 'operator'],
    ] as const) {
      await eventually(async () => expect((await fleet.api.overview()).instances.running).toBeGreaterThan(0));
      expect((await runDrover(['panic', '--yes'], { ...fleet.env, DROVER_DATA_DIR: dataDir })).code).toBe(0);
      await eventually(async () => expect(await fleet.api.instances({ live: true })).toEqual([]));
      await fleet.api.request('POST', '/api/agent/run', { body: {} });
      expect(await fleet.api.instances({ live: true })).toEqual([]);
      expect(fleet.market.live()).toEqual([]);
      expect((await fleet.api.overview()).pauses.map((pause) => pause.kind)).toContain(kind);
      await fleet.api.resume();
    }
  });
});
