import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { packageRoot } from '../../../workers/package-files.js';
import { calls, clients, notFound, requests, statusOf, steerAgent } from '../../frozen/0.1.0/calls.js';
import { describeInstance, describeOffer } from '../../frozen/0.1.0/words.js';
import { eventually, fleetForTest } from '../../support/fleet.js';
import { scratchDir } from '../../support/servers.js';

// A program in test/frozen is written against one release, and is never edited after it. It imports the built package.

function typeErrors(root: string, release: string) {
  const tsc = join(packageRoot, 'node_modules/typescript/bin/tsc');
  const args = [tsc, '--project', join(root, 'test/frozen', release)];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  return status === 0 ? '' : `tsc ended with ${status}: ${stdout}${stderr}`;
}

/** A copy of the package in whose declarations `from` has become `to`. */
function packageWith(from: RegExp, to: string) {
  const root = scratchDir();
  for (const path of ['package.json', 'test/frozen'])
    cpSync(join(packageRoot, path), join(root, path), { recursive: true });
  symlinkSync(join(packageRoot, 'node_modules'), join(root, 'node_modules'));
  const dist = join(root, 'dist');
  const filter = (path: string) => path.endsWith('.d.ts') || statSync(path).isDirectory();
  cpSync(join(packageRoot, 'dist'), dist, { recursive: true, filter });
  for (const name of readdirSync(dist, { recursive: true }).filter((each) => each.endsWith('.d.ts'))) {
    writeFileSync(join(dist, name), readFileSync(join(dist, name), 'utf8').replace(from, to));
  }
  return root;
}

describe.each(readdirSync(join(packageRoot, 'test/frozen')))('a program written against drover %s', (release) => {
  it("compiles against today's declarations", () => {
    expect(typeErrors(packageRoot, release)).toBe('');
  });

  it.each([
    ['an id became text', /\boffer_id: [^;]+;/g, 'offer_id: string;', /'string' is not assignable to type 'number'/],
    ['an optional field went', /\bcpu_name\?: [^;]+;/g, '', /cpu_name/],
    ['a reply gained a value', /(['"])mass_loss\1,/g, "'mass_loss', 'holiday',", /holiday/],
    ['an input needed one more field', /\bdisk\?:/g, 'region: string; disk?:', /region/],
  ])('would not compile if %s', (_change, from, to, complaint) => {
    expect(typeErrors(packageWith(from, to), release)).toMatch(complaint);
  });
});

describe('the program written against drover 0.1.0', () => {
  it('has every call taken by a fleet of today', async () => {
    const fleet = await fleetForTest({ market: { machines: 'manual' } });
    const [api] = clients(fleet.url, fleet.env);
    const instance = await fleet.walk(await fleet.launch(10));
    expect(describeInstance(instance)).toBe(`${fleet.rentalOf(instance).id} is working`);

    const refused = new Set();
    for (const [method, forms] of Object.entries({ ...calls(api, instance.uuid), request: requests(api) })) {
      for (const call of forms) await call().catch((error) => refused.add(`${method} ${statusOf(error) ?? error}`));
    }
    // This fleet has no cuzk, no queue and no approvals, and a second rollout must wait for the first.
    expect([...refused]).toEqual(['cuzkStatus 404', 'match 409', 'replace 409', 'approve 404', 'reject 404']);
    expect(describeInstance(await api.instance(instance.uuid))).toMatch(/is leaving, because of us$/);
    expect((await api.offers()).offers.map(describeOffer)).toContainEqual(
      expect.stringMatching(/^20\/20\/\d+: 1x .* at \$0\.50$/),
    );
    expect(statusOf(notFound)).toBe(404);

    expect(await steerAgent(fleet.env)).toMatchObject({ doing: expect.any(String), inbox: expect.any(Array) });
    await eventually(async () => expect(await api.config()).toMatchObject({ min_rate: 31, load_timeout: 3600 }));
  });
});
