import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, it } from 'vitest';
import { DroverClient } from '../../api/client.js';
import { packageRoot } from '../../workers/package-files.js';
import { filledIn } from '../support/blanks.js';
import { spawnDrover } from '../support/drover-process.js';
import { eventually } from '../support/fleet.js';
import { freePort, scratchDir } from '../support/servers.js';

const run = promisify(execFile);

/** Unpacks the tarball outside the checkout. Linking its declared dependencies stands in for the registry. */
async function installTarball(): Promise<string> {
  const dir = scratchDir();
  const packed = await run('npm', ['pack', '--ignore-scripts', '--pack-destination', dir], { cwd: packageRoot });
  await run('tar', ['-xzf', packed.stdout.trim()], { cwd: dir });
  const root = join(dir, 'package');
  for (const name of Object.keys(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).dependencies)) {
    mkdirSync(dirname(join(root, 'node_modules', name)), { recursive: true });
    symlinkSync(join(packageRoot, 'node_modules', name), join(root, 'node_modules', name));
  }
  return root;
}

let root: string;
beforeAll(async () => {
  root = await installTarball();
}, 300_000);

it('runs the demo on both markets and serves its dashboard from the tarball alone', { timeout: 300_000 }, async () => {
  const listen = `127.0.0.1:${await freePort()}`;
  const anyPorts = { DROVER_NODE_LISTEN: '0', DROVER_TEMPORAL_PORT: '0', DROVER_TEMPORAL_UI_PORT: '0' };
  const demo = spawnDrover(['up'], { ...anyPorts, DROVER_LISTEN: listen, DROVER_DATA_DIR: scratchDir() }, root);
  await demo.prints('drover is ready');

  const get = (path: string): Promise<Response> => fetch(new URL(path, `http://${listen}`));
  const script = /src="([^"]+\.js)"/.exec(await (await get('/')).text())?.[1] ?? '/none';
  expect((await get(script)).headers.get('content-type')).toContain('javascript');
  await eventually(async () => {
    const overview = await (await get('/api/overview')).json();
    expect(overview).toMatchObject({ demo: true });
    expect(overview.dph).toBeGreaterThan(0);
    const instances = await new DroverClient({ url: `http://${listen}` }).instances({ live: true });
    expect(new Set(instances.map(({ market }) => market))).toEqual(new Set(['vast', 'runpod']));
  });
});

it("writes a workload's file and tries its commands from the tarball alone", async () => {
  const dir = scratchDir();
  const drover = (...args: string[]) => spawnDrover(args, { DROVER_DATA_DIR: dir }, root).ended;
  await drover('init', '--workload', 'generic');
  const file = join(dir, 'fleet.yaml');
  writeFileSync(file, filledIn(readFileSync(file, 'utf8')));
  expect(await drover('try', '--env', 'DROVER_START_SECONDS=0')).toMatchObject({ code: 0, stderr: '' });
});
