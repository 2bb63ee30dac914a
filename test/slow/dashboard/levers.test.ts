import { expect, it } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { button, describeInBrowser, expectText, openDialog, region, visit } from '../../support/browser.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

describeInBrowser('the dashboard of a fleet that bids and parks', () => {
  it('offers both, and shows what stopped machines cost', async () => {
    const fleet = await fleetForTest({
      market: { offers: [1, 2, 3].map((id) => offerRow({ id, usdPerGbMonth: 0.288 })) },
      settings: { disk_gb: 250, max_bid_instances: 1, max_parked: 1, monitor_interval: 1 },
    });
    const firm = await fleet.until(await fleet.launch(1), 'running');
    const page = await visit(fleet, '/offers');
    const dialog = page.getByRole('dialog');
    await openDialog(button(page, 'Deploy offer 2'));
    await expectText(dialog, 'At least 0.4500');
    await dialog.getByLabel('Bid in dollars an hour').fill('0.46');
    await button(dialog, 'Deploy').click();
    await eventually(() => expect(fleet.market.rentals()[1]?.bidDph).toBe(0.36));
    fleet.market.outbid(fleet.rentalOf(await fleet.until((await fleet.api.instances())[1], 'running')).id);

    await page.goto(`${fleet.url}/#/instances/${firm.uuid}`);
    await button(page, 'Park').click();
    await expectText(dialog, 'Its disk then costs $0.10/h');
    await button(dialog, 'Park').click();
    await expectText(region(page, 'Stage'), 'parked');
    await page.goto(`${fleet.url}/#/`);
    await expectText(region(page, 'Instances').first(), '$0.20/h for 2 disks, and $0.56/h of the budget');
    await expectText(region(page, 'Spend').first(), /\$0\.20\s*of.*\$0\.36\/h more reserved/s);

    await page.goto(`${fleet.url}/#/instances/${firm.uuid}`);
    await button(page, 'Unpark').click();
    await button(dialog, 'Unpark').click();
    await expectText(region(page, 'Stage'), 'running');
    await page.goto(`${fleet.url}/#/spend`);
    await expectText(page.getByRole('main'), /(Saved|Lost) by bids.*(Saved|Lost) by parking/s);
  });
});
