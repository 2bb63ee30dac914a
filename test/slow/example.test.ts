import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { readFleetFile } from '../../scripts/setup/fleet-file.js';
import { findOnPath } from '../../workers/embedded/temporal-cli.js';
import { eventually, fleetForTest } from '../support/fleet.js';
import { freePort, scratchDir } from '../support/servers.js';

const hasRedis = findOnPath('redis-server', process.env.PATH) !== undefined;

async function startRedis() {
  const port = String(await freePort());
  const options = { cwd: scratchDir(), stdio: 'ignore' } as const;
  const server = spawn('redis-server', ['--bind', '127.0.0.1', '--port', port, '--save', ''], options);
  onTestFinished(() => void server.kill('SIGKILL'));
  const redis = async (...words: string[]): Promise<string> =>
    (await promisify(execFile)('redis-cli', ['-e', '-p', port, ...words])).stdout.trim();
  await eventually(() => redis('ping'));
  return { port, redis };
}

const resultOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

it.skipIf(!hasRedis)(
  "grows the example's fleet for its tasks, does each once, and shrinks to nothing (needs Redis)",
  async () => {
    const [{ port, redis }, nodePort] = [await startRedis(), await freePort()];
    const example = await readFleetFile('examples/redis-queue/fleet.yaml');
    const fleet = await fleetForTest({
      market: { machines: 'local' },
      env: {
        PATH: process.env.PATH,
        DEMAND_COMMAND: `redis-cli -p ${port} xlen tasks`,
        DROVER_NODE_LISTEN: `127.0.0.1:${nodePort}`,
        DROVER_NODE_URL: `https://127.0.0.1:${nodePort}`,
        DROVER_NODE_TLS: 'self',
      },
      settings: {
        ...example,
        autonomy: 'auto',
        env: { REDIS_URL: `redis://127.0.0.1:${port}`, LEASE_SECONDS: '5', DROVER_START_SECONDS: '0' },
        scale_down_delay: '3s',
        // Machines that seem slow, so that so short a queue calls for several.
        bench_command: `${example.bench_command}\necho 30`,
        expected_rate: 30,
        min_rate: 10,
      },
    });
    await eventually(async () => expect(await fleet.api.demand()).toMatchObject({ source: 'command', stale: false }));
    expect(fleet.market.rentals()).toEqual([]);

    const texts = ['', 'two\nlines', '$(exit 1) "*"', ...Array.from({ length: 37 }, (_, n) => `task ${n}`)];
    const expected: string[] = [];
    for (const text of texts) expected.push(`${await redis('xadd', 'tasks', '*', 'text', text)} ${resultOf(text)}`);
    await redis('xgroup', 'create', 'tasks', 'workers', '0');
    await redis('xreadgroup', 'group', 'workers', 'a-machine-that-died', 'count', '1', 'streams', 'tasks', '>');

    await eventually(async () => expect(await redis('xlen', 'tasks')).toBe('0'), 150_000);
    await eventually(() => expect(fleet.market.live()).toEqual([]));
    expect((await redis('lrange', 'results', '0', '-1')).split('\n').sort()).toEqual(expected.sort());
    const instances = await fleet.api.instances();
    expect(instances.filter(({ proofs_done }) => proofs_done).length).toBeGreaterThan(1);
    expect(instances.reduce((sum, { proofs_done }) => sum + (proofs_done ?? 0), 0)).toBe(texts.length);
    expect(new Set(instances.map(({ kill_cause }) => kill_cause))).toEqual(new Set(['stopped']));
  },
);
