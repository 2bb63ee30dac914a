import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { DroverClient } from '../../../api/client.js';
import { outputOf, runCommand } from '../../support/command-line.js';
import { runDrover } from '../../support/drover-process.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { scratchDir } from '../../support/servers.js';

const mainToken = 'the-main-token-0123456789';
let fleet: TestFleet;

beforeAll(async () => {
  fleet = await startFleet({ env: { DROVER_TOKEN: mainToken, DROVER_USER_HEADER: 'X-Forwarded-User' } });
});
afterAll(() => fleet.close());
beforeEach(() => fleet.explainFailure());

const clientWith = (token: string, headers = {}) => new DroverClient({ url: fleet.url, token, headers });
const named = async (name: string, options = {}, headers = {}) =>
  clientWith((await fleet.api.createToken(name, options)).token, headers);
const statusOf = (call: Promise<unknown>) =>
  call.then(
    () => 200,
    (error) => error.status,
  );

function drover(...args: string[]) {
  vi.stubEnv('DROVER_TOKEN', mainToken);
  return outputOf(fleet.url, ...args);
}

describe('a named token', () => {
  it('is shown once, stored as a hash, and dead as soon as it is revoked', async () => {
    const token = (await drover('token', 'create', 'rotating')).trim();
    expect(await statusOf(clientWith(token).overview())).toBe(200);
    await clientWith(token).pause({ reason: `pasted ${token}` });
    await fleet.api.resume();
    const stored = await sql`select t::text from tokens t union all select a::text from audit a`.execute(fleet.ctx.db);
    expect(JSON.stringify([stored.rows, await drover('token', 'list'), fleet.log])).not.toContain(token);

    await drover('token', 'revoke', 'Rotating');
    expect(await statusOf(clientWith(token).overview())).toBe(401);
    expect(await statusOf(fleet.api.revokeToken('rotating'))).toBe(404);
  });

  it('manages no tokens, and cannot pass for another actor', async () => {
    const other = await named('other');
    const calls = [other.createToken('more'), other.tokens(), other.revokeToken('other')];
    expect(await Promise.all(calls.map(statusOf))).toEqual([403, 403, 403]);
    const names = ['OTHER', 'agent', 'drover_token', 'a (b)', '..', ''];
    expect(await Promise.all(names.map((name) => statusOf(fleet.api.createToken(name))))).toEqual([
      409, 400, 400, 400, 400, 400,
    ]);
  });

  it('that is read-only gets exactly the routes that say that they only look, and spends no quota', async () => {
    const viewer = await named('viewer', { read_only: true });
    const { uuid } = await fleet.until(await fleet.launch(), 'running');
    const { paths } = await viewer.request('GET', '/openapi.json');
    const [searches, entries] = [fleet.market.requests('search'), await fleet.api.audit()];
    const refused = [];
    for (const [path, methods] of Object.entries(paths)) {
      for (const [method, { 'x-only-looks': looks }] of Object.entries(methods)) {
        const response = await fetch(fleet.url + path.replace('{instance}', uuid).replace(/{\w+}/, '1'), {
          method: method.toUpperCase(),
          headers: { authorization: `Bearer ${viewer.options.token}` },
          body: method === 'get' ? null : '{}',
        });
        if (response.status === 403 && method === 'get') refused.push(path);
        if (method !== 'get')
          expect([path, response.status, looks]).toEqual(
            path === '/api/config/preview'
              ? [path, 200, true]
              : [path, 403, path === '/api/tools/{name}' ? 'not with a tool that acts' : false],
          );
      }
    }
    expect(refused.sort()).toEqual(['/api/agent/snapshot', '/api/offers', '/api/tokens']);
    expect(await statusOf(viewer.request('GET', '/api/spend', { query: { refresh: 'yes' } }))).toBe(403);
    expect(await statusOf(viewer.offers({ stored: true, filter: 'dph<=7' }))).toBe(404);
    expect([fleet.market.requests('search'), await fleet.api.audit()]).toEqual([searches, entries]);
    await fleet.api.offers();
    expect(await statusOf(viewer.offers({ stored: true }))).toBe(200);
  });
});

it('logs refused sign-ins within a bound, and never their token', async () => {
  for (let each = 0; each < 30; each++)
    expect(await statusOf(clientWith('a-guess-0123456789').request('GET', '/api/a-guess-0123456789'))).toBe(401);
  const lines = fleet.log.filter((line) => line.includes('Refused a sign-in from 127.0.0.1'));
  expect(lines.length).toBeLessThanOrEqual(20);
  expect(lines.join('\n')).toContain('No more are logged');
  expect(fleet.log.join('\n')).not.toContain('a-guess');
});

it("names the Host header when a proxy's causes the refusal", async () => {
  const proxied = clientWith(mainToken, { origin: 'https://ops.example.com' });
  await expect(proxied.resume()).rejects.toThrow(
    /Origin is https:..ops.example.com, but its Host header is 127.0.0.1:/,
  );
});

describe('the audit list', () => {
  it("has every write, under the token's name and the proxy's user", async () => {
    const api = await named('laptop', {}, { 'x-forwarded-user': Buffer.from('zoë').toString('latin1') });
    const [{ id: lastId }] = await api.audit({ limit: 1 });
    const { uuid } = await api.deploy({ offer_id: 7 });
    const { label } = await fleet.until({ uuid }, 'running');
    await api.setConfig({ min_rate: 31 });
    await api.undoConfig();
    await api.hold(uuid, '10m');
    await api.dismissAlert((await fleet.alert(/hold on/)).id);
    await api.release(uuid);
    await api.pause();
    await api.resume();
    await api.ban(999, 'loud');
    await api.unban(999);
    await api.say('Hello.');
    await api.removeNote((await api.addNote('A note.')).id);
    await api.kill(uuid, { reason: 'done with it' });
    await expect(api.setConfig({ min_rate: -1 })).rejects.toThrow('min_rate');

    const entries = (await api.audit()).filter(({ id }) => id > lastId).reverse();
    expect(entries.map(({ action }) => action).join(' ')).toBe(
      'launch config config hold dismiss_alert release pause resume ban unban say add_note remove_note kill',
    );
    expect(new Set(entries.map(({ by, via, user }) => `${by}, ${via}, ${user}`))).toEqual(
      new Set(['zoë (laptop), api, zoë']),
    );
    expect(entries[0]).toMatchObject({ target: label, instance: uuid });
    expect(entries.at(-1)).toMatchObject({
      target: label,
      instance: uuid,
      reason: 'killed by zoë (laptop): done with it',
    });
    expect((await fleet.notifications()).map(({ text }) => text)).toContain(
      '[Config changed] min_rate: 30 → 31 (set by zoë (laptop))',
    );
  });

  it('names the limit that sheds, the planner, and the command line', async () => {
    await fleet.until(await fleet.launch(9), 'running');
    await drover('config', 'set', 'max_dph=0', '--yes');
    await eventually(async () => expect(await fleet.api.instances({ live: true })).toEqual([]));
    await fleet.api.setConfig({ max_dph: 10, target_proofs_hr: 50, autonomy: 'auto' });
    await fleet.api.runAgent();
    await fleet.api.setConfig({ autonomy: 'observe' });
    const lines = await drover('audit');
    for (const line of [
      /DROVER_TOKEN +cli +config +max_dph/,
      /max_dph +limit +drain +C\.\d+ +shed/,
      /planner +agent +launch/,
    ]) {
      expect(lines).toMatch(line);
    }
  });
});

describe('drover config', () => {
  it('shows the history, and takes back the last change unless another has come between', async () => {
    await fleet.api.setConfig({ env: { A: '1' }, max_usd_per_day: 900, max_dph: 10 });
    const [last] = await fleet.api.configHistory({ limit: 1 });
    expect(last).toMatchObject({
      by: 'DROVER_TOKEN',
      changes: [
        { key: 'env', from: {}, to: { A: '1' } },
        { key: 'max_usd_per_day', from: null, to: 900 },
      ],
    });
    expect(await drover('config', 'undo')).toContain('max_usd_per_day: 900 → null');
    expect(await fleet.api.config()).toMatchObject({
      max_usd_per_day: null,
      env: expect.not.objectContaining({ A: '1' }),
    });
    expect(await drover('config', 'history')).toContain(`by DROVER_TOKEN (cli): undoes change ${last.id}`);
    await expect(fleet.api.undoConfig(last.id)).rejects.toThrow('is not the last');
  });

  it('keeps a secret that was pasted into a setting out of the history', async () => {
    await fleet.api.setConfig({ run_command: `prove --key ${fleet.env.VAST_API_KEY}` });
    const said = JSON.stringify([await fleet.api.undoConfig(), await fleet.api.configHistory()]);
    expect([said.includes('prove --key [secret]'), said.includes(fleet.env.VAST_API_KEY)]).toEqual([true, false]);
  });

  it('finds drift from a fleet file, in what it leaves out too', async () => {
    const file = join(scratchDir(), 'fleet.json');
    const { min_rate: _leftOut, ...rest } = await fleet.api.setConfig({ min_rate: 77 });
    writeFileSync(file, JSON.stringify(rest));
    const check = (...flags: string[]) => runDrover(['config', 'apply', file, '--check', ...flags], fleet.env);
    expect((await check()).code).toBe(0);
    expect(await check('--exact')).toMatchObject({ code: 2, stdout: expect.stringContaining('min_rate: 77 → 30') });
    expect((await fleet.api.config()).min_rate).toBe(77);
    await drover('config', 'apply', file, '--exact');
    expect([(await check('--exact')).code, await fleet.api.config()]).toEqual([0, { ...rest, min_rate: 30 }]);
    expect((await runCommand(fleet.url, 'config', 'apply', `${file}.missing`, '--check')).failed).toBe(true);
  });

  it('shows a schedule in words, and leaves what it sets alone under --exact', async () => {
    const file = join(scratchDir(), 'fleet.json');
    const { min_proofs_hr: _leftOut, ...rest } = await fleet.api.setConfig({ min_proofs_hr: 7 });
    writeFileSync(file, JSON.stringify({ ...rest, schedule: [{ cron: '0 0 29 2 *', set: { min_proofs_hr: 9 } }] }));
    expect(await drover('config', 'apply', file, '--exact')).toMatch(
      /\+ At 00:00, .*February \(UTC\): min_proofs_hr=9/,
    );
    expect((await fleet.api.config()).min_proofs_hr).toBe(7);
    expect(await drover('status')).toMatch(/Next +min_proofs_hr=9 in .*, at \d+-02-29 00:00:00Z/);
    expect(await drover('config', 'undo')).toContain('- At 00:00');
  });
});

it('logs the fleet, the instance, the run and the event as fields', async () => {
  const { uuid } = await fleet.until(await fleet.launch(15), 'running');
  const { run } = await fleet.api.runAgent();
  const { fleet: name } = fleet.ctx;
  expect(fleet.logFields.filter((fields) => fields.fleet !== name)).toEqual([]);
  expect(fleet.logFields.filter(({ instance }) => instance === uuid).map(({ event }) => event)).toEqual(
    expect.arrayContaining(['launched', 'rented', 'registered', 'running']),
  );
  await eventually(() => expect(fleet.logFields).toContainEqual(expect.objectContaining({ event: 'run', run })));
});
