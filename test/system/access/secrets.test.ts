import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, it } from 'vitest';
import { standIn } from '../../../sim/llm/index.js';
import { eventually, fleetForTest } from '../../support/fleet.js';
import { scratchDir } from '../../support/servers.js';

const env = {
  VAST_API_KEY: 'vast-secret-a1b2c3',
  DROVER_TOKEN: 'operator-secret-d4e5f6',
  AGENT_LLM_API_KEY: 'llm-secret-g7h8i9',
  DROVER_NODE_ENV_DB_PASSWORD: 'node-secret-j1k2l3',
  DROVER_IMAGE_LOGIN: '-u me -p registry-secret-m4n5o6 registry.example',
};

/** Every string and every payload, decoded. */
function textsIn(value) {
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === 'string' ? [value] : [];
}

async function histories({ ctx }, instances) {
  const ids = [ctx.temporal.names.agent, ctx.temporal.names.monitor, ...instances.map((each) => each.workflow_id)];
  return textsIn(await Promise.all(ids.map((id) => ctx.temporal.client.workflow.getHandle(id).fetchHistory())));
}

async function apiReplies(fleet, instances) {
  const { paths } = await fleet.api.request('GET', '/openapi.json');
  const urls = Object.keys(paths)
    .filter((path) => paths[path].get)
    .flatMap((path) => (path.includes('{') ? instances.map(({ uuid }) => path.replace(/\{\w+\}/, uuid)) : [path]));
  const headers = { authorization: `Bearer ${env.DROVER_TOKEN}` };
  const read = async (url) => {
    const response = await fetch(fleet.url + url, { headers });
    if (!response.headers.get('content-type')?.includes('event-stream')) return response.text();
    await response.body.cancel();
    return '';
  };
  return Promise.all(urls.map(read));
}

async function tables({ ctx }) {
  const { rows } = await sql`select tablename from pg_tables where schemaname = 'public'`.execute(ctx.db);
  const dumps = rows.map(({ tablename }) => sql`select t::text from ${sql.table(tablename)} t`.execute(ctx.db));
  return textsIn((await Promise.all(dumps)).map((dump) => dump.rows));
}

it('keeps keys and tokens out of histories, logs, prompts, tables and replies, even when a machine prints them', async () => {
  const logDir = scratchDir();
  const fleet = await fleetForTest({
    llm: standIn,
    market: { machines: 'manual' },
    env: { ...env, AGENT_LOG_FILE: join(logDir, 'agent.log') },
  });
  const instances = [await fleet.walk(await fleet.launch()), await fleet.launch(), await fleet.launch()];
  const [talkative, failing, broken] = instances;
  const dumpOf = (instance) =>
    `marker ${JSON.stringify(fleet.rentalOf(instance).env)} ${fleet.rentalOf(instance).imageLogin}`;
  expect(dumpOf(talkative)).toMatch(/node-secret.*drn_.*registry-secret/);

  await fetch(`${fleet.nodeUrl}/api/log-push`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${fleet.rentalOf(talkative).env.DROVER_NODE_TOKEN}`,
      'x-instance-uuid': talkative.uuid,
    },
    body: dumpOf(talkative),
  });
  await fleet.report(talkative, '/heartbeat', { status: { pipelines: [{ job_id: dumpOf(talkative) }] } });
  await fleet.report(failing, '/failed', { message: dumpOf(failing) });
  fleet.market.setStatus(broken.vast_id, 'exited', { message: dumpOf(broken) });
  await Promise.all([fleet.until(failing, 'destroyed'), fleet.until(broken, 'destroyed')]);
  await eventually(async () => expect((await fleet.api.overview()).pending_notifications).toBe(0));
  fleet.market.inject('bad-key', { times: Number.POSITIVE_INFINITY });
  await fleet.alert(/cannot see its machines/);

  const places = {
    histories: await histories(fleet, instances),
    replies: await apiReplies(fleet, instances),
    tables: await tables(fleet),
    prompts: textsIn(fleet.llm.requests.map((request) => request.messages)),
    logs: [...fleet.log, ...readdirSync(logDir).map((name) => readFileSync(join(logDir, name), 'utf8'))],
  };
  for (const [place, texts] of Object.entries(places)) {
    const all = texts.join('\n');
    expect(all, `what the machine said reaches the ${place}`).toContain('marker');
    expect(all.match(/.{0,80}(\w+-secret-\w{6}|drn_[0-9a-f]{12})/g), `secrets in the ${place}`).toBeNull();
  }
});
