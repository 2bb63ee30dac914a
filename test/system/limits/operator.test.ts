import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { raiseAlert, resolveAlert } from '../../../operations/alerts/alerts.js';
import { leavePanicMarker } from '../../../operations/budget/panic-marker.js';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { offerRow } from '../../../sim/vast/index.js';
import { runCommand } from '../../support/command-line.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

const pauseKinds = async (fleet) => (await fleet.api.overview()).pauses.map((pause) => pause.kind);

describe('the operator', () => {
  it('gets a 409 that names both prices for an offer above the highest, and one launch for one key', async () => {
    const fleet = await fleetForTest({ market: { offers: [offerRow({ id: 1, dph: 0.83 })] } });
    const bothPrices = expect.stringMatching(/now costs \$0.83\/h.*\$0.44\/h/);
    await expect(fleet.api.deploy({ offer_id: 1, max_price_dph: 0.44 })).rejects.toMatchObject({
      status: 409,
      message: bothPrices,
    });
    expect(await runCommand(fleet.url, 'launch', '1', '--max-price', '0.44')).toMatchObject({
      failed: true,
      stderr: bothPrices,
    });
    await expect(fleet.launch(999)).rejects.toMatchObject({ status: 404 });

    const deploy = () => fleet.api.deploy({ offer_id: 1, max_price_dph: 0.83, key: 'order-7' });
    const [first, twin] = await Promise.all([deploy(), deploy()]);
    expect(first.instance_id).toBe(fleet.rentalOf(first).id);
    expect([twin, await deploy()]).toEqual([first, first]);
    expect(fleet.market.requests('create')).toBe(1);
  });

  it('pauses, resumes, bans and unbans through the API', async () => {
    const fleet = await fleetForTest();
    const banned = await fleet.launch(1);
    await fleet.api.pause({ reason: 'maintenance' });
    await expect(fleet.launch(2)).rejects.toMatchObject({
      status: 409,
      message: expect.stringContaining('paused (maintenance)'),
    });
    await leavePanicMarker(fleet.ctx.dataDir);
    await fleet.alert(/drover panic was run/);
    expect((await pauseKinds(fleet)).sort()).toEqual(['operator', 'panic']);
    await fleet.api.resume();
    expect(await pauseKinds(fleet)).toEqual([]);

    await fleet.api.ban(1, 'loud fans');
    await fleet.until(banned, 'destroyed');
    await expect(fleet.launch(1)).rejects.toThrow(/host 1 is banned \(loud fans\)/);
    expect((await fleet.api.offers()).offers.filter((offer) => offer.is_bad_host)).toMatchObject([
      { id: 1, bad_reason: 'loud fans' },
    ]);
    await fleet.api.unban(1);
    await fleet.launch(1);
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

  it('does not lose a machine without a benchmark by raising the pass mark after its create', async () => {
    const fleet = await fleetForTest({ market: { machines: 'manual' } });
    const instance = await fleet.walk(await fleet.launch(), 'params_done');
    await fleet.api.setConfig({ min_rate: 45 });
    await fleet.report(instance, '/bench-done', { rate: 30, measured: false });
    expect((await fleet.until(instance, 'bench_done')).bench_rate).toBe(45);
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
