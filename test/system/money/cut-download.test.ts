import { expect, it } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

it('books what Vast charges for a machine that is killed early in its download', async () => {
  // The whole download would take ten minutes, and cost $2.88.
  const seconds = { loading: 0.1, registered: 600, params_done: 1, bench_done: 1 };
  const fleet = await fleetForTest({
    market: { offers: [offerRow({ id: 1, usdPerGbDown: 0.02 })], fate: () => ({ seconds }) },
  });
  const instance = await fleet.launch(1);
  await eventually(async () =>
    expect((await fleet.api.instance(instance.uuid)).booked_download_usd).toBeGreaterThan(0),
  );
  await fleet.api.kill(instance.uuid);
  const { booked_download_usd } = await fleet.until(instance, 'destroyed');

  const [{ gb }] = fleet.rentalOf(instance).downloads;
  expect(gb).toBeGreaterThan(0);
  // The machine goes on downloading between its kill and its destruction.
  expect(Math.abs(booked_download_usd - gb * 0.02)).toBeLessThan(0.15);
});
