import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { agentHandle, answerTo, calls, launchCall, says } from '../../support/agent.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import {
  decoded,
  fillUntilContinued,
  jsonPayload,
  signalRaw,
  summariesOf,
  workflowOf,
} from '../../support/histories.js';
import { execute } from '../../support/servers.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({ market: { machines: 'manual' }, llm: says('Noted.') });
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

const instanceWorkflow = ({ workflow_id }) => workflowOf(fleet, workflow_id);
const monitor = () => workflowOf(fleet, fleet.ctx.temporal.names.monitor);
const untilShown = (instance, state: string) =>
  eventually(async () => expect(await instanceWorkflow(instance).query('status')).toMatchObject({ state }));

describe("an instance's workflow", () => {
  it('names each stage and each outside change, and ends with the cause, the reason and the cost', async () => {
    const firstWait = 'loading: wait for /register, within load_timeout';
    const instance = await fleet.launch();
    // A report may overtake the create's answer, and then the workflow has no first stage left to wait for.
    await eventually(async () => expect(await summariesOf(instanceWorkflow(instance))).toContain(firstWait));
    await fleet.walk(instance);
    await fleet.api.ban(instance.offer.machine_id, 'loud *fans*');
    await untilShown(instance, 'draining');
    await fleet.api.unban(instance.offer.machine_id);
    await fleet.report(instance, '/drained');

    const result = await instanceWorkflow(instance).result();
    const { label, kill_cause, kill_reason, cost_usd } = await fleet.api.instance(instance.uuid);
    expect(result).toEqual({ label, kill_cause, kill_reason, cost_usd: expect.closeTo(cost_usd, 5) });
    expect(result).toMatchObject({ kill_cause: 'manual', kill_reason: expect.stringContaining('loud *fans*') });
    expect(result.cost_usd).toBeGreaterThan(0);
    expect(await instanceWorkflow(instance).query('status')).toMatchObject(result);

    const story = [
      'Rent: send the create',
      firstWait,
      'The machine reports /register',
      'registered: wait for /param-done, within params_timeout',
      'The machine reports /param-done',
      'params_done: wait for /bench-done, within bench_timeout',
      'The machine reports /bench-done: 100 an hour',
      'bench_done: wait for /running, within start_timeout',
      'The machine reports /running',
      'running: serve',
      'Changed from outside: draining, manual, its host was banned: loud *fans*',
      'draining: wait for /drained, within drain_timeout',
      'The machine reports /drained',
      `Destroy (manual): ${kill_reason}`,
    ];
    expect((await summariesOf(instanceWorkflow(instance))).filter((line) => story.includes(line))).toEqual(story);
  });

  it('shows that a create got no clear answer, and keeps a long reason within what the server takes', async () => {
    fleet.market.inject('create-then-502');
    const instance = await fleet.launch();
    await fleet.api.kill(instance.uuid, { reason: '𝕏<"'.repeat(100) });
    expect(await instanceWorkflow(instance).result()).toMatchObject({ kill_cause: 'manual' });
    expect(await summariesOf(instanceWorkflow(instance))).toEqual(
      expect.arrayContaining([expect.stringMatching(/no clear answer/), expect.stringMatching(/^Destroy.*𝕏<".*…$/)]),
    );
  });

  it('continues as new while it serves, and keeps its machine', async () => {
    const instance = await fleet.walk(await fleet.launch());
    expect(await fillUntilContinued(instanceWorkflow(instance), 'wake')).toBeLessThan(1000);
    await untilShown(instance, 'running');
    expect(fleet.rentalOf(instance).destroyedAtMs).toBeNull();
    await instanceWorkflow(instance).signal('kill', 'enough');
    expect(await instanceWorkflow(instance).result()).toMatchObject({ kill_reason: 'enough' });
  });

  it('refuses an update that is no report', async () => {
    const instance = await fleet.launch();
    for (const input of [null, 'register', { step: 'bench-done' }, { step: 'register', more: [[]] }]) {
      await expect(instanceWorkflow(instance).executeUpdate('report', { args: [input] })).rejects.toMatchObject({
        cause: { message: expect.stringContaining('not a report') },
      });
    }
    expect((await fleet.walk(instance)).state).toBe('running');
  });
});

describe("the agent's history", () => {
  it('shows what each call came to', async () => {
    await answerTo(
      fleet,
      'Try these.',
      calls(launchCall(999), { name: 'add_note', arguments: { text: 'Be frugal.' } }),
    );
    const results = [];
    for await (const { history } of fleet.ctx.temporal.client.workflow
      .list({ query: `WorkflowId = '${agentHandle(fleet).workflowId}'` })
      .intoHistories()) {
      results.push(
        ...history.events.map((event) => decoded(event.activityTaskCompletedEventAttributes?.result?.payloads?.[0])),
      );
    }
    expect(results).toEqual(
      expect.arrayContaining([expect.stringMatching(/^refused: Cannot launch offer 999/), 'done: Noted: Be frugal.']),
    );
  });
});

describe('no signal stops a workflow:', () => {
  const oddSignals = [
    ['40,000 nested brackets', jsonPayload('['.repeat(40_000) + ']'.repeat(40_000))],
    ['JSON that is cut off', jsonPayload('{"a":')],
    ['an unknown encoding', jsonPayload('x', { encoding: 'text/morse' })],
    ['a megabyte of text', jsonPayload(JSON.stringify('x'.repeat(1_000_000)))],
  ] as const;

  it.each(oddSignals)('a kill with %s destroys the machine, and drops the reason', async (_what, payload) => {
    const instance = await fleet.launch();
    await signalRaw(fleet, instance.workflow_id, 'kill', payload);
    expect(await instanceWorkflow(instance).result()).toMatchObject({ kill_reason: 'killed by a signal' });
    expect(fleet.rentalOf(instance).destroyedAtMs).not.toBeNull();
  });

  it('whatever its name and its input', async () => {
    const instance = await fleet.walk(await fleet.launch());
    const names = ['wake', 'notify', 'setConfig', '__temporal_x', '__stack_trace', 'constructor', '𝕏'.repeat(200)];
    const runs = await Promise.all(
      [instanceWorkflow(instance), agentHandle(fleet), monitor()].map((each) => each.describe()),
    );
    for (const { workflowId } of runs) {
      for (const name of names)
        for (const [, payload] of oddSignals.slice(0, 3)) await signalRaw(fleet, workflowId, name, payload);
    }
    await agentHandle(fleet).signal('setConfig', { min_rate: 31 });
    await eventually(async () => expect((await fleet.api.config()).min_rate).toBe(31));
    await fleet.alert(/"setConfig" changed nothing.*nested more than/);
    await fleet.monitorPasses(1);
    await untilShown(instance, 'running');

    for (const { workflowId, runId } of runs) {
      const { events } = await workflowOf(fleet, workflowId, runId).fetchHistory();
      const failures = events.flatMap((event) => event.workflowTaskFailedEventAttributes ?? []);
      // The server itself has a task done again when signals keep arriving during it. The worker fails none.
      expect(failures.filter(({ failure }) => failure?.source === 'TypeScriptSDK')).toEqual([]);
    }
  });
});

describe('the monitor', () => {
  it('keeps its history short', async () => {
    expect(await fillUntilContinued(monitor(), 'noise')).toBeLessThan(1000);
    await fleet.monitorPasses(1);
  });

  it('shows a step that fails as failed, by name, and in an alert and /readyz, while the others go on', async () => {
    const ready = () =>
      fetch(`${fleet.url}/readyz`).then(async (reply) => ({ status: reply.status, ...(await reply.json()) }));
    const instance = await fleet.launch();
    await execute(fleet.env.DATABASE_URL, 'alter table samples rename to samples_away');

    const alert = await fleet.alert(/sampleFleet has failed.*"samples" does not exist/);
    expect(alert.severity).toBe('critical');
    await eventually(async () => expect(await ready()).toMatchObject({ status: 503, down: ['monitor'] }));
    await eventually(async () => {
      const { events } = await monitor().fetchHistory();
      const failures = events.map((event) => event.activityTaskFailedEventAttributes?.failure?.message);
      expect(failures).toContainEqual(expect.stringMatching(/^sampleFleet failed: .*samples/));
    });
    await fleet.api.setConfig({ max_dph: 0 });
    expect((await fleet.until(instance, 'destroyed')).kill_cause).toBe('budget');

    await execute(fleet.env.DATABASE_URL, 'alter table samples_away rename to samples');
    await eventually(async () => expect(await ready()).toMatchObject({ status: 200 }));
    expect(await fleet.api.alerts({ open: true })).not.toContainEqual(expect.objectContaining({ key: alert.key }));
  });
});
