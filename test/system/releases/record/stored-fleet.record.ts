import { expect, it } from 'vitest';
import { refusal, standIn } from '../../../../sim/llm/index.js';
import { eventually, fleetForTest, type TestFleet } from '../../../support/fleet.js';
import { storedEnv, storedReplies } from '../stored-release.js';
import {
  agentOf,
  allRead,
  files,
  handleOf,
  historiesOf,
  recording,
  saveBackup,
  saveGzipped,
  saveJson,
} from './recording.js';

async function endInEveryWay(fleet: TestFleet) {
  const endings = [
    (instance) => fleet.api.kill(instance.uuid, { drain: true }).then(() => fleet.report(instance, '/drained')),
    (instance) => fleet.api.kill(instance.uuid, { drain: true }).then(() => fleet.api.setConfig({ drain_timeout: 1 })),
    (instance) => handleOf(fleet, instance.workflow_id).signal('kill', 'by hand'),
    (instance) => handleOf(fleet, instance.workflow_id).cancel(),
    (instance) => fleet.monitorPasses(1).then(() => fleet.market.vanish(instance.vast_id)),
  ];
  for (const end of endings) {
    const instance = await fleet.walk(await fleet.launch());
    await end(instance);
    await fleet.until(instance, 'destroyed');
  }
  fleet.market.inject('create-then-502');
  await fleet.until(await fleet.walk(await fleet.launch(), 'bench_done', 5), 'destroyed');
}

async function exerciseAgent(fleet: TestFleet) {
  const agent = agentOf(fleet);
  await agent.signal('setConfig', { autonomy: 'auto', target_proofs_hr: 50 });
  await eventually(async () => expect((await fleet.api.instances({ live: true }))[0].vast_id).not.toBeNull());
  await fleet.walk((await fleet.api.instances({ live: true }))[0]);
  await agent.signal('setConfig', { autonomy: 'observe' });
  await agent.signal('setConfig', 'nonsense');
  await agent.signal('say', 'How is the fleet?');
  await fleet.api.request('POST', '/api/agent/notes', { body: { text: 'Prefer hosts in Europe.' } });
  await allRead(fleet);
  await fleet.api.request('POST', '/api/agent/run', { body: {} });

  fleet.llm?.use(() => refusal(503, 'Loading model'));
  await fleet.api.setConfig({ llm_patience: 0 });
  await fleet.alert(/LLM/);
  fleet.llm?.use(standIn);
  await agent.signal('runNow');
}

/** A machine keeps the runner that it first fetched. */
async function saveRunner(fleet: TestFleet, instance) {
  const headers = { authorization: `Bearer ${fleet.rentalOf(instance).env.DROVER_NODE_TOKEN}` };
  saveGzipped(files.runner, Buffer.from(await (await fetch(`${fleet.nodeUrl}/runner`, { headers })).arrayBuffer()));
}

it('records a fleet whose machines ended in every way, with its database and replies', async () => {
  recording(files.backup);
  const fleet = await fleetForTest({
    llm: standIn,
    market: { machines: 'manual', stateFile: files.market, creditUsd: 1e9 },
    env: storedEnv,
    settings: {
      retention: '3650d',
      env: { RUST_LOG: 'info' },
      unit: 'image',
      revenue_per_proof: 0.002,
      schedule: [{ cron: '30 4 29 2 *', zone: 'Europe/Berlin', set: { target_proofs_hr: 200 } }],
    },
  });
  await endInEveryWay(fleet);
  await exerciseAgent(fleet);
  const starting = await fleet.walk(await fleet.launch(), 'registered');
  await fleet.report(starting, '/api/log-push');
  await fleet.api.createToken('viewer', { read_only: true });
  await saveRunner(fleet, starting);
  await fleet.api.ban(999, 'loud fans');
  await allRead(fleet);
  await fleet.monitorPasses(1);
  saveJson(files.histories(), await historiesOf(fleet));

  await fleet.stop();
  await fleet.start({ roles: ['api'] });
  saveJson(files.replies, await storedReplies(fleet));
  await saveBackup(fleet, files.backup);
});
