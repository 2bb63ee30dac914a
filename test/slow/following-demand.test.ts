import { expect, it } from 'vitest';
import { eventually, fleetForTest } from '../support/fleet.js';

const steady = (meanPerHour: number) => ({ meanPerHour, swingPerHour: 0, periodMs: 60_000 });

it('follows the simulated queue from zero up to the ceiling, down to zero and back', async () => {
  const fleet = await fleetForTest({
    market: { wave: steady(0), fate: () => ({ benchRate: 3600, rate: 3600 }) },
    env: (market) => ({ DEMAND_URL: `${market.url}/demand` }),
    settings: {
      autonomy: 'auto',
      scaling: 'demand',
      target_proofs_hr: 200,
      demand_interval: '200ms',
      agent_interval: 1,
    },
  });
  const goal = async (): Promise<number> => (await fleet.api.overview()).goal_proofs_hr;
  const running = async (): Promise<number> => (await fleet.api.overview()).instances.running;
  await eventually(async () => expect(await fleet.api.demand()).toMatchObject({ source: 'url', stale: false }));
  expect(await goal()).toBe(0);
  expect(fleet.market.rentals()).toEqual([]);

  fleet.market.setWave(steady(900));
  await eventually(async () => expect(await goal()).toBe(200));
  await eventually(async () => expect((await fleet.api.instances()).some((each) => each.proofs_done)).toBe(true));

  fleet.market.setWave(steady(0));
  await eventually(() => expect(fleet.market.live()).toEqual([]));
  expect(new Set((await fleet.api.instances()).map((each) => each.kill_cause))).toEqual(new Set(['stopped']));

  fleet.market.setWave(steady(900));
  await eventually(async () => expect(await running()).toBeGreaterThan(0));
});
