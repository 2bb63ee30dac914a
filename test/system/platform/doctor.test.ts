import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import type { Settings } from '../../../domain/schemas/settings/index.js';
import { examine } from '../../../scripts/doctor/index.js';
import { readEnvironment } from '../../../workers/environment.js';
import { selfSigned } from '../../support/certificate.js';
import { runDrover } from '../../support/drover-process.js';
import { prepareFleet, type TestFleet } from '../../support/fleet.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { execute, freePort } from '../../support/servers.js';

const settings = { target_proofs_hr: 100, max_dph: 5, image: 'example/prover:1', run_command: 'prove' };
const callsTool = () => ({ calls: [{ name: 'add_note', arguments: { text: 'hello' } }] });

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await prepareFleet({ llm: callsTool, market: { apiKey: 'test-vast-key-0123456789' } });
});
afterAll(() => fleet.close());

/** Each check's finding, as `verdict: detail`. */
async function doctor(env: object = {}, changes: Partial<Settings> = settings): Promise<Record<string, string>> {
  const findings = await examine(readEnvironment({ ...fleet.env, ...env }, fleet.env.DROVER_DATA_DIR), changes);
  return Object.fromEntries(findings.map(({ check, verdict, detail }) => [check, `${verdict}: ${detail}`]));
}

describe('drover doctor', () => {
  it('passes a sound set-up before its first start, and neither rents nor writes', async () => {
    const webhook = await scriptedServer({ body: 'ok' });
    const env = { ...fleet.env, ALERT_WEBHOOK_URL: webhook.origin, DEMAND_URL: `${fleet.market.url}/demand` };
    writeFileSync(join(fleet.env.DROVER_DATA_DIR, 'fleet.json'), JSON.stringify(settings));
    const { code, stdout } = await runDrover(['doctor', 'fleet.json', '--json'], env);

    expect(JSON.parse(stdout).filter(({ verdict }) => verdict !== 'ok')).toMatchObject([{ check: 'Curio' }]);
    expect([code, webhook.requests.length, fleet.market.requests('create')]).toEqual([0, 1, 0]);
    expect(await execute(fleet.env.DATABASE_URL, "select * from pg_tables where schemaname = 'public'")).toEqual([]);
  });

  it('tests the pager, and reaches the deadman without telling it that all is well', async () => {
    const [pager, deadman] = [await scriptedServer({ body: 'ok' }), await scriptedServer({ body: 'ok' })];
    const found = await doctor({ ALERT_PAGER_URL: pager.origin, DEADMAN_URL: deadman.origin });
    expect([found.Pager, found.Deadman]).toEqual(Array(2).fill(expect.stringMatching(/^ok/)));
    expect([pager.requests.map(({ body }) => body.alert.resolved), deadman.requests]).toEqual([[false, true], []]);
  });

  it('says how to fix each part that fails, exits 1, and prints no secret', async () => {
    const nobody = `127.0.0.1:${await freePort()}`;
    const stranger = await scriptedServer({ status: 401, body: { error: 'Who are you?' } });
    const { code, stdout } = await runDrover(['doctor'], {
      ...fleet.env,
      VAST_API_KEY: 'hunter2-vast',
      AGENT_LLM_BASE_URL: `http://${nobody}/v1`,
      DATABASE_URL: `postgres://drover:hunter2-db@${nobody}/drover`,
      CURIO_DB_URL: `postgres://drover:hunter2-curio@${nobody}/curio`,
      TEMPORAL_ADDRESS: nobody,
      DROVER_NODE_URL: stranger.origin,
      ALERT_WEBHOOK_URL: `${stranger.origin}/hunter2-hook`,
      ALERT_PAGER_URL: `${stranger.origin}/hunter2-pager`,
      DEADMAN_URL: `http://${nobody}/hunter2-deadman`,
    });
    expect(code).toBe(1);
    expect(stdout).not.toContain('hunter2');
    for (const line of [
      /Settings +failed +Not set: target_proofs_hr, max_dph, image/,
      /Vast +failed .*new key/,
      /LLM +failed .*AGENT_LLM_/,
      /Postgres +failed .*DATABASE_URL/,
      /Temporal +failed .*TEMPORAL_ADDRESS/,
      /Node URL +failed .*not the node API/,
      /Curio +failed .*CURIO_DB_URL/,
      /Webhook +failed .*401/,
      /Pager +failed .*ALERT_PAGER_URL.*401/,
      /Deadman +failed .*DEADMAN_URL/,
    ]) {
      expect(stdout).toMatch(line);
    }
  });

  it('fails an LLM that only talks, a filter that finds nothing, and a budget that buys nothing', async () => {
    fleet.llm?.use(() => ({ text: 'Hello!' }));
    onTestFinished(() => fleet.llm?.use(callsTool));
    const findings = await doctor({}, { ...settings, offer_filter: 'num_gpus>=64' });
    expect(findings.LLM).toMatch(/^failed: .*without a usable tool call/);
    expect(findings.Offers).toMatch(/^failed: .*"num_gpus>=64" excludes every offer/);
    expect((await doctor({}, { ...settings, max_dph: 0.1 })).Offers).toMatch(/^failed: .*over max_dph/);
  });

  it.each([
    ['cannot_destroy', /^failed: Cannot destroy.*instance_write/],
    ['needs_two_factor', /^failed: (?!.*new key).*two-factor login.*Avoid the session key/],
    ['expired', /^failed: .*has expired/],
  ] as const)('fails a key that is %s, with its own remedy', async (state, finding) => {
    fleet.market.setKey('other-key-0123456789', state);
    expect((await doctor({ VAST_API_KEY: 'other-key-0123456789' })).Vast).toMatch(finding);
  });

  it('says what is missing before a first rental, and does not advise the command that was run', async () => {
    fleet.market.setSshKeys([]);
    onTestFinished(() => fleet.market.setSshKeys(['ssh-ed25519 AAAA']));
    const findings = await doctor({}, { max_dph: 5, offer_filter: 'geolocation!=Europa' });
    expect(findings['SSH key']).toMatch(/^warning: The account has no SSH key.*before the machine was created/);
    expect(findings.Settings).toMatch(/^failed: Not set: target_proofs_hr(?!.*drover doctor)/);
    expect(findings.Offers).toMatch(/^failed: .*no place "Europa". Did you mean "europe"/);
  });

  it('warns of little credit and fails on none', async () => {
    onTestFinished(() => fleet.market.setCredit(5000));
    fleet.market.setCredit(10);
    expect((await doctor()).Vast).toMatch(/^warning: .*\$10.00 of credit, 2h at max_dph/);
    fleet.market.setCredit(0);
    expect((await doctor()).Vast).toMatch(/^failed: .*Add some/);
  });

  it('trusts a self-signed node URL only by its pinned key', async () => {
    const { key, cert } = selfSigned();
    const proxy = createServer({ key, cert }, (socket) => {
      const node = connect(Number(new URL(fleet.nodeUrl).port), '127.0.0.1').on('error', () => {});
      socket
        .on('error', () => {})
        .pipe(node)
        .pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const env = { DROVER_NODE_URL: `https://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
    const publicKey = new X509Certificate(cert).publicKey.export({ type: 'spki', format: 'der' });
    const pin = `sha256//${createHash('sha256').update(publicKey).digest('base64')}`;

    expect((await doctor(env))['Node URL']).toMatch(/^failed: .*self.signed/);
    expect((await doctor(env, { env: { DROVER_NODE_PIN: 'sha256//other' } }))['Node URL']).toMatch(/^failed: .*_PIN/);
    expect((await doctor(env, { env: { DROVER_NODE_PIN: pin } }))['Node URL']).toMatch(/^ok/);
  });

  it("uses a running drover's settings, and notices a node URL that leads to the operator API", async () => {
    await fleet.start({ settings, roles: ['api'] });
    expect(Object.values(await doctor({}, {})).filter((finding) => finding.startsWith('failed'))).toEqual([]);
    expect((await doctor({ DROVER_NODE_URL: fleet.url }))['Node URL']).toMatch(/^failed: .*not the node API/);
    expect((await doctor({ DROVER_FLEET: 'other' })).Postgres).toMatch(/^failed: .*Set DROVER_FLEET/);
  });
});
