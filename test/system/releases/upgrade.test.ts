import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { eventually, prepareFleet, type TestFleet } from '../../support/fleet.js';
import { freePort, scratchDir } from '../../support/servers.js';
import { contentsOf, startTemporalIn, temporalFileIn } from './stopped-fleet.js';
import { filesOf, readGzippedJson, restoreInto, storedReleases } from './stored-release.js';

/** The cause with which the server has a task done again, because a signal came just as its run was closing. */
const unhandledCommand = 1;

describe.each(storedReleases())('a fleet that drover %s left with live workflows', (release) => {
  const files = filesOf(release).stopped;
  const { serverVersion, offers, machines: uuids, runs: oldRuns, stored } = readGzippedJson(files.contents);
  /** The instances as they were left, by the part that each plays. */
  const machines = Object.fromEntries(
    Object.entries(uuids).map(([role, uuid]) => [role, stored.instances.find((each) => each.uuid === uuid)]),
  );
  const openedMs = Date.now();
  let temporal: Awaited<ReturnType<typeof startTemporalIn>>;
  let client: Client;
  let fleet: TestFleet;
  let skipReason: string | undefined;

  const workflowOf = ({ workflow_id }) => client.workflow.getHandle(workflow_id);
  const oldRun = ({ workflowId, runId }) => client.workflow.getHandle(workflowId, runId);
  const agent = () => client.workflow.getHandle('fleet-agent');

  async function openTemporal(dataDir: string) {
    await client?.connection.close();
    await temporal?.stop();
    temporal = await startTemporalIn(dataDir);
    client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
  }

  async function openStoredWorkflows() {
    const dataDir = scratchDir();
    mkdirSync(dirname(temporalFileIn(dataDir)), { recursive: true });
    writeFileSync(temporalFileIn(dataDir), gunzipSync(readFileSync(files.temporal)));
    await openTemporal(dataDir);
    for (const run of oldRuns) expect((await oldRun(run).describe()).status.name).toBe('RUNNING');
  }

  beforeAll(async () => {
    try {
      await openStoredWorkflows();
    } catch (error) {
      await openTemporal(scratchDir());
      const installed = (await client.workflowService.getSystemInfo({})).serverVersion;
      if (installed === serverVersion || process.env.CI === 'true') throw error;
      skipReason = `Temporal ${installed} cannot open the file that Temporal ${serverVersion} wrote.`;
      return;
    }
    const stateFile = join(scratchDir(), 'market.json');
    copyFileSync(files.market, stateFile);
    fleet = await prepareFleet({
      market: { machines: 'manual', stateFile, offers, port: await freePort() },
      env: { DROVER_FLEET: 'default', TEMPORAL_ADDRESS: temporal.address },
    });
    await restoreInto(fleet, files);
    await fleet.start();
  });

  beforeEach(({ skip }) => (skipReason === undefined ? fleet.explainFailure() : skip(skipReason)));

  afterAll(async () => {
    await fleet?.close();
    await client?.connection.close();
    await temporal?.stop();
  });

  // These tests take one fleet through the upgrade and on, so each builds on those before it.

  it('rents nothing, and destroys only the machine that was killed before', async () => {
    await fleet.until(machines.killed, 'destroyed');
    await eventually(async () => {
      const { label } = await fleet.api.instance(machines.unanswered.uuid);
      expect(label).toBe(`C.${fleet.rentalOf(machines.unanswered).id}`);
    });
    // A workflow answers a query only once it has replayed its history and caught up.
    const staying = stored.instances.filter(({ state }) => state !== 'killed');
    for (const instance of staying) {
      expect(await workflowOf(instance).query('status')).toMatchObject({ state: instance.state });
    }
    await fleet.monitorPasses(2);

    expect([fleet.market.requests('create'), fleet.market.requests('destroy')]).toEqual([0, 1]);
    expect(fleet.market.live()).toEqual(staying.map((instance) => fleet.rentalOf(instance)));
  });

  // Later releases' runs carry on as they are.
  it.runIf(release === '0.1.0')(
    "has each old run continue as new, on today's code and with time for a replay",
    async () => {
      for (const run of oldRuns.filter(({ workflowId }) => workflowId !== machines.killed.workflow_id)) {
        await eventually(async () => expect((await oldRun(run).describe()).status.name).toBe('CONTINUED_AS_NEW'));
        const { raw } = await client.workflow.getHandle(run.workflowId).describe();
        expect(Number(raw.executionConfig.defaultWorkflowTaskTimeout.seconds)).toBe(30);
      }
    },
  );

  it('keeps every instance, notification and approval, and the rollout', async () => {
    const now = await contentsOf(fleet);
    expect(now.instances).toMatchObject(
      stored.instances.map(({ uuid, state, state_since, held_until, offer, kill_cause, timeline }) => ({
        ...{ uuid, state, state_since, held_until, offer, kill_cause },
        timeline: expect.arrayContaining(timeline.map((event) => expect.objectContaining(event))),
      })),
    );
    expect(now.notifications.slice(0, stored.notifications.length)).toMatchObject(
      stored.notifications.map(({ id, at, text }) => ({ id, at, text })),
    );
    expect(now.approvals.slice(0, stored.approvals.length)).toMatchObject(stored.approvals);
    const { note: _note, ...rollout } = stored.rollout;
    expect(now.rollout).toMatchObject({ ...rollout, state: 'active' });
  });

  it('reads, once each, the message and the signal that came while no worker ran', async () => {
    await eventually(async () => {
      const notifications = await fleet.api.notifications({ limit: 1000 });
      expect(notifications.filter(({ text }) => text.startsWith('[Operator]'))).toMatchObject([
        { text: '[Operator] A message that no run has read.', consumed_by_run: expect.any(Number) },
        { text: '[Operator] A signal that no worker has seen.', consumed_by_run: expect.any(Number) },
      ]);
    });
  });

  it('takes approvals, signals and queries under their old names', async () => {
    const [approved, rejected] = stored.approvals;
    await agent().signal('approve', approved.id);
    await agent().signal('reject', { id: rejected.id, reason: 'too dear' });
    await agent().signal('setConfig', { min_rate: 31 });
    await agent().signal('runNow');
    await client.workflow.getHandle('monitor').signal('wake');
    await workflowOf(machines.running).signal('kill', 'by hand');

    expect(await fleet.until(machines.running, 'destroyed')).toMatchObject({
      kill_cause: 'manual',
      kill_reason: expect.stringContaining('by hand'),
    });
    await eventually(async () => {
      expect(await fleet.api.config()).toMatchObject({ min_rate: 31 });
      expect((await fleet.api.approvals()).slice(0, 2)).toMatchObject([{ state: 'approved' }, { state: 'rejected' }]);
      expect(fleet.market.live().at(-1)?.offer.id).toBe(approved.request.offer.offer_id);
      expect(await agent().query('status')).toMatchObject({ queued_signals: 0, last_run: { run: expect.any(Number) } });
    });
  });

  it('takes the reports of the machines that were starting or draining', async () => {
    const starting = ['unanswered', 'loading', 'registered', 'params_done', 'bench_done'];
    const walked = await Promise.all(starting.map((role) => fleet.walk(machines[role])));
    expect(walked.map(({ state }) => state)).toEqual(starting.map(() => 'running'));
    await fleet.report(machines.draining, '/drained');
    expect((await fleet.until(machines.draining, 'destroyed')).kill_reason).toContain('no longer needed');
  });

  it('finishes the rollout', async () => {
    const replace = async (old, replacement) => {
      await fleet.walk(replacement);
      await fleet.until(old, 'draining');
      await fleet.report(old, '/drained');
      await fleet.until(old, 'destroyed');
    };
    await replace(machines.outdated, machines.replacement);
    const second = await eventually(async () => {
      const found = (await fleet.api.instances()).find(({ replaces }) => replaces === machines.nextOutdated.uuid);
      expect(fleet.rentalOf(found).image).toBe('example/prover:2');
      return found;
    });
    await replace(machines.nextOutdated, second);
    await eventually(async () => expect((await fleet.api.rollout())?.state).toBe('done'));
    expect((await fleet.api.rollout())?.replaced).toMatchObject([
      { uuid: machines.outdated.uuid, by: { uuid: machines.replacement.uuid } },
      { uuid: machines.nextOutdated.uuid, by: { uuid: second.uuid } },
    ]);
  });

  it('kills a machine that overstays its stage, and a held one only after its release', async () => {
    await fleet.api.setConfig({ bench_timeout: '1s' });
    expect((await fleet.until(machines.overdue, 'destroyed')).kill_cause).toBe('timeout');
    expect((await fleet.api.instance(machines.heldStarting.uuid)).state).toBe('params_done');
    await fleet.api.release(machines.heldStarting.uuid);
    expect((await fleet.until(machines.heldStarting, 'destroyed')).kill_cause).toBe('timeout');
    expect((await fleet.api.instance(machines.held.uuid)).state).toBe('running');
  });

  it.runIf('parked' in machines)('puts a parked and an outbid machine back to work', async () => {
    await fleet.api.unpark(machines.parked.uuid);
    fleet.market.freeGpus(fleet.rentalOf(machines.outbid).id);
    for (const machine of [machines.parked, machines.outbid]) {
      await eventually(() => expect(fleet.rentalOf(machine).status.actual).toBe('running'));
      await fleet.until(machine, 'resuming');
      expect((await fleet.walk(machine)).state).toBe('running');
    }
  });

  it('has by then rented only the approved machine and one replacement', () => {
    expect(fleet.market.requests('create')).toBe(2);
  });

  it('has failed no workflow task, and ended no old run by force', async () => {
    const failures = [];
    for await (const { workflowId, runId, closeTime } of client.workflow.list()) {
      // Temporal is deleting the runs that closed before the fixture was recorded, whose retention is over.
      if (closeTime !== undefined && closeTime.getTime() < openedMs) continue;
      const history = await oldRun({ workflowId, runId }).fetchHistory();
      for (const { workflowTaskFailedEventAttributes: failed } of history.events ?? []) {
        if (failed && failed.cause !== unhandledCommand) failures.push(`${workflowId}: ${failed.failure?.message}`);
      }
    }
    expect(failures).toEqual([]);
    for (const run of oldRuns) {
      expect((await oldRun(run).describe()).status.name).toMatch(/^(RUNNING|CONTINUED_AS_NEW|COMPLETED)$/);
    }
  });
});
