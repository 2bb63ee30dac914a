import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { packageRoot } from '../../../workers/package-files.js';
import { atRest } from '../../support/agent.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { freePort } from '../../support/free-port.js';
import { scratchDir } from '../../support/servers.js';

let fleet: TestFleet;

beforeAll(async () => {
  fleet = await startFleet({ env: { DROVER_TOKEN: 'the-main-token-0123456789' } });
  // After a lowered limit the agent waits, instead of stopping at once what is launched beyond a target of 0.
  await fleet.api.setConfig({ max_dph: 20, scale_down_delay: '1h' });
  await fleet.api.setConfig({ max_dph: 10, autonomy: 'auto', agent_debounce: 0.1 });
});
afterAll(() => fleet.close());
beforeEach(() => fleet.explainFailure());

/** The SDK's client, on a `drover mcp` of its own. */
async function assistant(name: string, { read_only = false, url = fleet.url } = {}) {
  const { token } = await fleet.api.createToken(name, { read_only });
  const client = new Client({ name: 'test', version: '1' });
  const command = { command: process.execPath, args: [join(packageRoot, 'bin/drover.js'), 'mcp'], cwd: scratchDir() };
  await client.connect(new StdioClientTransport({ ...command, env: { VAST_MANAGER_URL: url, DROVER_TOKEN: token } }));
  onTestFinished(() => client.close());
  const call = async (tool: string, given = {}) => {
    const { content, isError } = await client.callTool({ name: tool, arguments: given });
    return isError ? { error: content[0].text } : JSON.parse(content[0].text);
  };
  return { client, call };
}

it("serves the agent's tools, within the guard and autonomy, and tells the agent who did what", async () => {
  const { client, call } = await assistant('laptop');
  const [{ tools }, own] = [await client.listTools(), await fleet.api.agentTools()];
  expect(tools.map(({ name, description, inputSchema }) => ({ name, description, parameters: inputSchema }))).toEqual(
    own.map(({ name, description, parameters }) => ({ name, description, parameters })),
  );
  const marked = (hint: string) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  expect(marked('readOnlyHint')).toEqual(own.map(({ name }) => name).filter((name) => /^(get|check)_/.test(name)));
  expect([...marked('readOnlyHint'), ...marked('destructiveHint')].sort()).toEqual(own.map(({ name }) => name).sort());

  const [first, second] = (await call('get_offers')).offers;
  expect(await call('launch_instance', { offer_id: first.offer_id })).toMatchObject({
    result: expect.stringMatching(/^Launched/),
  });
  expect(await fleet.api.audit()).toContainEqual(
    expect.objectContaining({ by: 'laptop', via: 'mcp', action: 'launch' }),
  );
  await eventually(async () => {
    const news = (await fleet.api.notifications()).find(({ text }) => text.includes('laptop called launch_instance'));
    expect(news?.consumed_by_run).toBeGreaterThan(0);
  });

  await fleet.api.setConfig({ max_instances: 1 });
  expect((await call('launch_instance', { offer_id: second.offer_id })).error).toMatch(/max_instances/);
  expect((await call('launch_instance', { offer_id: 'any' })).error).toMatch(/Bad arguments/);
  await fleet.api.setConfig({ max_instances: 5, autonomy: 'approve' });
  expect(await call('launch_instance', { offer_id: second.offer_id })).toMatchObject({ outcome: 'waiting' });
  expect(await fleet.api.approvals({ state: 'waiting' })).toMatchObject([{ asked_by: 'laptop' }]);
  await fleet.api.setConfig({ autonomy: 'observe' });
  expect(await call('ban_host', { host: first.host })).toMatchObject({ outcome: 'withheld' });
  expect(await fleet.api.instances()).toHaveLength(1);
});

it('lets a read-only token look, without a search, and nothing else', async () => {
  const { client, call } = await assistant('viewer', { read_only: true });
  await atRest(fleet);
  const [searches, entries] = [fleet.market.requests('search'), await fleet.api.audit()];
  expect(await call('get_spend')).toHaveProperty('total.usd');
  expect((await call('get_offers')).problem).toMatch(/does not search/);
  for (const { name, annotations } of (await client.listTools()).tools) {
    if (!annotations.readOnlyHint) expect((await call(name, { text: 'x' })).error).toMatch(/read-only/);
  }
  expect([fleet.market.requests('search'), await fleet.api.audit()]).toEqual([searches, entries]);
});

it('starts while drover is down, and says so at each call', async () => {
  const { call } = await assistant('early', { url: `http://127.0.0.1:${await freePort()}` });
  expect((await call('get_fleet')).error).toMatch(/Cannot reach drover.*\n.*drover up/);
});
