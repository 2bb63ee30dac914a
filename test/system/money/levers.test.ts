import { expect, it } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { outputOf, runCommand } from '../../support/command-line.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

it('bids, parks and unparks by command, shows what that costs, and keeps a ledger that agrees with the bill', async () => {
  // $36/h is a cent a second, and the disk a tenth of that.
  const offers = [1, 2].map((id) => offerRow({ id, dph: 36, usdPerGbMonth: 10.368, fields: { min_bid: 18 } }));
  const fleet = await fleetForTest({
    market: { offers },
    settings: {
      max_dph: 100,
      disk_gb: 250,
      max_bid_instances: 1,
      max_parked: 1,
      monitor_interval: 1,
      offer_filter: 'num_gpus=1',
    },
  });
  const drover = (...args) => outputOf(fleet.url, ...args);
  expect(await drover('offers')).toContain('$21.6000');
  expect(await drover('launch', '1', '--bid', '21.6', '--wait', '0')).toContain('a bid of $21.60/h');
  const [bid, firm] = [
    await fleet.until((await fleet.api.instances())[0], 'running'),
    await fleet.until(await fleet.launch(2), 'running'),
  ];
  const [bidId, firmId] = [bid, firm].map((each) => fleet.rentalOf(each).id);

  expect(await drover('park', firm.label)).toContain('$3.60/h for its disk');
  fleet.market.outbid(bidId);
  await Promise.all([fleet.until(firm, 'parked'), fleet.until(bid, 'outbid')]);
  const status = await drover('status');
  expect(status).toMatch(new RegExp(`Parked +${firm.label}: \\$3.60/h for its disk, destroyed in`));
  expect(status).toMatch(new RegExp(`Outbid +${bid.label}: \\$3.60/h for its disk, and \\$21.60/h of the budget`));
  const stoppedAtMs = Date.now();
  const readBooks = async () => {
    const [views, charged] = [await fleet.api.instances(), [bidId, firmId].map((id) => fleet.market.chargedUsd(id))];
    return views.map(({ cost_usd }, at) => cost_usd - charged[at]);
  };
  const gapsBefore = await readBooks();

  fleet.market.takeGpus(firmId);
  expect(await runCommand(fleet.url, 'unpark', firm.label)).toMatchObject({
    failed: true,
    stderr: expect.stringContaining('currently unavailable'),
  });
  await fleet.monitorPasses(3);
  // Had the ledger gone on booking GPUs, it would have drawn away from the bill by half a cent a second, or more.
  const seconds = (Date.now() - stoppedAtMs) / 1000;
  for (const [at, gap] of (await readBooks()).entries())
    expect(Math.abs(gap - gapsBefore[at])).toBeLessThan(0.001 * seconds);

  for (const id of [bidId, firmId]) fleet.market.freeGpus(id);
  expect(await drover('unpark', firm.label)).toContain('costs $39.60/h again');
  await Promise.all([fleet.until(firm, 'running'), fleet.until(bid, 'running')]);
  await eventually(() => expect(fleet.market.queue.report(Date.now()).machines).toHaveLength(2));
  expect(await drover('spend')).toMatch(
    /(Saved|Lost) by bids .*under the on-demand price.*\n(Saved|Lost) by parking .*in starts spared/,
  );
});
