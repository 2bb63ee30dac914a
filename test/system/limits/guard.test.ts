import { describe, expect, it } from 'vitest';
import { stopInstance } from '../../../operations/instance/agent-stop.js';
import { launch } from '../../../operations/instance/launch.js';
import { offerRow } from '../../../sim/vast/index.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

const refused = (pattern) => ({ status: 409, message: expect.stringMatching(pattern) });
const running = async (fleet, offerId) => fleet.until(await fleet.launch(offerId), 'running');
const statesOf = async (fleet) => (await fleet.api.instances()).map((each) => each.state);

describe('the limits', () => {
  it('refuse a launch by name, and reserve nothing for it', async () => {
    const fleet = await fleetForTest();
    await fleet.launch();
    for (const [key, value] of Object.entries({
      max_dph: 0.9,
      max_instances: 1,
      max_launches_per_hour: 1,
      max_usd_per_day: 20,
    })) {
      const before = (await fleet.api.config())[key];
      await fleet.api.setConfig({ [key]: value });
      await expect(fleet.launch()).rejects.toMatchObject(refused(new RegExp(`drover config set ${key}=`)));
      await fleet.api.setConfig({ [key]: before });
    }
    await expect(fleet.launch(999)).rejects.toMatchObject({ status: 404 });
    expect(await fleet.api.instances()).toHaveLength(1);
    expect(fleet.market.requests('create')).toBe(1);
  });

  it('shed the worst value once a lowered limit has stood, and no more while it drains', async () => {
    const offers = [0.5, 1, 0.6].map((dph, index) => offerRow({ id: index + 1, dph }));
    const fleet = await fleetForTest({ market: { offers, machines: 'manual' }, settings: { scale_down_delay: '1h' } });
    for (const { id } of offers) await fleet.walk(await fleet.launch(id));
    const [, dear] = await fleet.api.instances();

    expect((await fleet.api.previewConfig({ max_dph: 1.5 })).sheds.map((each) => each.label)).toEqual([dear.label]);
    await fleet.api.setConfig({ max_dph: 1.5 });
    await fleet.monitorPasses();
    expect(await statesOf(fleet)).toEqual(['running', 'running', 'running']);

    await fleet.api.pause();
    await fleet.api.setConfig({ scale_down_delay: 0 });
    await fleet.until(dear, 'draining');
    await fleet.monitorPasses();
    expect(await statesOf(fleet)).toEqual(['running', 'draining', 'running']);
    await fleet.report(dear, '/drained');
    expect((await fleet.until(dear, 'destroyed')).kill_cause).toBe('budget');
  });

  it('preview the machines that a longer drain or the end of observing would cost', async () => {
    const fleet = await fleetForTest({ settings: { max_usd_per_day: 25, target_proofs_hr: 0, autonomy: 'observe' } });
    await Promise.all([running(fleet, 1), running(fleet, 2)]);
    expect((await fleet.api.previewConfig({ drain_timeout: '2h' })).sheds).toHaveLength(1);
    expect((await fleet.api.previewConfig({ autonomy: 'auto' })).sheds).toHaveLength(2);
  });

  it('stop a create that still waits when max_usd_per_day is lowered', async () => {
    const fleet = await fleetForTest({ settings: { scale_down_delay: '1h' } });
    await fleet.stop();
    await fleet.start({ roles: ['api'] });
    await launch(fleet.ctx, { offerId: 1, by: 'operator', reason: 'wanted' });
    await fleet.api.setConfig({ max_usd_per_day: 1 });
    await fleet.stop();
    await fleet.start();
    await eventually(async () => expect((await fleet.api.instances())[0].kill_reason).toMatch(/max_usd_per_day/));
    expect(fleet.market.requests('create')).toBe(0);
  });

  it('settle at a size that max_usd_per_day can keep', async () => {
    const fleet = await fleetForTest({ settings: { autonomy: 'auto', target_proofs_hr: 1000, max_usd_per_day: 50 } });
    await eventually(async () => expect(await statesOf(fleet)).toEqual(Array(4).fill('running')));
    await fleet.api.setConfig({ max_usd_per_day: 25 });
    await eventually(() => expect(fleet.market.live()).toHaveLength(2));
    await fleet.monitorPasses();
    expect([fleet.market.live().length, fleet.market.rentals().length]).toEqual([2, 4]);
  });

  it('hold a costly machine to max_usd_per_proof, and keep the agent from renting one', async () => {
    const offers = [offerRow({ id: 1, dph: 0.8 }), offerRow({ id: 2, dph: 0.8 })];
    const fleet = await fleetForTest({ market: { offers }, settings: { max_usd_per_proof: 0.004 } });
    const instance = await fleet.until(await fleet.launch(1), 'destroyed');
    expect(instance).toMatchObject({ kill_cause: 'bench_failed', bench_rate: 100, min_rate: 200 });
    expect(fleet.rentalOf(instance).env.MIN_RATE).toBe('200');
    await expect(launch(fleet.ctx, { offerId: 2, by: 'agent', reason: 'test' })).rejects.toThrow(/max_usd_per_proof/);
    await expect(launch(fleet.ctx, { offerId: 1, by: 'agent', reason: 'test' })).rejects.toThrow(/shunned/);
  });

  it('spare a machine without a benchmark a pass mark that rose after its create', async () => {
    const fleet = await fleetForTest({ market: { machines: 'manual' } });
    const instance = await fleet.walk(await fleet.launch(), 'params_done');
    await fleet.api.setConfig({ min_rate: 45 });
    await fleet.report(instance, '/bench-done', { rate: 30, measured: false });
    expect((await fleet.until(instance, 'bench_done')).bench_rate).toBe(45);
  });

  it('keep the agent from emptying the fleet, but not from stopping a surplus', async () => {
    const fleet = await fleetForTest({ settings: { target_proofs_hr: 300, max_stops_per_hour: 1 } });
    const instances = await Promise.all([1, 2, 3, 4].map((offerId) => running(fleet, offerId)));
    const stop = ({ label }) => stopInstance(fleet.ctx, { instance: label, reason: 'confused' });
    await stop(instances[0]);
    await stop(instances[1]);
    await expect(stop(instances[2])).rejects.toThrow(/max_stops_per_hour/);
    await fleet.api.kill(instances[2].uuid);
    expect((await fleet.until(instances[1], 'destroyed')).kill_cause).toBe('stopped');
  });

  it('pause launching for a broken image, probe with one machine, and blame no host', async () => {
    let benchRate = 1;
    const settings = { autonomy: 'auto', target_proofs_hr: 100, max_failed_launches: 2, probe_delay: '1h' };
    const fleet = await fleetForTest({ market: { fate: () => ({ benchRate }) }, settings });
    expect((await fleet.alert(/Launching is paused/)).message).toContain('drover resume');
    await eventually(() => expect(fleet.market.live()).toEqual([]));
    const rented = fleet.market.rentals().length;
    await fleet.monitorPasses();
    expect(fleet.market.rentals()).toHaveLength(rented);
    expect((await fleet.api.overview()).pauses).toMatchObject([{ kind: 'failed_launches' }]);
    expect((await fleet.api.hosts()).filter((host) => host.shunned_until !== null)).toEqual([]);

    benchRate = 100;
    await fleet.api.setConfig({ probe_delay: '1s' });
    await eventually(async () =>
      expect(await fleet.api.overview()).toMatchObject({ running_proofs_hr: 100, pauses: [], alerts: [] }),
    );
    expect(fleet.market.rentals()).toHaveLength(rented + 1);
  });
});
