import { Client, type WorkflowHandle } from '@temporalio/client';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { connectAgent, type FleetClient } from '../../../scripts/library.js';
import { says } from '../../support/agent.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { decoded, fillUntilContinued } from '../../support/histories.js';

let fleet: TestFleet;
let client: FleetClient;

beforeAll(async () => {
  fleet = await startFleet({ llm: says('All is well.'), settings: { agent_debounce: '1h' } });
  client = await connectAgent(fleet.env);
});
afterAll(() => client.close().then(() => fleet.close()));
beforeEach(() => fleet.explainFailure());

const names = () => fleet.ctx.temporal.names;

function asSender(identity: string, workflowId: string): WorkflowHandle {
  const { connection } = fleet.ctx.temporal.client;
  return new Client({ connection, identity }).workflow.getHandle(workflowId);
}

/** What each signal of the present run came to, as the Web UI shows it. */
async function outcomesIn(workflow: WorkflowHandle): Promise<string[]> {
  const { events } = await workflow.fetchHistory();
  return events.flatMap(({ activityTaskCompletedEventAttributes: done, activityTaskFailedEventAttributes: failed }) => {
    if (failed?.failure.applicationFailureInfo?.type === 'SignalRefused') return `failed: ${failed.failure.message}`;
    return decoded(done?.result?.payloads?.[0])?.outcome ?? [];
  });
}

const lastEntry = async () => (await fleet.api.audit({ limit: 1 }))[0];
const running = async () => fleet.until(await fleet.launch(), 'running');

describe('the agent', () => {
  it('shows in its history whether a signal was applied, and records its sender', async () => {
    const agent = asSender('deploy-job@ci', names().agent);
    await agent.signal('setConfig', { target_proof_hr: 5 });
    await agent.signal('setConfig', { min_rate: 40 });
    await agent.signal('pause', '2h');
    await eventually(async () =>
      expect(await outcomesIn(agent)).toEqual([
        expect.stringMatching(/^failed: There is no setting.*target_proofs_hr/),
        'Changed min_rate: 30 → 40',
        'Launches and stops are paused for 2h: paused by deploy-job@ci',
      ]),
    );
    expect(await lastEntry()).toMatchObject({ by: 'deploy-job@ci', via: 'temporal', action: 'pause' });
    await client.resume();
    await eventually(async () => expect((await fleet.api.overview()).pauses).toEqual([]));
  });

  it('answers applyConfig with the changes or the refusal, in its turn behind signals', async () => {
    const alerts = await fleet.api.alerts();
    await client.setConfig({ max_dph: 7 });
    expect(await client.applyConfig({ max_dph: 8, min_rate: 40 })).toEqual({
      changes: [{ key: 'max_dph', from: 7, to: 8 }],
    });
    await expect(client.applyConfig({ max_dph: 9, min_rate: -1 })).rejects.toThrow('min_rate must be a number');
    const agent = asSender('script@laptop', names().agent);
    const deep = JSON.parse('['.repeat(200) + ']'.repeat(200));
    await expect(agent.executeUpdate('applyConfig', { args: [deep] })).rejects.toMatchObject({
      cause: { message: expect.stringContaining('nested') },
    });
    await agent.executeUpdate('applyConfig', { args: [{ target_proofs_hr: 120 }] });
    expect([await lastEntry(), await fleet.api.alerts()]).toMatchObject([{ by: 'script@laptop' }, alerts]);
  });

  it('answers ask with its reply, even when the history grows long meanwhile, and gives its figures', async () => {
    const agent = asSender('filler', names().agent);
    const reply = client.ask('How are we?');
    await eventually(async () => expect(await lastEntry()).toMatchObject({ action: 'say', reason: 'How are we?' }));
    while ((await agent.describe()).historyLength < 510) {
      await Promise.all(Array.from({ length: 40 }, () => agent.signal('nudge')));
    }
    await client.runNow();
    expect(await reply).toContain('All is well.');
    await expect(client.ask('')).rejects.toThrow('must not be empty');
    expect(await client.status()).toMatchObject({ goal_proofs_hr: 120, running_proofs_hr: 0, dph: 0, max_dph: 8 });
  });

  it('tells whoever still waits when its history is full, and keeps the message', async () => {
    const reply = client.ask('Still there?').catch(String);
    await eventually(async () => expect(await lastEntry()).toMatchObject({ reason: 'Still there?' }));
    await fillUntilContinued(asSender('filler', names().agent), 'nudge');
    expect(await reply).toContain('stored, but not answered yet');
    expect((await fleet.api.notifications({ pending: true })).at(-1)?.text).toBe('[Operator] Still there?');
  });
});

describe('an instance', () => {
  it('takes hold, release and drain in order, and reports a signal that it does not know', async () => {
    const { uuid, label } = await running();
    const workflow = asSender('oncall@laptop', names().instance(uuid));
    await workflow.signal('Kill');
    await workflow.signal('hold');
    await workflow.signal('hold', { for: '4h' });
    await client.instance(uuid).release();
    await workflow.signal('drain', 'too slow');
    expect(await workflow.result()).toMatchObject({
      kill_cause: 'manual',
      kill_reason: expect.stringContaining('oncall@laptop: too slow'),
    });
    expect(await outcomesIn(workflow)).toEqual([
      expect.stringMatching(/^failed: There is no such signal. Did you mean "kill"/),
      expect.stringMatching(/^failed: Its for must.*"4h"/),
      expect.stringContaining(`${label} is held until`),
      `${label} is running, and not held`,
      `${label} is draining`,
    ]);
    await fleet.alert(new RegExp(`"Kill" changed nothing.*sent to ${label} by oncall@laptop`));
  });

  it.each([
    ['signalled', (workflow) => workflow.signal('kill', 'too dear'), 'too dear'],
    ['cancelled', (workflow) => workflow.cancel(), 'its workflow was cancelled'],
    ['terminated', (workflow) => workflow.terminate('too loud'), 'its workflow was terminated: too loud'],
  ])('is put down to whoever %s its workflow', async (how, end, reason) => {
    const { uuid } = await running();
    await end(asSender(`${how}@laptop`, names().instance(uuid)));
    await fleet.until({ uuid }, 'destroyed');
    expect(await lastEntry()).toMatchObject({
      by: `${how}@laptop`,
      via: 'temporal',
      action: 'kill',
      instance: uuid,
      reason,
    });
  });
});

it('the monitor reports a signal that is not for it', async () => {
  await asSender('lost@laptop', names().monitor).signal('pause');
  await fleet.alert(/"pause" changed nothing.*monitor by lost@laptop.*It takes none/);
});

it("lists the fleet's running workflows by DroverFleet, after a continue-as-new too", async () => {
  const { uuid } = await running();
  const query = `DroverFleet = '${fleet.ctx.fleet}' AND ExecutionStatus = 'Running'`;
  await eventually(async () => {
    const listed = [];
    for await (const { workflowId } of fleet.ctx.temporal.client.workflow.list({ query })) listed.push(workflowId);
    expect(listed.sort()).toEqual([names().agent, names().instance(uuid), names().monitor]);
  });
});
