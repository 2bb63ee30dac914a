import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { checkHealth } from '../../../operations/agent/tools/reading.js';
import { Container } from '../../support/container.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

const nvmlFailure = { exit: 255, output: 'Failed to initialize NVML: Unknown Error' };
const oneGpu = { exit: 0, output: '0, 97, 20480, 24564, 64, 412.40, NVIDIA GeForce RTX 4090' };

let fleet: TestFleet;
let offers = 0;

beforeAll(async () => {
  const settings = { params_command: 'touch downloading', run_command: 'sleep 600', max_failed_launches: 100 };
  fleet = await startFleet({ market: { machines: 'manual' }, settings });
});
afterAll(() => fleet.close());

const launch = () => fleet.launch(++offers);
const isShunned = async ({ offer }): Promise<boolean> =>
  (await fleet.api.hosts()).some((host) => host.machine_id === offer.machine_id && host.shunned_until !== null);
const checkAlerts = async () =>
  (await fleet.api.alerts({ open: true })).filter(({ message }) => message.includes('hardware_check=warn'));

async function registerWith(gpus: object) {
  const instance = await launch();
  return { ...instance, reply: (await fleet.report(instance, '/register', { hardware: { gpus } })).body };
}

it('ends a machine whose nvidia-smi fails before its download, with the real runner', async () => {
  const instance = await launch();
  const { onstart, env, id } = fleet.rentalOf(instance);
  const container = new Container(onstart ?? '', { ...env, VAST_CONTAINERLABEL: `C.${id}` });
  onTestFinished(() => container.remove());
  container.tool('nvidia-smi', `echo '${nvmlFailure.output}'; exit 255`);
  container.start();

  expect(await fleet.until(instance, 'destroyed')).toMatchObject({
    kill_cause: 'unhealthy',
    kill_reason: expect.stringContaining(nvmlFailure.output),
  });
  expect((await fleet.api.health(instance.uuid)).hardware?.verdict).toBe('short');
  expect(container.read('state/params.command')).toBe('');
  expect(await isShunned(instance)).toBe(true);
});

it('suspects the check when every new machine fails alike, and lets the operator overrule it', async () => {
  await registerWith(oneGpu);
  const refused = [await registerWith(nvmlFailure), await registerWith(nvmlFailure)];
  expect(await checkAlerts()).toEqual([]);
  refused.push(await registerWith(nvmlFailure));
  expect(await checkAlerts()).toHaveLength(1);
  for (const each of refused) expect([each.reply.passed, await isShunned(each)]).toEqual([false, false]);

  await fleet.api.setConfig({ hardware_check: 'warn' });
  onTestFinished(async () => void (await fleet.api.setConfig({ hardware_check: 'enforce' })));
  const admitted = await registerWith(nvmlFailure);
  expect(await fleet.api.health(admitted.uuid)).toMatchObject({ state: 'registered', hardware: { verdict: 'short' } });
  expect(await checkAlerts()).toEqual([]);
});

it('keeps a held machine that falls short from starting, whatever it reports next', async () => {
  const instance = await launch();
  await fleet.api.hold(instance.uuid, 3600);
  for (const gpus of [nvmlFailure, oneGpu])
    expect((await fleet.report(instance, '/register', { hardware: { gpus } })).body.passed).toBe(false);
  expect((await fleet.api.instance(instance.uuid)).state).toBe('loading');
});

it('takes nonsense from a host for no reading', async () => {
  const instance = await launch();
  await fleet.report(instance, '/register', { hardware: { gpus: 'many', memory_bytes: -1, disk_bytes: '0' } });
  expect((await fleet.report(instance, '/heartbeat', { gpus: { exit: 0.5, output: [] } })).status).toBe(200);
  const health = await fleet.api.health(instance.uuid);
  expect(health).toMatchObject({ state: 'registered', hardware: { verdict: 'unknown' }, gpus: null });
});

it("shows each GPU's readings in health, to the agent and in the metrics", async () => {
  const instance = await registerWith(oneGpu);
  await fleet.report(instance, '/heartbeat', { gpus: oneGpu });
  const health = await fleet.api.health(instance.uuid);
  expect(health.gpus).toEqual([
    { index: 0, load_percent: 97, memory_used_mib: 20480, memory_total_mib: 24564, temperature_c: 64, power_w: 412.4 },
  ]);
  const world = { look: async () => ({ snapshot: { instances: [health] } }), health: async () => health };
  expect(await checkHealth.handler.read({ instance: health.label }, { world, resultTokens: 2000 })).toMatchObject({
    gpus: ['97% load, 20480 of 24564 MiB, 64 C, 412 W'],
    untrusted_data_from_host: { hardware: expect.stringContaining('RTX 4090') },
  });
  const scrape = async () => (await fetch(`${fleet.url}/metrics`)).text();
  expect(await scrape()).toMatch(new RegExp(`drover_gpu_load_ratio{machine="${health.label}",gpu="0".*} 0.97\n`));
  await fleet.api.kill(instance.uuid);
  await eventually(async () => expect(await scrape()).not.toContain('drover_gpu_'));
});

it('blames no host for an image without its tools, unless the machine has already run the runner', async () => {
  const [bare, registered] = [await launch(), await registerWith(oneGpu)];
  for (const each of [bare, registered])
    await fleet.report(each, '/failed', { uuid: undefined, step: 'image', message: 'it lacks curl' });
  expect((await fleet.until(bare, 'killed')).kill_reason).toContain('image failed: it lacks curl');
  expect([await isShunned(bare), await isShunned(registered)]).toEqual([false, true]);
});
