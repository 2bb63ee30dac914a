import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { daemonise, isAlive, pidsIn } from '../../support/daemons.js';
import { runDrover, spawnDrover } from '../../support/drover-process.js';
import { tempDir } from '../../support/temp-dir.js';

const folderWith = (fleet: object, files: Record<string, string> = {}): string =>
  tempDir({ 'fleet.yaml': JSON.stringify(fleet), ...files });

describe('drover try', () => {
  it("passes with no drover, gives the commands their secrets and none of drover's, and leaves nothing", async () => {
    const [home, work] = [tempDir(), tempDir()];
    const dir = folderWith(
      {
        env: { DROVER_START_SECONDS: '0', HOME: home, DROVER_STATE_DIR: home, QUEUE: 'real' },
        params_command: `env >seen; ${daemonise(join(work, 'pids'))}; printf '\\033[2J\\033]0;x\\a\\b%s\\n' "$PASSWORD"`,
        run_command: 'exec sleep 600',
      },
      { '.env': 'RUNPOD_API_KEY=own-runpod\nDROVER_NODE_ENV_PASSWORD=open-sesame\nDROVER_LISTEN=nonsense' },
    );
    const env = { DROVER_DATA_DIR: dir, VAST_API_KEY: 'own-vast', DROVER_TOKEN: 'own-token' };
    const { code, stdout } = await runDrover(['try', '--dir', work, '--env', 'QUEUE=test'], env);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^The commands run here, on this computer and outside the image.*\[secret\].*died of the signal/s,
    );
    expect(stdout).not.toMatch(/[^\P{Cc}\n]|sesame/u);
    const seen = readFileSync(join(work, 'seen'), 'utf8');
    expect(seen.split('\n')).toEqual(expect.arrayContaining(['PASSWORD=open-sesame', 'QUEUE=test']));
    expect(seen).not.toMatch(/=own-|drn_|VAST|RUNPOD/);
    expect([pidsIn(join(work, 'pids')).map(isAlive), readdirSync(home)]).toEqual([[false], []]);
  });

  it.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
    ['SIGKILL', null],
  ] as const)('leaves no process and no folder after %s', async (signal, code) => {
    const pidFile = join(tempDir(), 'pids');
    const dir = folderWith({
      params_command: `${daemonise(pidFile)}; echo "$HOME is home"; sleep 600`,
      run_command: 'x',
    });
    const drover = spawnDrover(['try'], { DROVER_DATA_DIR: dir });
    const [, home] = /(\S+) is home/.exec(await drover.prints('is home'));
    await vi.waitUntil(() => pidsIn(pidFile).some(isAlive), 30_000);
    drover.signal(signal);
    expect((await drover.ended).code).toBe(code);
    if (signal === 'SIGKILL') await vi.waitUntil(() => !existsSync(dirname(home)), 30_000);
    expect([pidsIn(pidFile).map(isAlive), existsSync(dirname(home))]).toEqual([[false], false]);
  });

  it.each([
    ['run_command: # FILL IN: your worker', /line 1, run_command: your worker/],
    ['onstart: serve', /onstart replaces the runner/],
    ['run_command: x\nbench_command: echo 1', /Failed: The rate, 1 proofs\/h, is below the pass mark/],
  ])('exits 1 for %j', async (text, stderr) => {
    const ending = await runDrover(['try'], { DROVER_DATA_DIR: tempDir({ 'fleet.yaml': text }) });
    expect(ending).toMatchObject({ code: 1, stderr: expect.stringMatching(stderr) });
  });
});
