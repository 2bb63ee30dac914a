import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { insertNotification } from '../../adapters/postgres/notifications.js';
import { operatorNotice } from '../../domain/agent/notification.js';
import { endInstance } from '../../operations/instance/end.js';
import { transact } from '../../operations/transaction.js';
import { eventually, fleetForTest } from '../support/fleet.js';
import { hasRealPostgres, privatePostgres, privateTemporal, temporalAddress } from '../support/servers.js';

const manual = { machines: 'manual' };
const handleOf = (fleet, id) => fleet.ctx.temporal.client.workflow.getHandle(id);
const readiness = async (fleet) => (await fetch(`${fleet.url}/readyz`)).json();
const settings = { agent_debounce: '100ms' };
const allRead = (fleet) => eventually(async () => expect((await fleet.api.overview()).pending_notifications).toBe(0));

async function owned(starting) {
  const server = await starting;
  onTestFinished(() => server.remove(), 60_000);
  return server;
}

describe('after a downtime', () => {
  it('a machine whose timer ran out gets time to report, and one that stays silent is killed', async () => {
    const fleet = await fleetForTest({ settings, market: manual });
    const [healthy, silent] = [await fleet.launch(), await fleet.launch()];
    // However long the launches took, 6 s are left to stop drover in.
    const load_timeout = Math.ceil((Date.now() - Date.parse(healthy.launched_at)) / 1000) + 6;
    await fleet.api.setConfig({ load_timeout });
    // A task that the stop cuts off is tried again only after Temporal's timeout, and by then the grace is over.
    for (const { workflow_id } of [healthy, silent]) {
      const handle = handleOf(fleet, workflow_id);
      await eventually(async () => {
        expect((await handle.query('status')).deadlineMs).toBeLessThan(Date.now() + load_timeout * 1000);
        expect((await handle.describe()).raw.pendingWorkflowTask).toBeFalsy();
      });
    }
    await fleet.stop();
    await sleep(Date.parse(silent.launched_at) + (load_timeout + 1) * 1000 - Date.now());
    await fleet.start();

    const timeline = async () => (await fleet.api.timeline(healthy.uuid)).map((event) => event.reason).join();
    await eventually(async () => expect(await timeline()).toContain('its timeout is put off'));
    expect((await fleet.walk(healthy)).state).toBe('running');
    expect((await fleet.until(silent, 'destroyed')).kill_cause).toBe('timeout');
  });

  it('the fleet carries on with an empty Temporal server', async () => {
    const first = await owned(privateTemporal());
    const fleet = await fleetForTest({ settings, market: manual, env: { TEMPORAL_ADDRESS: first.address } });
    const running = await fleet.walk(await fleet.launch());
    const [starting, stuck] = [await fleet.walk(await fleet.launch(), 'registered'), await fleet.launch()];
    await fleet.stop();
    await first.stop();
    fleet.env.TEMPORAL_ADDRESS = temporalAddress();
    await fleet.start();

    expect((await fleet.walk(starting)).state).toBe('running');
    await eventually(async () =>
      expect((await handleOf(fleet, running.workflow_id).describe()).status.name).toBe('RUNNING'),
    );
    await fleet.api.setConfig({ load_timeout: '1s' });
    await fleet.until(stuck, 'destroyed');
    await allRead(fleet);
    expect([fleet.market.live().length, fleet.market.rentals().length]).toEqual([2, 3]);
  });
});

describe('while a server is away', () => {
  it('a kill without Temporal is kept, and carried out when Temporal returns', async () => {
    const temporal = await owned(privateTemporal());
    const fleet = await fleetForTest({ settings, env: { TEMPORAL_ADDRESS: temporal.address } });
    const instance = await fleet.until(await fleet.launch(), 'running');
    await temporal.kill();

    const [kill, launch, ready] = await Promise.allSettled([
      fleet.api.kill(instance.uuid),
      fleet.launch(),
      readiness(fleet),
    ]);
    expect(kill.reason).toMatchObject({ status: 503, message: expect.stringContaining('drover panic') });
    expect(launch.reason.status).toBe(503);
    expect(ready.value.down).toEqual(['temporal']);
    expect((await fleet.api.setConfig({ min_rate: 31 })).min_rate).toBe(31);

    await temporal.start();
    await fleet.until(instance, 'destroyed');
    await allRead(fleet);
    expect(fleet.market.rentals()).toHaveLength(1);
  });

  it.skipIf(!hasRealPostgres)(
    'requests without Postgres get 503, and succeed when it returns (needs Postgres)',
    async () => {
      const postgres = await owned(privatePostgres());
      const fleet = await fleetForTest({ settings, market: manual, env: { DATABASE_URL: postgres.url } });
      const instance = await fleet.launch();
      await postgres.kill();

      expect((await fleet.report(instance, '/register')).status).toBe(503);
      await expect(fleet.api.config()).rejects.toMatchObject({
        status: 503,
        message: expect.stringContaining('Postgres'),
      });
      expect((await readiness(fleet)).down).toEqual(['postgres']);

      await postgres.start();
      await eventually(async () => expect((await fleet.walk(instance)).state).toBe('running'));
    },
  );
});

describe('the monitor', () => {
  it('comes back when terminated, and makes up for signals that a crash lost', async () => {
    const fleet = await fleetForTest({ settings, market: manual });
    const instance = await fleet.walk(await fleet.launch());
    await allRead(fleet);
    await handleOf(fleet, fleet.ctx.temporal.names.monitor).terminate();

    const { id } = await insertNotification(
      fleet.ctx.db,
      operatorNotice('never signalled'),
      null,
      new Date().toISOString(),
    );
    await eventually(async () =>
      expect((await fleet.notifications()).find((each) => each.id === id).consumed_by_run).not.toBeNull(),
    );

    await transact(fleet.ctx, (tx) =>
      endInstance(tx, instance.uuid, { cause: 'manual', reason: 'never woken', drain: false }),
    );
    await fleet.until(instance, 'destroyed');
  });

  it("reports machines under this fleet's name that it does not know, with their cost, and leaves them", async () => {
    const fleet = await fleetForTest();
    const { fleet: name, installation } = fleet.ctx;
    const unknown = [`drover:${name}:elsewhere:1`, `drover:${name}:${installation}:${crypto.randomUUID()}`].map(
      (label) => fleet.market.addForeign({ label, dph: 0.7 }),
    );
    fleet.market.addForeign({ label: `drover:${name}-2:elsewhere:1` });
    expect((await fleet.alert(/2 machines .* does not know/)).message).toMatch(/\$1.40\/h.*drover adopt/);
    await fleet.monitorPasses();
    expect(fleet.market.requests('destroy')).toBe(0);

    for (const { id } of unknown) fleet.market.vanish(id);
    await eventually(async () => expect(await fleet.api.alerts({ open: true })).toEqual([]));
  });
});

describe('a database', () => {
  it('refuses another Vast account, another Vast and another fleet', async () => {
    const fleet = await fleetForTest({ market: { accountId: 1 } });
    const instance = await fleet.until(await fleet.launch(), 'running');
    await fleet.stop();

    fleet.market.setAccount(2);
    await expect(fleet.start()).rejects.toThrow(/account 2, but this database belongs to account 1/);
    fleet.market.setAccount(1);
    for (const [name, value] of Object.entries({ VAST_URL: fleet.url, DROVER_FLEET: 'other' })) {
      const own = fleet.env[name];
      fleet.env[name] = value;
      await expect(fleet.start()).rejects.toThrow(name);
      fleet.env[name] = own;
    }

    await fleet.start();
    expect((await fleet.api.instance(instance.uuid)).state).toBe('running');
  });
});
