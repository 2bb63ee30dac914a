import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fastify } from 'fastify';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { isLoopbackUrl } from '../../../sim/machines/node-client.js';
import { MarketClient, type Row } from './market-client.js';

const eventually = (check: () => unknown): Promise<unknown> => vi.waitFor(check, { timeout: 20_000, interval: 10 });
const quick = { startupSeconds: 0.02, heartbeatSeconds: 0.02 };

/** A node API that records what it is told. `refusals` are the statuses of its next replies. */
async function startNodeApi() {
  const node = { calls: [] as { path: string; body: Row; headers: Row }[], refusals: [] as number[], state: 'running' };
  const server = fastify({ forceCloseConnections: true });
  server.post<{ Body: Row }>('/*', ({ url: path, body, headers }, reply) => {
    node.calls.push({ path, body, headers });
    reply.code(node.refusals.shift() ?? 200).send({ uuid: 'u-1', state: node.state, passed: true });
  });
  const env = { DROVER_NODE_URL: await server.listen({ host: '127.0.0.1', port: 0 }), DROVER_NODE_TOKEN: 'token' };
  onTestFinished(() => server.close());
  const to = (path: string) => node.calls.filter((call) => call.path === path);
  const steps = () => node.calls.map(({ path }) => path).filter((path) => !/heartbeat|log-push/.test(path));
  return { node, env, to, steps };
}

describe('a simulated machine', () => {
  it('reports every step with its token, sends logs and status, and drains when told', async () => {
    const { node, env, to, steps } = await startNodeApi();
    const vast = await MarketClient.start({ ...quick, fate: () => ({ benchRate: 72 }) });
    const { id } = await vast.rent(1, { env });
    await eventually(() => expect(to('/heartbeat').at(-1)?.body.status).toHaveProperty('gpu_workers'));
    node.state = 'draining';
    await eventually(() =>
      expect(steps()).toEqual(['/register', '/param-done', '/bench-done', '/running', '/drained']),
    );

    expect(to('/register')[0]?.body).toEqual({
      label: `C.${id}`,
      hardware: expect.objectContaining({ gpus: { exit: 0, output: expect.stringContaining('NVIDIA') } }),
    });
    expect(to('/bench-done')[0]?.body).toEqual({ uuid: 'u-1', rate: 72 });
    expect(new Set(node.calls.map(({ headers }) => headers.authorization))).toEqual(new Set(['Bearer token']));
    const sources = to('/api/log-push').map(({ headers }) => headers['x-log-source']);
    expect(new Set(sources)).toEqual(new Set(['setup', 'benchdaemon', 'benchout', 'cuzk', 'curio']));
  });

  it('tries again while drover is away or does not know it, and repeats the reports that drover has forgotten', async () => {
    const { node, env, steps } = await startNodeApi();
    node.refusals.push(503, 429, 401);
    await (await MarketClient.start(quick)).rent(1, { env });
    const all = ['/register', '/param-done', '/bench-done', '/running'];
    await eventually(() => expect(steps()).toEqual(['/register', '/register', '/register', ...all]));
    node.state = 'registered';
    await eventually(() => expect(steps().slice(7, 10)).toEqual(all.slice(1)));
  });

  it('stalls its download when it is fated to hang there', async () => {
    const { env, to, steps } = await startNodeApi();
    const vast = await MarketClient.start({
      ...quick,
      fate: () => ({ failure: { kind: 'hangs', state: 'registered' } }),
    });
    await vast.rent(1, { env });
    await eventually(() => expect(to('/heartbeat').length).toBeGreaterThan(3));
    expect(new Set(to('/heartbeat').map(({ body }) => body.progress_bytes))).toEqual(new Set([57.6e9]));
    expect(steps()).toEqual(['/register']);
  });

  it('vanishes from the market when its lifetime is over', async () => {
    const { env } = await startNodeApi();
    const vast = await MarketClient.start({ ...quick, fate: () => ({ lifetimeSeconds: 0.01 }) });
    const rental = await vast.rent(1, { env });
    await eventually(() => expect(rental.destroyedBy).toBe('host'));
    expect(rental.machine?.state).toBe('running');
    expect(await vast.show(rental.id)).toBeNull();
  });

  it('only boots when machines are manual', async () => {
    const { node, env } = await startNodeApi();
    const vast = await MarketClient.start({ ...quick, machines: 'manual' });
    const rental = await vast.rent(1, { env });
    await eventually(async () => expect(await vast.show(rental.id)).toMatchObject({ actual_status: 'running' }));
    expect(node.calls).toEqual([]);
  });

  it('carries on at the same address after a restart, and repeats its reports but no step', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'drover-sim-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const options = { ...quick, stateFile: join(folder, 'market.json') };
    const { node, env, steps } = await startNodeApi();
    const before = await MarketClient.start(options);
    const rental = await before.rent(1, { env });
    await eventually(() => expect(rental.machine?.state).toBe('running'));
    await before.market.close();

    node.state = 'draining';
    const after = await MarketClient.start(options);
    expect(after.market.url).toBe(before.market.url);
    const reports = ['/register', '/param-done', '/bench-done', '/running'];
    await eventually(() => expect(steps()).toEqual([...reports, ...reports, '/drained']));
    expect(after.market.live()[0].downloads).toHaveLength(1);
    expect(after.market.live().map(({ id }) => id)).toEqual([rental.id]);
  });

  it('calls only loopback addresses', () => {
    const allowed = ['http://127.0.0.1:1', 'http://localhost:1/', 'https://[::1]:1'];
    const refused = [
      'http://node.invalid',
      'http://127.0.0.1.invalid',
      'http://127.0.0.1@node.invalid',
      'ftp://localhost',
      '',
    ];
    expect([...allowed, ...refused].filter(isLoopbackUrl)).toEqual(allowed);
  });
});
