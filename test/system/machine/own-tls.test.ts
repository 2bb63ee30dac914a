import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { makeCertificate } from '../../../adapters/http/certificate.js';
import { askNodeUrl } from '../../../adapters/http/node-url.js';
import { connectDatabase } from '../../../adapters/postgres/database.js';
import { nodeUrlFact } from '../../../adapters/postgres/facts.js';
import { ensureNodeCertificate, readNodeCertificate } from '../../../adapters/postgres/node-certificate.js';
import type { NodeTls } from '../../../domain/instance/node-pin.js';
import { checkTlsSwitch } from '../../../operations/health/node-tls.js';
import { examine } from '../../../scripts/doctor/index.js';
import { NodeClient } from '../../../sim/machines/node-client.js';
import { backUp, restore } from '../../../workers/backup.js';
import { readEnvironment } from '../../../workers/environment.js';
import { runDrover } from '../../support/drover-process.js';
import { eventually, type FleetOptions, prepareFleet, testSettings } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { freshDatabase, scratchDir } from '../../support/servers.js';

async function fleetWithOwnTls(options: FleetOptions) {
  const fleet = await prepareFleet(options);
  fleet.explainFailure();
  onTestFinished(() => fleet.close(), 60_000);
  Object.assign(fleet.env, { DROVER_NODE_TLS: 'self', DROVER_NODE_URL: `https://${fleet.env.DROVER_NODE_LISTEN}` });
  const start = (settings = {}) => fleet.start({ settings: { ...testSettings, agent_debounce: '1h', ...settings } });
  async function doctor(env = {}, changes = {}): Promise<string> {
    const findings = await examine(readEnvironment({ ...fleet.env, ...env }, scratchDir()), changes);
    const { verdict, detail } = findings.find(({ check }) => check === 'Node URL');
    return `${verdict}: ${detail}`;
  }
  return { fleet, start, doctor, url: fleet.env.DROVER_NODE_URL };
}

describe('DROVER_NODE_TLS=self', () => {
  it('takes a machine of each market through doctor --rent under the real bootstrap, and shows its key nowhere', async () => {
    const { fleet, start } = await fleetWithOwnTls({ market: { machines: 'local' }, runPod: { machines: 'local' } });
    await start({ markets: 'vast,runpod', monitor_interval: 1, heartbeat_interval: 1 });
    const { code, stdout } = await runDrover(['doctor', '--rent', '--yes', '--json'], fleet.env);
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, trials: [{ market: 'vast' }, { market: 'runpod' }] });
    expect([code, await nodeUrlFact.read(fleet.ctx.db)]).toMatchObject([0, { probe: 'telling', failing: null }]);

    const { key, pin } = await readNodeCertificate(fleet.ctx.db);
    const rentals = [...fleet.market.rentals(), ...fleet.runPod.rentals()];
    expect(rentals.map(({ env }) => env.DROVER_NODE_PIN)).toEqual([pin, pin]);
    const shown = [stdout, fleet.log, rentals, await fleet.api.overview(), await fleet.api.config()];
    expect(JSON.stringify(shown)).not.toContain(key.split('\n')[2]);
  });

  it('passes the doctor before and after the first start, and keeps its key through a restart', async () => {
    const { fleet, start, doctor, url } = await fleetWithOwnTls({ market: { machines: 'manual' } });
    expect(await doctor()).toMatch(/^ok/);
    await start();
    expect(await doctor()).toMatch(/^ok/);
    expect(await doctor({}, { env: { DROVER_NODE_PIN: 'sha256//old' } })).toMatch(/^failed: .*Remove one/);
    expect(await doctor({ DROVER_NODE_TLS: 'off' })).toMatch(/^failed: .*same DROVER_NODE_TLS/);

    const instance = await fleet.launch();
    const { id, env } = await eventually(() => fleet.rentalOf(instance));
    const silent = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    await once(silent.resume(), 'connect');
    // A connection that never shakes hands would otherwise hold up the stop for 30 s.
    await Promise.all([fleet.stop(), eventually(() => expect(silent.closed).toBe(true), 25_000)]);
    await start();

    const register = (pin?: string) =>
      new NodeClient(url, env.DROVER_NODE_TOKEN, new AbortController().signal, pin).tryOnce('/register', {
        label: `C.${id}`,
      });
    const otherPin = (await makeCertificate()).pin;
    expect([await register(otherPin), await register()]).toEqual([null, null]);
    await expect(askNodeUrl(url, otherPin)).rejects.toThrow('its key is not the one');
    await eventually(async () => expect(await register(env.DROVER_NODE_PIN)).toMatchObject({ uuid: instance.uuid }));
  });

  it("rents nothing while the settings hold another key's pin", async () => {
    const env = { DROVER_NODE_TLS: 'self', DROVER_NODE_URL: 'https://127.0.0.1:1' };
    const ops = await operationsForTest({ env, settings: { env: { DROVER_NODE_PIN: 'sha256//old' } } });
    await expect(ops.launch(1)).rejects.toThrow('drover pins its own key');
  });

  it('names the machines that a switch cuts off, until it is switched back', async () => {
    const ops = await operationsForTest();
    async function startWith(tls: NodeTls): Promise<string[]> {
      await ops.advance(1);
      await checkTlsSwitch({ ...ops.ctx, node: { ...ops.ctx.node, tls } });
      return (await ops.alerts()).map(({ message }) => message);
    }
    const plain = await ops.run(1);
    expect(await startWith('off')).toEqual([]);
    expect(await startWith('self')).toEqual([expect.stringMatching(`=off .* drover kill ${plain.label}$`)]);
    expect(await startWith('off')).toEqual([]);

    await startWith('self');
    const pinned = await ops.run(2);
    expect(await startWith('self')).toEqual([expect.stringMatching(`drover kill ${plain.label}$`)]);
    expect(await startWith('off')).toEqual([expect.stringMatching(`=self .* drover kill ${pinned.label}$`)]);
  });

  it('makes one key for processes that start together, which a backup restores', async () => {
    const { ctx, databaseUrl } = await operationsForTest();
    const [first, ...others] = await Promise.all([1, 2, 3, 4].map(() => ensureNodeCertificate(ctx.db)));
    expect(others).toEqual([first, first, first]);

    const [file, target] = [join(scratchDir(), 'backup.gz'), await freshDatabase()];
    const environmentOf = (DATABASE_URL: string) =>
      readEnvironment({ DATABASE_URL, DROVER_DATA_DIR: scratchDir() }, scratchDir());
    await backUp(environmentOf(databaseUrl), file);
    await restore(environmentOf(target.url), file, false);
    const db = connectDatabase(target.url);
    onTestFinished(() => db.destroy().then(target.drop));
    expect(await ensureNodeCertificate(db)).toEqual(first);
  });
});
