import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect, it } from 'vitest';
import { refusal, standIn } from '../../../sim/llm/index.js';
import { backUp } from '../../../workers/backup.js';
import { readEnvironment } from '../../../workers/environment.js';
import { readManifest } from '../../../workers/package-files.js';
import { eventually, fleetForTest, type TestFleet } from '../../support/fleet.js';
import { filesOf, storedReplies } from './stored-release.js';

// `npm run record-release` takes a fleet down every path of every workflow, and stores what that leaves behind.

const handleOf = (fleet: TestFleet, id: string) => fleet.ctx.temporal.client.workflow.getHandle(id);
const allRead = (fleet: TestFleet) =>
  eventually(async () => expect((await fleet.api.overview()).pending_notifications).toBe(0));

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
  const agent = handleOf(fleet, fleet.ctx.temporal.names.agent);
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

async function historiesOf(fleet: TestFleet) {
  const { client, names } = fleet.ctx.temporal;
  const histories = [];
  for await (const { workflowId, history } of client.workflow
    .list({ query: `TaskQueue = '${names.taskQueue}'` })
    .intoHistories()) {
    histories.push({ workflowId, history: JSON.parse(historyToJSON(history).replaceAll(`@${hostname()}`, '@host')) });
  }
  return histories;
}

it('records this version', async () => {
  const files = filesOf(readManifest().version);
  if (existsSync(files.dir))
    throw new Error(`${files.dir} exists, and a release's record never changes. Raise the version.`);
  mkdirSync(files.dir, { recursive: true });
  const fleet = await fleetForTest({
    llm: standIn,
    market: { machines: 'manual', stateFile: files.market, creditUsd: 1e9 },
    env: { DROVER_FLEET: 'stored' },
    settings: { retention: '3650d', env: { RUST_LOG: 'info' } },
  });
  await endInEveryWay(fleet);
  await exerciseAgent(fleet);
  const starting = await fleet.walk(await fleet.launch(), 'registered');
  await fleet.report(starting, '/api/log-push');
  await fleet.api.ban(999, 'loud fans');
  await allRead(fleet);
  await fleet.monitorPasses(1);
  writeFileSync(files.histories, gzipSync(JSON.stringify(await historiesOf(fleet))));

  await fleet.stop();
  await fleet.start({ roles: ['api'] });
  writeFileSync(files.replies, gzipSync(JSON.stringify(await storedReplies(fleet))));
  await backUp(readEnvironment(fleet.env, fleet.env.DROVER_DATA_DIR), files.backup);
});
