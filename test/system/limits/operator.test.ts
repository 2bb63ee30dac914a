import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { raiseAlert, resolveAlert } from '../../../operations/alerts/alerts.js';
import { leavePanicMarker } from '../../../operations/budget/panic-marker.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

const pauseKinds = async (fleet) => (await fleet.api.overview()).pauses.map((pause) => pause.kind);

describe("the operator's hand", () => {
  it('pauses launches and stops until resume, or until the time is up', async () => {
    const fleet = await fleetForTest();
    const instance = await fleet.launch();
    await fleet.api.pause({ reason: 'maintenance' });
    await expect(fleet.launch()).rejects.toThrow(/paused \(maintenance\)/);
    await expect(stopInstance(fleet.ctx, { instance: instance.uuid, reason: 'surplus' })).rejects.toThrow(/paused/);
    await leavePanicMarker(fleet.ctx.dataDir);
    await fleet.alert(/drover panic was run/);
    expect((await pauseKinds(fleet)).sort()).toEqual(['operator', 'panic']);

    await fleet.api.resume();
    expect(await pauseKinds(fleet)).toEqual([]);
    await fleet.api.pause({ for: '1s' });
    await eventually(async () => expect((await fleet.notifications()).at(-1).text).toContain('pause has ended'));
    await fleet.launch();
  });

  it('does not buy again a fleet that vanished at once', async () => {
    const fleet = await fleetForTest();
    const instances = await Promise.all([1, 2, 3].map(async (id) => fleet.until(await fleet.launch(id), 'running')));
    await fleet.api.setConfig({ target_proofs_hr: 300, autonomy: 'auto' });
    await fleet.monitorPasses(1);
    for (const { vast_id } of instances.slice(1)) fleet.market.vanish(vast_id);
    await fleet.alert(/2 of 3 machines vanished.*drover resume/);
    await fleet.monitorPasses();
    expect(await pauseKinds(fleet)).toEqual(['mass_loss']);
    expect(fleet.market.rentals()).toHaveLength(3);
    expect((await fleet.api.hosts()).map((host) => host.shunned_until)).toEqual([null, null, null]);

    await fleet.api.resume();
    await eventually(async () =>
      expect(await fleet.api.overview()).toMatchObject({ running_proofs_hr: 300, alerts: [] }),
    );
  });

  it('holds a machine through a timeout, a failed benchmark and the agent, until release', async () => {
    const fleet = await fleetForTest({ market: { machines: 'manual' }, settings: { bench_timeout: '200ms' } });
    const held = await fleet.api.deploy({ machine_id: 4, hold: '10m', image: 'example/debug', env: { DEBUG: '1' } });
    expect(fleet.rentalOf(held)).toMatchObject({ image: 'example/debug', env: { DEBUG: '1' }, offer: { id: 4 } });
    await fleet.walk(held, 'params_done');
    expect((await fleet.report(held, '/bench-done', { rate: 1 })).body.passed).toBe(false);
    await expect(stopInstance(fleet.ctx, { instance: held.uuid, reason: 'surplus' })).rejects.toThrow(/holds it/);
    await fleet.alert(/hold on .* ends at/);
    await fleet.monitorPasses();
    expect(await fleet.api.overview()).toMatchObject({
      dph: 0.5,
      projected_proofs_hr: 0,
      instances: { params_done: 1 },
    });
    expect((await fleet.api.instance(held.uuid)).ssh_command).toMatch(/^ssh -p \d+ root@/);

    await fleet.api.release(held.uuid);
    expect((await fleet.until(held, 'destroyed')).kill_cause).toBe('timeout');

    const [expiring, overBudget] = [await fleet.launch(), await fleet.launch()];
    await fleet.api.hold(expiring.label, '1s');
    await fleet.api.hold(overBudget.label, '1h');
    await eventually(async () => expect((await fleet.api.instance(expiring.uuid)).held_until).toBeNull());
    await fleet.api.setConfig({ max_dph: 0 });
    expect((await fleet.until(overBudget, 'destroyed')).kill_cause).toBe('budget');
  });

  it("bans a host for good, and stops only this fleet's machines on it", async () => {
    const fleet = await fleetForTest();
    const [banned, other] = [await fleet.launch(1), await fleet.launch(2)];
    await fleet.api.ban(1, 'loud fans');
    await fleet.until(banned, 'destroyed');
    await fleet.until(other, 'running');
    await expect(fleet.launch(1)).rejects.toThrow(/host 1 is banned \(loud fans\)/);
    expect((await fleet.api.snapshot()).offers.map((offer) => offer.machine_id)).not.toContain(1);
    expect((await fleet.api.offers()).offers.filter((offer) => offer.is_bad_host)).toMatchObject([
      { id: 1, bad_reason: 'loud fans' },
    ]);

    await fleet.api.unban(1);
    await fleet.launch(1);
  });
});

describe('an alert', () => {
  it('is stored once, and reaches a flaky webhook when it is raised and when it ends', async () => {
    const received = [];
    let refusals = 1;
    const webhook = createServer(async (request, response) => {
      const body = JSON.parse(await text(request));
      response.statusCode = refusals-- > 0 ? 500 : 200;
      if (response.statusCode === 200) received.push(body.alert);
      response.end();
    });
    await once(webhook.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void webhook.close());
    const fleet = await fleetForTest({ env: { ALERT_WEBHOOK_URL: `http://127.0.0.1:${webhook.address().port}/hook` } });

    const raise = (message) => raiseAlert(fleet.ctx, { key: 'fans', severity: 'warning', message });
    await Promise.all([raise('The fans are loud'), raise('The fans are loud')]);
    await eventually(() => expect(received).toHaveLength(1));
    await raise('The fans are louder');
    await resolveAlert(fleet.ctx, 'fans');
    await eventually(() => expect(received.map((alert) => alert.resolved)).toEqual([false, true]));
    expect(await fleet.api.alerts()).toMatchObject([
      { message: 'The fans are louder', resolved_at: expect.any(String) },
    ]);
  });
});
