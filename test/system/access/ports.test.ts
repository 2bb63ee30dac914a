import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packageRoot } from '../../../workers/package-files.js';
import { startFleet, type TestFleet } from '../../support/fleet.js';

const token = 'operator-token-0123456789';
let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({ market: { machines: 'manual' }, env: { DROVER_TOKEN: token } });
});
afterAll(() => fleet.close());

async function call(url, { bearer, headers = {}, body, method = body === undefined ? 'GET' : 'POST' } = {}) {
  const reply = await request(url, {
    method,
    headers: { ...(bearer && { authorization: `Bearer ${bearer}` }), ...headers },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  return { status: reply.statusCode, body: await reply.body.json() };
}

const operator = (path, options = {}) => call(fleet.url + path, { bearer: token, ...options });
const node = (path, options) => call(fleet.nodeUrl + path, options);
const tokenOf = (instance) => fleet.rentalOf(instance).env.DROVER_NODE_TOKEN;
const failure = (status, pattern = /./) => ({ status, body: { error: expect.stringMatching(pattern) } });

describe('the node port', () => {
  it('serves no operator route, to any token', async () => {
    const bearer = tokenOf(await fleet.launch());
    for (const path of ['/api/config', '/api/instances', '/status', '/', '/metrics']) {
      expect([(await node(path, { bearer })).status, (await node(path, { bearer: token })).status]).toEqual([404, 404]);
    }
    expect(await node('/api/kill', { bearer, body: {} })).toEqual(failure(404));
    expect(await operator('/api/config', { bearer })).toEqual(failure(401));
  });

  it('takes a token only for its own live instance', async () => {
    const [mine, other] = [await fleet.launch(), await fleet.launch()];
    const bearer = tokenOf(mine);
    expect(await node('/register', { body: { label: mine.label } })).toEqual(failure(401));
    expect(await node('/register', { bearer: token, body: { label: mine.label } })).toEqual(failure(401));
    expect(await node('/register', { bearer, body: { label: other.label } })).toEqual(failure(401));
    expect(await node('/failed', { bearer, body: { uuid: other.uuid } })).toEqual(failure(401));
    expect(await node('/param-done', { bearer, body: { uuid: randomUUID() } })).toEqual(failure(404));
    expect((await fleet.api.instance(other.uuid)).state).toBe('loading');

    await fleet.api.kill(mine.uuid);
    expect(await node('/register', { bearer, body: { label: mine.label } })).toEqual(failure(401));
  });

  it.each(['application/x-www-form-urlencoded', 'nonsense', undefined])(
    'reads JSON under the type %s',
    async (type) => {
      const instance = await fleet.launch();
      const body = `\ufeff${JSON.stringify({ label: instance.label, min_rate: 1 })}\r\n`;
      const reply = await node('/register', {
        bearer: tokenOf(instance),
        body,
        headers: type ? { 'content-type': type } : {},
      });
      expect(reply).toEqual({ status: 200, body: { uuid: instance.uuid, runner_id: instance.runner_id } });
      expect((await fleet.api.instance(instance.uuid)).min_rate).toBe(30);
    },
  );

  it('names what is wrong with a report, and keeps the machine', async () => {
    const instance = await fleet.walk(await fleet.launch(), 'params_done');
    for (const rate of [undefined, null, -1, 'fast']) {
      expect(await fleet.report(instance, '/bench-done', { rate })).toEqual(failure(400, /rate must be a number/));
    }
    expect((await fleet.api.instance(instance.uuid)).state).toBe('params_done');
  });

  it('slows down one eager machine, and no other', async () => {
    const [eager, calm] = [await fleet.launch(), await fleet.launch()];
    const statuses = [];
    for (let batch = 0; batch < 30 && !statuses.includes(429); batch += 1) {
      const replies = await Promise.all(
        Array.from({ length: 50 }, () => node('/runner-id', { bearer: tokenOf(eager) })),
      );
      statuses.push(...replies.map((reply) => reply.status));
    }
    expect(statuses.slice(0, 500)).not.toContain(429);
    expect(statuses).toContain(429);
    expect((await node('/runner-id', { bearer: tokenOf(calm) })).status).toBe(200);
  });
});

describe('the operator port', () => {
  it('asks for the token on every route that it describes but /readyz', async () => {
    const { paths } = (await operator('/openapi.json')).body;
    expect(Object.keys(paths)).toEqual(expect.arrayContaining(['/api/deploy', '/api/config', '/api/agent/runs']));
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods)) {
        const { status } = await operator(path.replace(/\{\w+\}/g, '1'), {
          method: method.toUpperCase(),
          bearer: 'wrong',
        });
        expect([path, status]).toEqual([path, path === '/readyz' ? 200 : 401]);
      }
    }
  });

  it.each([
    [{ origin: 'https://elsewhere.example' }],
    [{ origin: 'null' }],
    [{ origin: 'http://127.0.0.1:1' }],
    [{ 'sec-fetch-site': 'cross-site' }],
    [{ host: 'rebound.example' }],
  ])('refuses a request with %j', async (headers) => {
    expect(await operator('/api/pause', { body: {}, headers })).toEqual(failure(403));
    expect((await fleet.api.overview()).pauses).toEqual([]);
  });

  it('has exactly the routes that docs/api.md lists', async () => {
    const { paths } = (await operator('/openapi.json')).body;
    const served = Object.keys(paths).flatMap((path) =>
      Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`),
    );
    const listed = readFileSync(join(packageRoot, 'docs/api.md'), 'utf8').match(/(?<=`)(GET|POST|PATCH|DELETE) [^`]+/g);
    expect([...new Set(listed)].sort()).toEqual(served.sort());
  });

  it('takes a request from its own page', async () => {
    expect((await operator('/api/resume', { body: {}, headers: { origin: fleet.url } })).body).toEqual({ ok: true });
  });

  it.each([
    ['{"max_dph":', failure(400, /not valid JSON/)],
    [`{"env":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, failure(400, /nested more than 32/)],
    [JSON.stringify({ image: 'x'.repeat(300_000) }), failure(413, /limit is 262144 bytes/)],
    ['{"target_proofs_hr":5,"max_dph":"lots"}', failure(400, /max_dph must be a number/)],
    ['{"__proto__":{"max_dph":5}}', failure(400, /no setting "__proto__"/)],
  ])('changes no setting for bad body %#', async (body, expected) => {
    const before = await fleet.api.config();
    expect(await operator('/api/config', { method: 'PATCH', body })).toEqual(expected);
    expect(await fleet.api.config()).toEqual(before);
  });

  it.each([
    ['/api/instances?limit=0', undefined, failure(400, /limit must be a whole number from 1/)],
    ["/api/instances/x'%00;--", undefined, failure(400, /instance must not hold a NUL/)],
    ['/api/instances/C.1', undefined, failure(404, /no instance "C.1"/)],
    ['/api/offers?filter=dph%3C', undefined, failure(400, /filter/)],
    ['/api/kill', {}, failure(400, /uuid or the vast_id/)],
    ['/api/kill', { vast_id: 12 }, failure(404)],
    ['/api/kill', { vast_id: 12, drian: true }, failure(400, /drian/)],
    ['/api/deploy', { offer_id: 'cheap' }, failure(400, /offer_id must be a whole number/)],
    ['/api/deploy', { offer_id: 1, disk: 1 }, failure(400, /disk must be a number from 8/)],
    ['/api/instances/%E0', undefined, failure(400, /not a valid url/)],
    ['/api/deploy', undefined, failure(405, /takes POST/)],
  ])('explains what is wrong with %s %j', async (path, body, expected) => {
    expect(await operator(path, { body })).toEqual(expected);
  });

  it('lists the newest rows before a given one, oldest first', async () => {
    const launched = [await fleet.launch(), await fleet.launch(), await fleet.launch()].map((each) => each.uuid);
    const uuids = async (page) => (await fleet.api.instances(page)).map((each) => each.uuid);
    expect(await uuids({ limit: 2 })).toEqual(launched.slice(1));
    expect(await uuids({ limit: 2, before: launched[2] })).toEqual(launched.slice(0, 2));
  });
});
