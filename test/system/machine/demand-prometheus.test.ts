import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { createDocumentWorkload } from '../../../adapters/demand/index.js';
import { checkDemand } from '../../../scripts/doctor/services.js';
import { findOnPath } from '../../../workers/embedded/temporal-cli.js';
import { readEnvironment } from '../../../workers/environment.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { freePort, scratchDir } from '../../support/servers.js';

const hasPrometheus = findOnPath('prometheus', process.env.PATH) !== undefined;

function environmentOf(url: string, queries: Record<string, string>) {
  const variables = Object.entries({ URL: url, ...queries }).map(([name, value]) => [
    `DEMAND_PROMETHEUS_${name}`,
    value,
  ]);
  return readEnvironment(Object.fromEntries(variables), scratchDir());
}

describe.skipIf(!hasPrometheus)('DEMAND_PROMETHEUS_URL (needs prometheus)', () => {
  let [url, done] = ['', 100];
  let prometheus: ChildProcess;
  const queue = createServer((_request, reply) =>
    reply
      .setHeader('content-type', 'text/plain')
      .end(`waiting{queue="a"} 3\nwaiting{queue="b"} 4\nactive 2\ndone_total ${done}\n`),
  );
  const read = (queries: Record<string, string>, bookmark: unknown = null, base = url) =>
    createDocumentWorkload(environmentOf(base, queries).demand).read(bookmark);

  beforeAll(async () => {
    await once(queue.listen(0, '127.0.0.1'), 'listening');
    const [cwd, host] = [scratchDir(), `127.0.0.1:${await freePort()}`];
    const targets = [`127.0.0.1:${(queue.address() as AddressInfo).port}`];
    const scrape_configs = [{ job_name: 'queue', scrape_interval: '200ms', static_configs: [{ targets }] }];
    writeFileSync(join(cwd, 'config.yml'), JSON.stringify({ scrape_configs }));
    const flags = ['--config.file=config.yml', '--storage.tsdb.path=data', '--web.route-prefix=/metrics-server'];
    prometheus = spawn('prometheus', [...flags, `--web.listen-address=${host}`], { cwd, stdio: 'ignore' });
    url = `http://${host}/metrics-server`;
    await vi.waitFor(() => read({ PENDING: 'active' }), { timeout: 50_000, interval: 200 });
  }, 60_000);
  afterAll(() => {
    prometheus.kill('SIGKILL');
    queue.close().closeAllConnections();
  });

  it('reads the three queries, and follows the counter through a restart', async () => {
    const queries = { PENDING: 'sum(waiting{queue=~"a|b"}) + 0', RUNNING: 'scalar(active)', COMPLETED: 'done_total' };
    let reading = await read(queries);
    expect(reading.figures).toMatchObject({ pending: 7, running: 2 });
    const gained = [reading.flow?.byCounter];
    for (done of [130, 4, 10]) {
      await vi.waitFor(() => read({ PENDING: `done_total == ${done}` }), 10_000);
      reading = await read(queries, reading.bookmark);
      gained.push(reading.flow?.byCounter);
    }
    expect(gained).toEqual([null, 30, null, 6]);
  });

  it.each(['/', '/api/v1', '/api/v1/query'])('takes a URL that ends in %s', async (end) => {
    expect((await read({ PENDING: 'active' }, null, url + end)).figures.pending).toBe(2);
  });

  it.each([
    ['nothing', 'gave no series'],
    ['sum(nothing)', 'gave no series'],
    ['waiting', 'gave 2 series'],
    ['scalar(nothing)', 'gave NaN'],
    ['active / 0', 'gave NaN'],
    ['-active', 'gave -2'],
    ['active[1m]', 'gave neither an instant vector nor a scalar'],
    ['sum(', 'was refused: .*parse error'],
  ])('takes %s as unknown, never as zero', async (query, problem) => {
    await expect(read({ PENDING: query })).rejects.toThrow(new RegExp(`_PENDING ${problem}`));
    await expect(read({ PENDING: 'active', RUNNING: query })).rejects.toThrow(new RegExp(`_RUNNING ${problem}`));
  });

  it('goes on without a counter that has no series yet, and the doctor says so', async () => {
    expect(await checkDemand(environmentOf(url, { PENDING: 'active', COMPLETED: 'nothing' }))).toEqual({
      verdict: 'warning',
      detail: expect.stringMatching(/2 pending.*_COMPLETED gave no series/),
    });
  });
});

describe('a server in the place of Prometheus', () => {
  it.each([
    [(reply) => reply.writeHead(401).end('hunter2'), 'it answered 401, not 200'],
    [(reply) => reply.end('<html>hunter2'), 'the reply is not JSON'],
    [(reply) => reply.end(' '.repeat(1_100_000)), 'the reply is over 1 MiB'],
    [() => {}, 'no answer in 1s'],
  ])('gives an error without the secrets of its URL (%#)', async (answer, problem) => {
    const { host } = new URL((await scriptedServer(answer)).origin);
    const { demand } = environmentOf(`http://me:hunter2@${host}/hunter2?key=hunter2`, { PENDING: 'up' });
    await expect(createDocumentWorkload(demand, 1000).read(null)).rejects.toMatchObject({
      message: `Cannot read Prometheus at ${host}: ${problem}.`,
    });
  });
});
