import { describe, expect, it, onTestFinished } from 'vitest';
import { Container } from '../support/container.js';
import { runDrover } from '../support/drover-process.js';
import { eventually, fleetForTest, type TestFleet } from '../support/fleet.js';

const onBoth = () =>
  fleetForTest({
    market: { machines: 'manual' },
    runPod: { machines: 'manual' },
    settings: { markets: 'vast,runpod', monitor_interval: 1, heartbeat_interval: 1 },
  });

async function bootMachine({ market }: TestFleet) {
  await eventually(() => expect(market.live()).toHaveLength(1));
  const [{ onstart, env, id, apiKey }] = market.live();
  const container = new Container(onstart, {
    ...env,
    VAST_CONTAINERLABEL: `C.${id}`,
    CONTAINER_ID: String(id),
    CONTAINER_API_KEY: apiKey,
  });
  onTestFinished(() => container.remove());
  container.start();
}

async function bootPod({ runPod }: TestFleet) {
  await eventually(() => expect(runPod.live()).toHaveLength(1));
  const [{ id }] = runPod.live();
  const container = new Container(runPod.commandOf(id), runPod.environmentOf(id));
  onTestFinished(() => container.remove());
  container.startAsPod();
}

describe('drover doctor --rent on several markets', () => {
  it('takes a machine of each through its life under the real runner', async () => {
    const fleet = await onBoth();
    const doctor = runDrover(['doctor', '--rent', '--yes', '--json'], fleet.env);
    await bootMachine(fleet);
    await bootPod(fleet);
    const { code, stdout } = await doctor;
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, trials: [{ market: 'vast' }, { market: 'runpod' }] });
    expect([code, fleet.market.live(), fleet.runPod.live()]).toEqual([0, [], []]);
  });

  it('goes on past a market that cannot be tried, and gives one report for the market that is picked', async () => {
    const fleet = await onBoth();
    fleet.market.inject('bad-key', { times: Infinity });
    const both = runDrover(['doctor', '--rent', '--yes'], fleet.env);
    await bootPod(fleet);
    expect(await both).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('No check failed'),
      stderr: expect.stringMatching(/Vast is not tried.*VAST_API_KEY/),
    });

    const picked = runDrover(['doctor', '--rent', '--market', 'runpod', '--yes', '--json'], fleet.env);
    await bootPod(fleet);
    expect(JSON.parse((await picked).stdout)).toMatchObject({ ok: true, market: 'runpod', ended: true });
  });
});
