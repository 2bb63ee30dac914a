import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { type CliSearch, findTemporalCli } from '../../../workers/embedded/temporal-cli.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { tempDir } from '../../support/temp-dir.js';

function dirWithScript(name: string, body = ''): string {
  const dir = tempDir();
  writeFileSync(join(dir, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return dir;
}

const archive = (): Buffer => execFileSync('tar', ['-cz', '-C', dirWithScript('temporal', '# downloaded'), 'temporal']);

/** An empty PATH and cache, and a download server on loopback that sends `body`. */
async function bareMachine(body: Buffer): Promise<CliSearch & { cacheDir: string; requests: string[] }> {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url ?? '');
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const downloadOrigin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { searchPath: tempDir(), cacheDir: tempDir(), downloadOrigin, requests };
}

describe("finding Temporal's CLI", () => {
  beforeEach(() => void vi.stubEnv('no_proxy', '127.0.0.1'));

  it('prefers the variable to PATH, and PATH to the cache', async () => {
    const [named, searchPath, cacheDir] = ['temporal', 'temporal', 'temporal-1.7.0'].map((name) => dirWithScript(name));
    const search = { ...(await bareMachine(archive())), searchPath, cacheDir };
    expect(await findTemporalCli({ ...search, cli: `${named}/temporal` })).toBe(`${named}/temporal`);
    expect(await findTemporalCli(search)).toBe(`${searchPath}/temporal`);
    expect(await findTemporalCli({ ...search, searchPath: '' })).toBe(`${cacheDir}/temporal-1.7.0`);
    await expect(findTemporalCli({ ...search, cli: named })).rejects.toThrow('DROVER_TEMPORAL_CLI names');
  });

  it('downloads it once when conda fails, and says so', async () => {
    const search = { ...(await bareMachine(archive())), searchPath: dirWithScript('conda', 'exit 1') };
    const onProgress = vi.fn();
    expect(readFileSync(await findTemporalCli({ ...search, onProgress }), 'utf8')).toContain('# downloaded');
    await findTemporalCli(search);
    expect(search.requests).toEqual([expect.stringContaining(`/cli/archive/v1.7.0?platform=${process.platform}`)]);
    expect(onProgress).toHaveBeenCalledWith(expect.stringContaining('from conda-forge'));
  });

  it('asks conda for the pinned version, and neither uses nor removes a cached binary of an unknown version', async () => {
    const conda =
      'echo "$@" > "$0.args"; mkdir -p "$5/bin"; printf "#!/bin/sh\\n# from conda" > "$5/bin/temporal"; chmod +x "$5/bin/temporal"';
    const [searchPath, cacheDir] = [dirWithScript('conda', conda), dirWithScript('temporal', '# any version')];
    const cli = await findTemporalCli({ ...(await bareMachine(archive())), searchPath, cacheDir });
    expect(readFileSync(cli, 'utf8')).toContain('# from conda');
    expect(readFileSync(join(searchPath, 'conda.args'), 'utf8')).toContain('temporalio-cli==1.7.0');
    expect(readdirSync(cacheDir).sort()).toEqual(['temporal', 'temporal-1.7.0']);
  });

  it('follows the download to where it is redirected', async () => {
    const search = await bareMachine(archive());
    const { origin } = await scriptedServer({
      status: 302,
      headers: { location: `${search.downloadOrigin}/file` },
      body: '',
    });
    expect(readFileSync(await findTemporalCli({ ...search, downloadOrigin: origin }), 'utf8')).toContain(
      '# downloaded',
    );
  });

  it('caches nothing of a broken download, and says what to install', async () => {
    const search = await bareMachine(archive().subarray(0, 40));
    await expect(findTemporalCli(search)).rejects.toThrow(/Install it yourself.*DROVER_TEMPORAL_CLI/);
    expect(readdirSync(search.cacheDir)).toEqual([]);
  });
});
