import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createDocumentWorkload } from '../../../adapters/demand/index.js';
import { checkDemand } from '../../../scripts/doctor/services.js';
import { findOnPath } from '../../../workers/embedded/temporal-cli.js';
import { readEnvironment } from '../../../workers/environment.js';
import { freePort } from '../../support/free-port.js';
import { tempDir } from '../../support/temp-dir.js';

const { PATH } = process.env;
const hasRedis = findOnPath('redis-server', PATH) !== undefined;

function commandSource(DEMAND_COMMAND: string, { env = {}, files = {}, timeoutMs = 10_000 } = {}) {
  const cwd = tempDir(files);
  const environment = readEnvironment({ PATH, DEMAND_COMMAND, ...env }, cwd);
  const workload = createDocumentWorkload(environment.demand, timeoutMs);
  return {
    workload,
    figures: async () => (await workload.read(null)).figures,
    doctor: () => checkDemand(environment),
    written: (name: string) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8').trim() : ''),
  };
}

const isAlive = (pid: string): boolean => /^[^Z]/.test(`${spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout}`.trim());

async function expectGone(pid: string): Promise<void> {
  expect(pid).toMatch(/^\d+$/);
  await vi.waitFor(() => expect(isAlive(pid)).toBe(false), 5000);
}

describe('DEMAND_COMMAND', () => {
  it.each([
    ['echo 0', 0, 0],
    [String.raw`printf '\357\273\277   42\r\n\n'`, 42, 0],
    [`echo '"42"'`, 42, 0],
    ['echo 42 # a comment', 42, 0],
    ['echo warning >&2; echo 42 & wait', 42, 0],
    [`echo '{"pending": "4",'; echo '"running": 2}'`, 4, 2],
  ])('reads %s', async (command, pending, running) => {
    expect(await commandSource(command).figures()).toMatchObject({ pending, running });
  });

  it.each([
    ['true', 'it printed nothing'],
    ['cat', 'it printed nothing'],
    ['echo 0; exit 3', 'it exited with 3'],
    ['no-such-program', 'was not found'],
    ['echo "unclosed', 'it exited with 2'],
    ['echo -1', 'neither one number'],
    ['echo NaN', 'neither one number'],
    ['echo null', 'neither one number'],
    ['echo 1; echo 200', 'neither one number'],
    ['echo 1 200', 'neither one number'],
    [`echo '{"pending":null,"running":0}'`, 'pending must be a number'],
    [`echo '{"pending":1'`, 'not JSON'],
    ['yes', 'over 1 MiB'],
    ['yes >&2', 'over 1 MiB'],
  ])('takes %s as unknown, never as zero', async (command, problem) => {
    await expect(commandSource(command).figures()).rejects.toThrow(problem);
  });

  it("gets the variables of the process and of .env, but none of drover's", async () => {
    const env = { VAST_API_KEY: 'own-1', DROVER_NODE_ENV_X: 'own-2', AWS_REGION: 'eu-west-1' };
    const files = { '.env': 'DROVER_TOKEN=own-3\nDATABASE_URL=postgres://me:own-4@db/x\nREDISCLI_AUTH=theirs' };
    const source = commandSource('env >seen; ps -o args= -p $$ >line; echo 1 # own-5', { env, files });
    await source.figures();
    expect(source.written('seen').split('\n')).toEqual(
      expect.arrayContaining(['AWS_REGION=eu-west-1', 'REDISCLI_AUTH=theirs']),
    );
    expect(source.written('line')).toContain('sh -c');
    expect(source.written('seen') + source.written('line')).not.toContain('own-');
  });

  it('quotes its output only to the doctor, and then without what may be a password', async () => {
    const files = { 'ask.sh': 'echo "Login refused for $1 with $QUEUE_TOKEN" >&2; exit 1' };
    const source = commandSource('sh ask.sh redis://me:hunter2@db', { files, env: { QUEUE_TOKEN: 'hunter3' } });
    await expect(source.figures()).rejects.toThrow(/^Cannot read DEMAND_COMMAND: it exited with 1.$/);
    const { verdict, detail } = await source.doctor();
    expect([verdict, detail]).toEqual(['failed', expect.stringContaining('It said "Login refused for')]);
    expect(detail).not.toContain('hunter');
  });

  const lingers = `sh -c 'trap "" TERM; echo $$ >pid; exec sleep 60' & until [ -s pid ]; do sleep 0.01; done`;

  it('leaves no process when it runs out of time', async () => {
    const source = commandSource(`${lingers}; echo 5; wait`, { timeoutMs: 3000 });
    await expect(source.figures()).rejects.toThrow('it did not end in 3s');
    await expectGone(source.written('pid'));
  });

  it('leaves no process when it ends by itself', async () => {
    const source = commandSource(`${lingers}; echo 5`);
    expect((await source.figures()).pending).toBe(5);
    await expectGone(source.written('pid'));
  });

  it('leaves no process when drover stops', async () => {
    const source = commandSource(`${lingers}; wait`);
    const failure = expect(source.figures()).rejects.toThrow('drover is stopping');
    await vi.waitUntil(() => source.written('pid'), 5000);
    await source.workload.close();
    await failure;
    await expectGone(source.written('pid'));
  });

  it('leaves no process when drover is killed', async () => {
    const pidFile = join(tempDir(), 'pid');
    const shell = new URL('../../../adapters/demand/shell.ts', import.meta.url);
    const script = `const { runShell } = await import('${shell}');
      await runShell({ command: 'sleep 60 & echo $! >${pidFile}; wait', cwd: '.', env: process.env },
        { timeoutMs: 60000, maxMib: 1, signal: new AbortController().signal });`;
    const drover = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
    onTestFinished(() => void drover.kill('SIGKILL'));
    const pid = await vi.waitUntil(() => existsSync(pidFile) && readFileSync(pidFile, 'utf8').trim(), 20_000);
    expect(isAlive(pid)).toBe(true);
    drover.kill('SIGKILL');
    await expectGone(pid);
  });

  it.skipIf(!hasRedis)('reads a Redis list, and takes its errors as unknown (needs redis-server)', async () => {
    const port = await freePort();
    const options = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--requirepass', 'hunter2'];
    const redis = spawn('redis-server', options, { cwd: tempDir(), stdio: 'ignore' });
    onTestFinished(() => void redis.kill('SIGKILL'));
    const cli = (words: string, REDISCLI_AUTH = 'hunter2') =>
      commandSource(`redis-cli -p ${port} ${words}`, { env: { REDISCLI_AUTH } });

    await vi.waitFor(async () => expect((await cli('llen jobs').figures()).pending).toBe(0), 10_000);
    await cli('rpush jobs a b c').figures();
    expect(await cli('llen jobs').doctor()).toMatchObject({
      verdict: 'ok',
      detail: expect.stringContaining('3 pending'),
    });
    // redis-cli prints the server's errors as replies, and exits with 0.
    await expect(cli('llen jobs', '').figures()).rejects.toThrow('neither one number');
    expect((await cli('llen jobs', '').doctor()).detail).toContain('NOAUTH');
    await expect(cli('get nothing').figures()).rejects.toThrow('it printed nothing');
    redis.kill('SIGKILL');
    await once(redis, 'exit');
    await expect(cli('llen jobs').figures()).rejects.toThrow('it exited with 1');
  });
});
