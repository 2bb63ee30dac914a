import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { DroverClient } from '../../../api/client.js';
import type { InstanceView } from '../../../domain/views/replies.js';
import { raiseAlert } from '../../../operations/alerts/alerts.js';
import { outputOf, runCommand } from '../../support/command-line.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { tempDir } from '../../support/temp-dir.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet();
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

const drover = (...args: string[]) => outputOf(fleet.url, ...args);
const json = async (...args: string[]) => JSON.parse(await drover(...args, '--json'));
async function failure(...args: string[]): Promise<string> {
  const { failed, stderr } = await runCommand(fleet.url, ...args);
  expect(failed).toBe(true);
  return stderr;
}

describe('the client commands', () => {
  it('find an offer, launch it, show it and kill it', async () => {
    expect(await drover('instances')).toContain('No machine is rented');
    expect(await drover('offers', '--limit', '2')).toMatch(/^OFFER.*\n.* CA +\$0\.50.*\n.*\n\n2 of 20 offers/);
    expect(await drover('offers', 'dph<0.1')).toContain('No offer passes');
    expect(await json('offers')).toMatchObject({ total: 20, offers: { length: 20 } });

    const launched = await drover('launch', '1', '--image', 'example/debug:2', '--env', 'A=1', 'B=x=y', '--env', 'C=3');
    const [instance] = await json('instances');
    expect(launched).toContain(`\n${instance.ssh_command}\n`);
    expect(fleet.rentalOf(instance)).toMatchObject({ image: 'example/debug:2', env: { A: '1', B: 'x=y', C: '3' } });
    await fleet.until(instance, 'running');
    expect(await drover('instances')).toMatch(new RegExp(`${instance.label} +running .* 100 .*outdated`));
    expect(await drover('instances', String(instance.vast_id))).toMatch(/SSH +ssh -p[\s\S]*bench_done +benchmark 100/);
    expect(await drover('status')).toMatch(
      /Capacity +100 proofs\/h running[\s\S]*1 running[\s\S]*\$0\.50\/h of max_dph/,
    );
    expect(await drover('hosts')).toMatch(new RegExp(`${instance.offer.machine_id} .* 100 \\(1x\\)`));

    expect(await failure('kill', instance.label, 'C.404')).toContain('no instance "C.404"');
    expect(await json('instances', instance.uuid)).toMatchObject({ state: 'running', events: expect.any(Array) });
    expect(await json('kill', instance.label, '--reason', 'a test')).toEqual({ ok: true });
    await fleet.until(instance, 'destroyed');
    expect(await json('instances')).toEqual([]);
    expect(await drover('instances', '--all')).toContain('killed by the operator: a test');
  });

  it("hold a host's machine from its launch, release it and drain it", async () => {
    const host = fleet.market.offers().find(({ id }) => id === 2).machine_id;
    const launched = await json('launch', '--machine', String(host), '--hold');
    const { label, held_until } = await fleet.until(launched, 'running');
    expect(Date.parse(held_until) - Date.now()).toBeCloseTo(4 * 3_600_000, -6);
    expect(await drover('hold', label, '--for', '90m')).toContain('held for 1h30m');
    expect(await json('release', label)).toMatchObject({ held_until: null });
    expect(await drover('drain', label)).toContain(`Draining ${label}`);
    expect((await fleet.until(launched, 'destroyed')).kill_reason).toContain('drained');
  });

  it('fail a launch that Vast or the guard refuses', async () => {
    fleet.market.inject('create-taken', { times: 1 });
    expect(await failure('launch', '3')).toMatch(/taken|no_such_ask/);
    expect(await failure('launch', '--hold', '4')).toContain('Name an offer');
    await drover('pause', '--for', '2h', '--reason', 'maintenance');
    expect(await drover('status')).toMatch(/Paused .*operator, ends in (2h|1h59m).*maintenance.*drover resume/);
    expect(await failure('launch', '4')).toContain('drover resume');
    await drover('resume');
    expect(await json('status')).toMatchObject({ pauses: [], agent: { autonomy: 'observe' } });
  });

  it('ban and unban a host', async () => {
    await drover('ban', '4242', 'slow', 'disk');
    expect(await drover('hosts')).toMatch(/4242 .*banned: slow disk/);
    await drover('unban', '4242');
    expect(await fleet.api.badHosts()).toEqual([]);
    expect(await failure('ban', 'C.12')).toContain('whole number');
  });

  it('list and dismiss alerts', async () => {
    await raiseAlert(fleet.ctx, { key: 'test', severity: 'warning', message: 'Look at this' });
    expect(await drover('status')).toMatch(/Alert \d+ +warning: Look at this/);
    const [{ id }] = await json('alerts');
    await drover('alerts', '--dismiss', String(id));
    expect(await drover('alerts')).toBe('No alert is open.\n');
    expect(await drover('alerts', '--all')).toMatch(/warning .*dismissed .*Look at this/);
    for (const gone of [id, 9999])
      expect(await failure('alerts', '--dismiss', String(gone))).toContain(`No open alert has the id ${gone}`);
  });

  it('set, get and restore settings, all or none', async () => {
    expect(await drover('config', 'set', 'load_timeout=1h30m5s', 'min_rate = 35')).toContain('min_rate: 30 → 35');
    expect(await drover('config', 'get', 'load_timeout')).toBe('5405s\n');
    expect(await drover('config', 'get')).toMatch(/min_rate +\* +35/);
    expect(await failure('config', 'set', 'min_rate=40', 'max_dhp=1')).toContain('Did you mean "max_dph"');
    expect(await failure('config', 'set', 'min_rate=40', 'min_rate=41')).toContain('given twice');
    expect(await failure('config', 'get', 'imag')).toContain('Did you mean "image"');
    expect(await json('config', 'get', 'min_rate')).toEqual({ min_rate: 35 });
    expect(await json('config', 'set', 'min_rate=null', 'image=null')).toMatchObject({ min_rate: 30, image: null });
    expect(await drover('status')).toMatch(/Missing +No image is set/);
    await drover('config', 'set', 'image=example/prover:1');
  });

  it('show the diff of a fleet file first, and find none in a saved copy of the settings', async () => {
    await fleet.api.setConfig({ run_command: 'cd /work\nprove --old', env: { KEPT: '1', GONE: '2' } });
    const dir = tempDir({
      'fleet.yaml': 'run_command: |\n  cd /work\n  prove --new\nenv: {KEPT: 1}\nbench_timeout: 1h\nmax_dph: 10\n',
      'saved.json': await drover('config', 'get', '--json'),
    });
    expect(await drover('config', 'apply', join(dir, 'saved.json'))).toBe('Nothing to change.\n');
    const diff = 'run_command:\n  - prove --old\n  + prove --new\nenv:\n  - GONE: "2"\nbench_timeout: 45m → 1h\n';
    const file = join(dir, 'fleet.yaml');
    expect(await drover('config', 'apply', file, '--dry-run')).toBe(`${diff}Dry run: 3 settings would change.\n`);
    expect(await drover('config', 'apply', file)).toBe(`${diff}Changed 3 settings.\n`);
    expect(await fleet.api.config()).toMatchObject({ bench_timeout: 3600 });
  });

  it.each([['set', 'max_dph=0.1'], ['undo']])(
    'refuse a %s that has come to shed a machine since it was shown',
    async (...args) => {
      for (const max_dph of [0.1, 10]) await fleet.api.setConfig({ max_dph });
      const { request } = DroverClient.prototype;
      let instance: InstanceView;
      const spy = vi.spyOn(DroverClient.prototype, 'request').mockImplementation(async function (...call) {
        const reply = await request.apply(this, call);
        if (call[1] === '/api/config/preview') instance = await fleet.until(await fleet.launch(), 'running');
        return reply;
      });
      const refusal = await failure('config', ...args).finally(() => spy.mockRestore());
      expect(refusal).toContain(`would now shed ${instance.label}`);
      expect(await fleet.api.config()).toMatchObject({ max_dph: 10 });
      await fleet.api.kill(instance.uuid);
      await fleet.until(instance, 'destroyed');
    },
  );

  it('need --yes without a terminal for a change that sheds a machine', async () => {
    const instance = await fleet.until(await fleet.launch(5), 'running');
    expect(await failure('config', 'set', 'max_dph=0.1')).toMatch(new RegExp(`${instance.label}[\\s\\S]*add --yes`));
    expect(await fleet.api.config()).toMatchObject({ max_dph: 10 });
    await drover('config', 'set', 'max_dph=0.1', '--yes');
    await eventually(async () =>
      expect(await fleet.api.instance(instance.uuid)).toMatchObject({ kill_cause: 'budget' }),
    );
  });
});
