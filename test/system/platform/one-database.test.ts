import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { otherPollers } from '../../../adapters/temporal/other-workers.js';
import { checkDatabase, checkTemporal } from '../../../scripts/doctor/servers.js';
import { backUp, restore } from '../../../workers/backup.js';
import { readEnvironment } from '../../../workers/environment.js';
import { outputOf } from '../../support/command-line.js';
import { eventually, fleetForTest, TestFleet } from '../../support/fleet.js';
import { freshDatabase, scratchDir } from '../../support/servers.js';

const environmentOf = ({ env }: TestFleet) => readEnvironment(env, env.DROVER_DATA_DIR);

/** Another drover on the same market and Temporal, with an empty database. */
async function withEmptyDatabase(first: TestFleet, env = {}): Promise<TestFleet> {
  const database = await freshDatabase();
  const variables = { ...first.env, DROVER_DATA_DIR: scratchDir(), DATABASE_URL: database.url, ...env };
  const second = new TestFleet(first.market, null, variables, database.drop);
  second.explainFailure();
  onTestFinished(() => second.stop().then(database.drop));
  return second;
}

async function backupOf(fleet: TestFleet): Promise<string> {
  const file = join(scratchDir(), 'backup.gz');
  await backUp(environmentOf(fleet), file);
  return file;
}

async function temporalFinding(fleet: TestFleet) {
  const environment = environmentOf(fleet);
  return checkTemporal(environment, (await checkDatabase(environment)).databaseId ?? null);
}

it('refuses a second database on the queue of a running fleet, be it empty or a restored copy', async () => {
  const production = await fleetForTest();
  await production.monitorPasses(0);
  const ports = { DROVER_LISTEN: '127.0.0.1:0', DROVER_NODE_LISTEN: '127.0.0.1:0' };
  const [staging, copy] = [await withEmptyDatabase(production, ports), await withEmptyDatabase(production, ports)];
  await restore(environmentOf(copy), await backupOf(production), false);
  const fix = /another database.*set DROVER_FLEET.*TEMPORAL_NAMESPACE/;

  for (const second of [staging, copy]) {
    for (const role of ['api', 'worker'] as const) await expect(second.start({ roles: [role] })).rejects.toThrow(fix);
    expect(await temporalFinding(second)).toEqual({ verdict: 'failed', detail: expect.stringMatching(fix) });
  }
  expect((await temporalFinding(production)).verdict).toBe('ok');
  const { temporal, databaseId } = production.ctx;
  expect([await otherPollers(temporal, databaseId, 0), await otherPollers(temporal, 'another', 0)]).toEqual([
    [],
    [expect.stringContaining(databaseId)],
  ]);

  // The refusal has left nothing in the way of its own advice.
  staging.env.DROVER_FLEET += '-staging';
  await staging.start({ roles: ['api'] });
});

it('carries on from a restore on the same Temporal, within the budget and with every machine', async () => {
  const before = await fleetForTest({ settings: { max_dph: 2, target_proofs_hr: 400 } });
  const running = (fleet: TestFleet, count: number) =>
    eventually(async () => {
      const live = await fleet.api.instances({ live: true });
      expect(live.map(({ state }) => state)).toEqual(Array(count).fill('running'));
      return live.map(({ label }) => label).sort();
    });
  await before.launch(1);
  const creates = before.market.inject('create-throttled', { times: Infinity });
  const waiting = before.launch(2);
  await eventually(() => expect(before.market.requests('create')).toBeGreaterThan(1));
  const file = await backupOf(before);
  creates.clear();
  await Promise.all([waiting, before.launch(3), before.launch(4)]);
  const labels = await running(before, 4);
  await before.stop();

  const after = await withEmptyDatabase(before);
  await restore(environmentOf(after), file, false);
  await after.start({ settings: { autonomy: 'auto' } });
  await after.alert(/2 machines .*drover adopt/);
  await after.alert(/It is kept/);
  await after.api.runAgent();
  expect(await outputOf(after.url, 'status')).toMatch(/Paused .*drover adopt/);
  expect(await outputOf(after.url, 'adopt')).toContain('Adopted 2 machines');
  expect(await running(after, 4)).toEqual(labels);
  expect(after.market.rentals()).toHaveLength(4);
  expect((await after.api.audit()).map(({ action }) => action)).toEqual(expect.arrayContaining(['restore', 'adopt']));
});
