import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { eventually, plainOffers, prepareFleet, type TestFleet, testSettings } from '../../../support/fleet.js';
import { execute, scratchDir } from '../../../support/servers.js';
import { contentsOf, openRuns, startTemporalIn, temporalFileIn } from '../stopped-fleet.js';
import {
  agentOf,
  allRead,
  files,
  handleOf,
  lastFreeOffer,
  outbid,
  parked,
  recording,
  replacementOf,
  saveBackup,
  saveGzipped,
  saveJson,
} from './recording.js';

const always = { times: Number.POSITIVE_INFINITY };
const offers = plainOffers(40);

// The API allows a year at most, and the record must outlast that. So these times are written straight to the database.
const decadesSeconds = 50 * 365 * 86_400;
const decadesHence = `now() + interval '${decadesSeconds} seconds'`;
const longSettings = Object.fromEntries(
  [
    'load_timeout',
    'params_timeout',
    'bench_timeout',
    'start_timeout',
    'drain_timeout',
    'park_timeout',
    'retention',
  ].map((key) => [key, decadesSeconds]),
);

async function launchInEveryState(fleet: TestFleet) {
  const machineIn = async (state) => fleet.walk(await fleet.launch(), state);
  const machines = { outdated: await machineIn('running'), nextOutdated: await machineIn('running') };
  await fleet.api.setConfig({ image: 'example/prover:2' });
  for (const state of ['loading', 'registered', 'params_done', 'bench_done', 'running']) {
    machines[state] = await machineIn(state);
  }
  for (const role of ['overdue', 'heldStarting']) machines[role] = await machineIn('params_done');
  for (const role of ['held', 'draining', 'killed', 'destroyed']) machines[role] = await machineIn('running');

  machines.parked = await parked(fleet);
  machines.outbid = await outbid(fleet, 'running');

  // Held, the stopped ones are left alone by the planner.
  for (const role of ['held', 'heldStarting', 'parked', 'outbid']) await fleet.api.hold(machines[role].uuid, '30d');
  await fleet.api.kill(machines.draining.uuid, { drain: true, reason: 'no longer needed' });
  await fleet.api.kill(machines.destroyed.uuid);
  await fleet.until(machines.destroyed, 'destroyed');
  const refused = fleet.market.inject('destroy-refused', always);
  await fleet.api.kill(machines.killed.uuid);
  await eventually(() => expect(refused.hits).toBeGreaterThan(0));
  return machines;
}

/** The listing fails from here on, so drover cannot find the machine before it stops. */
async function launchWithoutAnswer(fleet: TestFleet) {
  fleet.market.inject('list-502', always);
  const struck = fleet.market.inject('create-then-502');
  const asked = (await fleet.api.approvals()).map(({ request }) => request.offer?.offer_id);
  fleet.launch(lastFreeOffer(fleet, asked)).catch(() => {});
  await eventually(() => expect(struck.hits).toBe(1));
  return (await fleet.api.instances()).at(-1);
}

/** The server leaves a write-ahead log beside its file, which masking would spoil. Node 20 has no SQLite to merge it. */
function asOneFile(path: string) {
  execFileSync('python3', [
    '-c',
    'import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute("vacuum"); db.close()',
    path,
  ]);
  // It also stores the file's path, as the name of its search index.
  return Buffer.from(readFileSync(path, 'latin1').replaceAll(path, 'temporal.db'.padStart(path.length, 'x')), 'latin1');
}

it('records a fleet that is stopped with a machine in every state, a rollout and an approval', async () => {
  recording(files.stopped.contents);
  const dataDir = scratchDir();
  const temporal = await startTemporalIn(dataDir);
  const fleet = await prepareFleet({
    market: { machines: 'manual', stateFile: files.stopped.market, creditUsd: 1e9, offers },
    env: { DROVER_FLEET: 'default', TEMPORAL_ADDRESS: temporal.address },
  });
  onTestFinished(() => fleet.close().then(temporal.stop), 60_000);
  fleet.explainFailure();
  const sql = (text: string) => execute(fleet.env.DATABASE_URL, text);
  await fleet.start({
    settings: {
      ...testSettings,
      max_dph: 50,
      max_instances: 50,
      max_parked: 1,
      max_bid_instances: 1,
      settle_time: '365d',
    },
  });
  await sql(`update fleet set settings = settings || '${JSON.stringify(longSettings)}'`);

  const machines = await launchInEveryState(fleet);
  await fleet.api.replace({ outdated: true });
  machines.replacement = await replacementOf(fleet, machines.outdated);
  await fleet.walk(machines.replacement, 'registered');
  const { projected_proofs_hr } = await fleet.api.overview();
  await fleet.api.setConfig({ autonomy: 'approve', target_proofs_hr: Math.round(projected_proofs_hr) + 600 });
  await eventually(async () => expect(await fleet.api.approvals({ state: 'waiting' })).not.toEqual([]));
  await allRead(fleet);
  await sql(`update instances set held_until = ${decadesHence} where held_until is not null`);
  await handleOf(fleet, machines.heldStarting.workflow_id).signal('wake');
  await fleet.monitorPasses(1);
  machines.unanswered = await launchWithoutAnswer(fleet);
  await allRead(fleet);

  // What arrives now waits for the next worker.
  await fleet.stop();
  await sql(`update agent_approvals set expires_at = ${decadesHence}`);
  await sql(`update alerts set expires_at = ${decadesHence} where key like 'approval:%'`);
  await fleet.start({ roles: ['api'] });
  await fleet.api.say('A message that no run has read.');
  await agentOf(fleet).signal('say', 'A signal that no worker has seen.');
  await handleOf(fleet, machines.running.workflow_id).signal('wake');
  const { client } = fleet.ctx.temporal;
  const contents = {
    serverVersion: (await client.workflowService.getSystemInfo({})).serverVersion,
    offers,
    machines: Object.fromEntries(Object.entries(machines).map(([role, { uuid }]) => [role, uuid])),
    runs: await openRuns(client),
    stored: await contentsOf(fleet),
  };
  await fleet.stop();
  await saveBackup(fleet, files.stopped.backup);
  await temporal.stop();
  saveGzipped(files.stopped.temporal, asOneFile(temporalFileIn(dataDir)));
  saveJson(files.stopped.contents, contents);
});
