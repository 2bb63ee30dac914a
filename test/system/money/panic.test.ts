import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { storedPauses } from '../../../adapters/postgres/pauses.js';
import { leavePanicMarker, panicMarkerPath } from '../../../operations/budget/panic-marker.js';
import { type Market, offerRow, startMarket } from '../../../sim/vast/index.js';
import { embeddedDatabaseDir } from '../../../workers/embedded/postgres.js';
import { runDrover } from '../../support/drover-process.js';
import { eventually, fleetForTest, TestFleet } from '../../support/fleet.js';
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
    expect(told).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/may NOT be paused[\s\S]*Destroyed 2 machines/),
      stderr: expect.stringMatching(/cannot be sure[\s\S]*API: [\s\S]*Postgres: [\s\S]*Stop every drover worker/),
    });
    expect(standing(market)).toEqual([ids[2]]);
  });

  it('destroys parked and outbid machines too, and their instances end', async () => {
    const fleet = await fleetForTest({
      market: { offers: [1, 2].map((id) => offerRow({ id, usdPerGbMonth: 0.288 })) },
      settings: { disk_gb: 250, max_bid_instances: 1, max_parked: 1, monitor_interval: 1, settle_time: '2s' },
    });
    const firm = await fleet.until(await fleet.launch(1), 'running');
    const bid = await fleet.until(await fleet.api.deploy({ offer_id: 2, bid_dph: 0.5 }), 'running');
    await fleet.api.park(firm.uuid);
    fleet.market.outbid(fleet.rentalOf(bid).id);
    await Promise.all([fleet.until(firm, 'parked'), fleet.until(bid, 'outbid')]);

    expect((await runDrover(['panic', '--yes'], fleet.env)).code).toBe(0);
    expect(fleet.market.live()).toEqual([]);
    await eventually(async () => expect(await fleet.api.instances({ live: true })).toEqual([]));
  });

  it('is sure of the marker beside an embedded database, which only that host can use', async () => {
    const { env } = await withEveryServerDown();
    mkdirSync(embeddedDatabaseDir(env.DROVER_DATA_DIR));
    const embedded = { ...env, DATABASE_URL: undefined };
    expect(await runDrover(['panic', '--yes'], embedded)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Launching is paused'),
    });
    const { origin } = await scriptedServer((response) => response.writeHead(401).end('{"error":"Send a token"}'));
    const leftOver = [env, { ...embedded, VAST_MANAGER_URL: origin }].map((each) =>
      runDrover(['panic', '--yes'], each),
    );
    expect((await Promise.all(leftOver)).map(({ code }) => code)).toEqual([1, 1]);
  });

  it.each([
    [
      "another program's names",
      (path) => writeFileSync(path, 'BASE_URL=x\nDROVER_TOKEN="a b"'),
      /Warning: .env sets BASE_URL/,
    ],
    ['no way to be read', (path) => symlinkSync('.env', path), /Warning: Cannot read/],
  ])('destroys the fleet although .env has %s', async (_, write, warning) => {
    const { market, env, ids } = await withEveryServerDown();
    mkdirSync(embeddedDatabaseDir(env.DROVER_DATA_DIR));
    write(join(env.DROVER_DATA_DIR, '.env'));
    const ending = await runDrover(['panic', '--yes'], { ...env, DATABASE_URL: undefined });
    expect(ending).toMatchObject({ code: 0, stderr: expect.stringMatching(warning) });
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

  it('pauses workers that do not share its data folder, through the API or through Postgres', async () => {
    const fleet = await fleetForTest({
      settings: { autonomy: 'auto', target_proofs_hr: 50, agent_interval: '1s', settle_time: '2s' },
    });
    await fleet.stop();
    const worker = new TestFleet(fleet.market, null, { ...fleet.env, DROVER_DATA_DIR: scratchDir() }, async () => {});
    onTestFinished(() => worker.stop());
    await Promise.all([fleet.start({ roles: ['api'] }), worker.start({ roles: ['worker'] })]);
    const { env: dead } = await withEveryServerDown();
    for (const unusable of [
      { DATABASE_URL: undefined },
      { VAST_MANAGER_URL: dead.VAST_MANAGER_URL, DROVER_DATA_DIR: scratchDir() },
    ]) {
      await eventually(async () => expect((await fleet.api.overview()).instances.running).toBeGreaterThan(0));
      expect((await runDrover(['panic', '--yes'], { ...fleet.env, ...unusable })).code).toBe(0);
      expect((await fleet.api.audit()).find(({ action }) => action === 'panic')).toBeDefined();
      await eventually(async () => expect(await fleet.api.instances({ live: true })).toEqual([]));
      await fleet.api.runAgent();
      expect([await fleet.api.instances({ live: true }), fleet.market.live()]).toEqual([[], []]);
      await fleet.api.resume();
    }

    await leavePanicMarker(fleet.env.DROVER_DATA_DIR);
    await eventually(async () =>
      expect(await storedPauses(worker.ctx.db, worker.ctx.clock.now())).toMatchObject([{ kind: 'panic' }]),
    );
  });
});
