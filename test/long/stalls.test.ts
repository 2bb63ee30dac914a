import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { agentHandle } from '../support/agent.js';
import { eventually, startFleet, type TestFleet } from '../support/fleet.js';
import { jsonPayload, signalRaw, workflowOf } from '../support/histories.js';
import { execute } from '../support/servers.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({ market: { machines: 'manual' } });
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

/** The SDK fails the task over a reference to a store that the worker does not have, before any of drover's code runs. */
const poison = jsonPayload('{"driverName":"elsewhere"}', {
  encoding: 'json/protobuf',
  messageType: 'temporal.api.sdk.v1.ExternalStorageReference',
});

/** Answers with the stalled run. */
async function stall(workflowId: string, signal = 'noise') {
  const run = await eventually(async () => {
    await signalRaw(fleet, workflowId, signal, poison);
    return workflowOf(fleet, workflowId).describe();
  });
  await eventually(async () => {
    expect((await workflowOf(fleet, workflowId).describe()).raw.pendingWorkflowTask?.attempt).toBeGreaterThan(1);
  });
  return workflowOf(fleet, workflowId, (await workflowOf(fleet, run.workflowId).describe()).runId);
}

const down = async (): Promise<string[]> => (await (await fetch(`${fleet.url}/readyz`)).json()).down ?? [];

describe('a stalled workflow', () => {
  it('keeps no killed machine alive', async () => {
    const instance = await fleet.walk(await fleet.launch());
    await stall(instance.workflow_id);
    await fleet.api.kill(instance.uuid, { reason: 'too loud' });
    expect((await fleet.until(instance, 'destroyed')).kill_reason).toContain('too loud');
    expect(fleet.rentalOf(instance).destroyedAtMs).not.toBeNull();
    await fleet.alert(new RegExp(`${instance.workflow_id} has stalled`));
  });

  it('shows in /readyz and an alert, starts again from its rows, and loses neither its machine nor a signal', async () => {
    const kept = await fleet.walk(await fleet.launch(), 'registered');
    const [killed, cancelled] = [await fleet.launch(), await fleet.launch()];
    const { agent, monitor } = fleet.ctx.temporal.names;
    const stalled = await Promise.all([
      stall(kept.workflow_id),
      stall(cancelled.workflow_id),
      stall(killed.workflow_id, 'kill'),
      stall(agent),
      stall(monitor),
    ]);
    await workflowOf(fleet, cancelled.workflow_id).cancel();
    await agentHandle(fleet).signal('setConfig', { min_rate: 33 });

    const seen = new Set<string>();
    await eventually(async () => {
      for (const part of await down()) seen.add(part);
      expect([...seen].sort()).toEqual(['agent', 'instance', 'monitor']);
    }, 100_000);
    for (const name of [agent, monitor])
      await fleet.alert(new RegExp(`${name} has stalled: its workflow task keeps failing`));
    await eventually(async () => {
      for (const run of stalled) expect((await run.describe()).status.name).toBe('TERMINATED');
    });

    expect((await fleet.until(killed, 'destroyed')).kill_reason).toBe('killed by a signal');
    await eventually(async () => expect((await fleet.api.config()).min_rate).toBe(33));
    expect((await fleet.until(cancelled, 'destroyed')).kill_reason).toBe('its workflow was cancelled');
    await fleet.monitorPasses(2);
    expect((await fleet.walk(kept)).state).toBe('running');
    await eventually(async () => expect(await down()).toEqual([]));
  }, 180_000);
});

it('a step of an instance that keeps failing raises an alert and shows in /readyz, until it works', async () => {
  const instance = await fleet.launch();
  const sql = (text: string) => execute(fleet.env.DATABASE_URL, text);
  await sql("alter table instances add constraint no_timeouts check (kill_cause <> 'timeout')");
  await fleet.api.setConfig({ load_timeout: 1 });
  await eventually(async () => expect(await down()).toEqual(['instance']), 200_000);
  await fleet.alert(new RegExp(`${instance.workflow_id} cannot go on.*killInstance.*no_timeouts`));

  await sql('alter table instances drop constraint no_timeouts');
  await fleet.until(instance, 'destroyed');
  await eventually(async () => expect(await down()).toEqual([]));
});
