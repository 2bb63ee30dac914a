import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { startStages, timers } from '../../../domain/instance/lifecycle.js';
import { eventually, plainOffers, startFleet, type TestFleet } from '../../support/fleet.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({
    market: { machines: 'manual', offers: plainOffers(40) },
    settings: { max_dph: 50, max_instances: 50 },
  });
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

const workflowOf = (instance) => fleet.ctx.temporal.client.workflow.getHandle(instance.workflow_id);

async function textsAbout(instance) {
  const all = await fleet.notifications();
  return all
    .filter(({ subject }) => subject.kind === 'instance' && subject.uuid === instance.uuid)
    .map(({ text }) => text);
}

async function expectDestroyed(instance, cause) {
  const ended = await fleet.until(instance, 'destroyed');
  expect(ended).toMatchObject({ state: 'killed', kill_cause: cause });
  expect(fleet.rentalOf(instance).destroyedAtMs).not.toBeNull();
  expect((await textsAbout(instance)).filter((text) => text.includes('→ killed'))).toHaveLength(1);
  return ended;
}

describe('an instance', () => {
  it('notifies once for each step of its life, however often a step is reported', async () => {
    const instance = await fleet.launch();
    for (const path of ['/register', '/param-done', '/bench-done', '/running']) {
      const replies = await Promise.all([1, 2, 3].map(() => fleet.report(instance, path, { rate: 72 })));
      expect(replies.map((reply) => reply.status)).toEqual([200, 200, 200]);
    }
    await fleet.api.kill(instance.label, { drain: true });
    await fleet.api.kill(instance.label, { drain: true });
    await fleet.report(instance, '/drained');
    await expectDestroyed(instance, 'manual');

    const texts = await textsAbout(instance);
    expect(texts.map((text) => text.split(': ')[0])).toEqual([
      `[Instance ${instance.uuid}] launched`,
      ...[
        'loading → registered',
        'registered → params_done',
        'params_done → bench_done',
        'bench_done → running',
        'running → draining',
        'draining → killed',
      ].map((change) => `[Instance ${instance.label}] ${change}`),
    ]);
    for (const text of texts) expect(text).toContain(`${instance.offer.gpu_name} at $0.50/h`);
    expect(texts[3]).toContain('benchmark 72 proofs/h');
    await workflowOf(instance).result();
  });

  it('refuses a skipped step and names the next one', async () => {
    const instance = await fleet.walk(await fleet.launch(), 'registered');
    expect(await fleet.report(instance, '/running')).toEqual({
      status: 409,
      body: { error: expect.stringContaining('/param-done') },
    });
    expect((await fleet.api.instance(instance.uuid)).state).toBe('registered');
  });

  it('dies of a benchmark below min_rate', async () => {
    const instance = await fleet.walk(await fleet.launch(), 'params_done');
    expect((await fleet.report(instance, '/bench-done', { rate: 29.9 })).body).toEqual({ ok: true, passed: false });
    expect((await expectDestroyed(instance, 'bench_failed')).bench_rate).toBe(29.9);
  });

  it('is not killed by a second, worse benchmark', async () => {
    const instance = await fleet.walk(await fleet.launch());
    expect((await fleet.report(instance, '/bench-done', { rate: 0 })).body).toEqual({ ok: true, passed: true });
    expect(await fleet.api.instance(instance.uuid)).toMatchObject({ state: 'running', bench_rate: 100 });
  });

  it.each([...startStages, 'draining'])('is destroyed when a shortened timeout passes in %s', async (state) => {
    const { timeout } = timers[state];
    const instance = await fleet.walk(await fleet.launch(), state === 'draining' ? 'running' : state);
    if (state === 'draining') await fleet.api.kill(instance.uuid, { drain: true });
    await fleet.api.setConfig({ [timeout]: '700ms' });
    const ended = await expectDestroyed(instance, state === 'draining' ? 'manual' : 'timeout');
    await fleet.api.setConfig({ [timeout]: null });

    expect(ended.kill_reason).toContain(timeout);
    const { events } = await workflowOf(instance).fetchHistory();
    const activities = events.map((event) => event.activityTaskScheduledEventAttributes?.activityType.name);
    expect(activities).toContain('killInstance');
  });

  it('outlives a timer whose timeout has since been raised', async () => {
    await fleet.api.setConfig({ bench_timeout: '4s' });
    const instance = await fleet.walk(await fleet.launch(), 'params_done');
    await fleet.api.setConfig({ bench_timeout: null });
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(instance.state_since) + 5000));
    expect((await fleet.api.instance(instance.uuid)).state).toBe('params_done');
  });

  it('dies at once of a step that its machine reports as failed', async () => {
    const instance = await fleet.walk(await fleet.launch(), 'registered');
    await fleet.report(instance, '/failed', { step: 'params', message: 'disk full\u001b[2J' });
    expect((await expectDestroyed(instance, 'unhealthy')).kill_reason).toContain('params failed: disk full [2J');
  });

  it('dies when it disappears from Vast', async () => {
    const instance = await fleet.walk(await fleet.launch());
    await fleet.monitorPasses(1);
    fleet.market.vanish(instance.vast_id);
    await expectDestroyed(instance, 'disappeared');
  });

  it.each([
    ['the kill signal', (workflow) => workflow.signal('kill', 'too loud'), 'too loud'],
    ['a kill signal without text', (workflow) => workflow.signal('kill', { odd: 1 }), 'killed by a signal'],
    ['cancelling its workflow', (workflow) => workflow.cancel(), 'its workflow was cancelled'],
    ['terminating its workflow', (workflow) => workflow.terminate(), 'its workflow was terminated'],
  ])('is destroyed by %s', async (_how, end, reason) => {
    const instance = await fleet.walk(await fleet.launch());
    await end(workflowOf(instance));
    expect((await expectDestroyed(instance, 'manual')).kill_reason).toBe(reason);
  });

  it('shows its state, label and GPU in Temporal', async () => {
    const instance = await fleet.walk(await fleet.launch(), 'params_done');
    const query = `DroverState = 'params_done' AND DroverLabel = '${instance.label}' AND WorkflowId = '${instance.workflow_id}'`;
    await eventually(async () => expect((await fleet.ctx.temporal.client.workflow.count(query)).count).toBe(1));
    const description = await workflowOf(instance).describe();
    expect(description.searchAttributes.DroverGpu).toEqual([`1x ${instance.offer.gpu_name}`]);
    expect(await description.staticSummary()).toContain('$0.50/h');
    const metadata = await workflowOf(instance).query('__temporal_workflow_metadata');
    expect(metadata.currentDetails).toMatch(/params_done.*times out at/);
  });
});
