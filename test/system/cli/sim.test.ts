import { describe, expect, it } from 'vitest';
import { runDrover, spawnDrover } from '../../support/drover-process.js';
import { freePort } from '../../support/free-port.js';
import { tempDir } from '../../support/temp-dir.js';

describe('drover sim', () => {
  it.each([
    [[], 'VAST_URL', '/api/v1/instances/'],
    [['--market', 'runpod'], 'RUNPOD_URL', '/v2/pods'],
  ])('with %j serves the market of %s, and its faults', async (args, variable, listing) => {
    const port = String(await freePort());
    const sim = spawnDrover(['sim', ...args, '--port', port, '--fault', 'list-502=2'], { DROVER_DATA_DIR: tempDir() });
    const url = `http://127.0.0.1:${port}`;
    await sim.prints(`${variable}=${url}`);
    const list = async () => (await fetch(url + listing, { headers: { authorization: 'Bearer any' } })).status;
    expect([await list(), await list(), await list()]).toEqual([502, 502, 200]);
  });

  it.each([
    [['--fault', 'create-stillborn'], /no fault "create-stillborn".*create-failed-start/],
    [['--fault', 'outage=0'], /outage takes a count from 1/],
    [['--offers', 'offers.json'], /--offers takes a search of Vast/],
  ])('refuses %j for RunPod', async (args, stderr) => {
    const ending = await runDrover(['sim', '--market', 'runpod', ...args], { DROVER_DATA_DIR: tempDir() });
    expect(ending).toMatchObject({ code: 1, stderr: expect.stringMatching(stderr) });
  });

  it.each([
    ['vast', '/api/v1/instances/'],
    ['runpod', '/v2/pods'],
  ])('with --run-commands on %s says so, and takes only the key that it prints', async (market, listing) => {
    const sim = spawnDrover(['sim', '--market', market, '--run-commands'], { DROVER_DATA_DIR: tempDir() });
    const output = await sim.prints('Use it with');
    expect(output).toContain("RUNS THE FLEET'S COMMANDS ON THIS COMPUTER");
    const [, url, key] = /_URL=(\S+) \w+_API_KEY=(\S+)/.exec(output);
    const admits = async (key: string) =>
      (await fetch(url + listing, { headers: { authorization: `Bearer ${key}` } })).ok;
    expect([await admits(key), await admits('any')]).toEqual([true, false]);
  });
});
