import { mkdirSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startRunPod } from '../../../sim/runpod/index.js';
import { startMarket } from '../../../sim/vast/index.js';
import { embeddedDatabaseDir } from '../../../workers/embedded/postgres.js';
import { runDrover, spawnDrover } from '../../support/drover-process.js';
import { plainPod, runPodVariables } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { scratchDir } from '../../support/servers.js';

const deadApi = async () => (await scriptedServer((response) => response.destroy())).origin;

/** A machine on each market, and no record of either. */
async function onBoth() {
  const [vast, runPod] = await Promise.all([startMarket({ offers: [] }), startRunPod()]);
  onTestFinished(async () => void (await Promise.all([vast.close(), runPod.close()])));
  const [machine, pod] = [vast, runPod].map((market) => market.addForeign({ label: 'drover:default:aaaa:1' }));
  const env = {
    DROVER_DATA_DIR: scratchDir(),
    VAST_URL: vast.url,
    VAST_API_KEY: 'test-vast-key-0123456789',
    VAST_PACING: 'off',
    ...runPodVariables(runPod),
    VAST_MANAGER_URL: await deadApi(),
  };
  mkdirSync(embeddedDatabaseDir(env.DROVER_DATA_DIR));
  return { vast, runPod, machine, pod, env, standing: () => [machine, pod].map((each) => each.destroyedAtMs === null) };
}

describe('drover panic on several markets', () => {
  it('lists both before its one question, and destroys on both', async () => {
    const { env, standing } = await onBoth();
    const asked = await runDrover(['panic'], env);
    expect([asked.stdout.match(/^[CR]\./gm).sort(), asked.stderr.match(/No machine was destroyed/g).length]).toEqual([
      ['C.', 'R.'],
      1,
    ]);
    expect(standing()).toEqual([true, true]);
    const stdout = expect.stringMatching(/Destroyed 2 machines.*Vast lists no.*RunPod lists no/s);
    expect(await runDrover(['panic', '--yes'], env)).toMatchObject({ code: 0, stdout });
    expect(standing()).toEqual([false, false]);
  });

  it('destroys on one market while it is still trying the other', async () => {
    const { vast, pod, env, standing } = await onBoth();
    vast.inject('outage', { times: Infinity });
    const panic = spawnDrover(['panic', '--yes'], env);
    await panic.prints(`R.${pod.id} is gone.`);
    expect(standing()).toEqual([true, false]);
    vast.clearFaults();
    expect([(await panic.ended).code, standing()]).toEqual([0, [false, false]]);
  });

  it.each([
    ['refused', {}],
    ['malformed', { RUNPOD_API_KEY: 'two words' }],
  ])("destroys on Vast and exits 1 when RunPod's key is %s", async (_, changes) => {
    const { runPod, env, standing } = await onBoth();
    runPod.inject('bad-key', { times: Infinity });
    const stderr = expect.stringMatching(/RUNPOD_API_KEY.*RunPod .* may still have machines.*RunPod's console/s);
    expect(await runDrover(['panic', '--yes'], { ...env, ...changes })).toMatchObject({ code: 1, stderr });
    expect(standing()).toEqual([false, true]);
  });

  it("works with RunPod's key alone, and says that it did not look at Vast", async () => {
    const { env, standing } = await onBoth();
    const stdout = expect.stringContaining('Vast was not looked at, because VAST_API_KEY is not set. If the fleet');
    expect(await runDrover(['panic', '--yes'], { ...env, VAST_API_KEY: undefined })).toMatchObject({ code: 0, stdout });
    expect(standing()).toEqual([true, false]);
  });

  it("judges a market that it cannot see by drover's records", async () => {
    const ops = await operationsForTest({ runPod: {} });
    const recorded = { ...(await onBoth()).env, DROVER_FLEET: ops.ctx.fleet, DATABASE_URL: ops.databaseUrl };
    const unused = await runDrover(['panic', '--yes'], { ...recorded, RUNPOD_API_KEY: 'two words' });
    expect(unused).toMatchObject({ code: 0, stdout: expect.stringContaining('records show no machine there') });

    await ops.ctx.db.deleteFrom('pauses').execute();
    await ops.set({ markets: 'vast,runpod' });
    const { label } = await ops.rent(plainPod);
    const stderr = expect.stringMatching(new RegExp(`RUNPOD_API_KEY is not set.*not confirmed gone: ${label}`));
    expect(await runDrover(['panic', '--yes'], { ...recorded, RUNPOD_API_KEY: undefined })).toMatchObject({
      code: 1,
      stderr,
    });
  });
});
