import { describe, expect, it } from 'vitest';
import { runDrover } from '../support/drover-process.js';
import { fleetForTest } from '../support/fleet.js';

const onBoth = () =>
  fleetForTest({
    market: { machines: 'local' },
    runPod: { machines: 'local' },
    settings: {
      markets: 'vast,runpod',
      monitor_interval: 1,
      heartbeat_interval: 1,
      env: { DROVER_START_SECONDS: '0' },
    },
  });

describe('drover doctor --rent on several markets', () => {
  it('takes a machine of each through its life under the real runner', async () => {
    const fleet = await onBoth();
    const doctor = runDrover(['doctor', '--rent', '--yes', '--json'], fleet.env);
    const { code, stdout } = await doctor;
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, trials: [{ market: 'vast' }, { market: 'runpod' }] });
    expect([code, fleet.market.live(), fleet.runPod.live()]).toEqual([0, [], []]);
  });

  it('goes on past a market that cannot be tried, and gives one report for the market that is picked', async () => {
    const fleet = await onBoth();
    fleet.market.inject('bad-key', { times: Infinity });
    const both = runDrover(['doctor', '--rent', '--yes'], fleet.env);
    expect(await both).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('No check failed'),
      stderr: expect.stringMatching(/Vast is not tried.*VAST_API_KEY/),
    });

    const picked = runDrover(['doctor', '--rent', '--market', 'runpod', '--yes', '--json'], fleet.env);
    expect(JSON.parse((await picked).stdout)).toMatchObject({ ok: true, market: 'runpod', ended: true });
  });
});
