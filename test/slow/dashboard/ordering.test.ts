import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { type OfferRow, offerRow } from '../../../sim/vast/index.js';
import { button, describeInBrowser, expectText, openDialog, seriousFindings, visit } from '../../support/browser.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

describeInBrowser('ordering machines on the dashboard', () => {
  let fleet: TestFleet;

  beforeAll(async () => {
    const settings = { min_rate: 20, max_dph: 100, settle_time: 5 };
    fleet = await startFleet({ market: { machines: 'manual' }, settings });
  });
  afterEach(async () => {
    fleet.market.clearFaults();
    await fleet.api.setConfig({ max_dph: 100 });
  });
  afterAll(() => fleet?.close());

  async function offering(offers: OfferRow[]) {
    fleet.market.setOffers(offers);
    await fleet.api.offers();
    const page = await visit(fleet, '/offers', { expectedErrors: /status of 409|ERR_FAILED/ });
    return { page, dialog: page.getByRole('dialog'), toast: page.locator('.toasts') };
  }
  const rented = (...ids: number[]) =>
    fleet.market.rentals().flatMap(({ offer }) => (ids.includes(offer.id) ? offer.id : []));
  async function select(page: Page, ...ids: number[]) {
    for (const id of ids) await page.getByLabel(`Select offer ${id}`, { exact: true }).check();
  }

  it('shows the terms as they are typed, refuses bad ones, and rents on those alone', async () => {
    const at = (dph: number, usdPerGbDown = 0.004) => [offerRow({ id: 1, dph, usdPerGbMonth: 0.288, usdPerGbDown })];
    const { page, dialog, toast } = await offering(at(0.27));
    await expectText(page.getByRole('table'), 'Vast · CA · 1');
    await openDialog(button(page, 'Deploy offer 1'));
    await expectText(dialog, /for \$0\.37\/h\?.*\$0\.58 once to download 144 GB.*pass mark is 20/s);
    expect(await page.locator('body').innerText()).not.toMatch(/\bbid\b/i);

    await dialog.getByLabel('Highest cost per proof').fill('0.01');
    await dialog.getByLabel('Disk in GB').fill('500');
    await expectText(dialog, /for \$0\.47\/h\?.*with 500 GB.*pass mark is 47/s);
    await dialog.getByLabel('Highest cost per proof').fill('5');
    await dialog.getByLabel('Hold for').fill('2');
    await button(dialog, 'Deploy').click();
    await expectText(dialog, /pass mark is 20.*The agent may stop.*needs a unit/s);
    expect(await fleet.api.instances()).toEqual([]);

    await dialog.getByLabel('Hold for').clear();
    fleet.market.setOffers(at(1.07));
    await button(dialog, 'Deploy').click();
    await expectText(
      dialog.getByRole('alert'),
      /now costs \$1\.27\/h, and the price agreed was \$0\.47\/h.*prices in Offers\.$/,
    );
    fleet.market.setOffers(at(0.27, 0.04));
    await button(dialog, 'Deploy').click();
    await expectText(dialog.getByRole('alert'), 'download now costs $0.0400 a GB, and the price agreed was $0.00400');
    expect(await seriousFindings(page)).toEqual([]);
    fleet.market.setOffers(at(0.27));
    await button(dialog, 'Deploy').click();
    await expectText(toast, /Rented C\.\d+ at \$0\.47\/h/);
    expect(await fleet.api.instances()).toMatchObject([{ min_rate: 20, offer: { dph: expect.closeTo(0.47) } }]);
  });

  it('takes the first click on Deploy, and names the unit, although the settings come late', async () => {
    const { page, dialog } = await offering([offerRow({ id: 5 })]);
    await page.route('**/api/config', (route) => sleep(2000).then(() => route.continue()));
    await page.reload();
    expect(await page.getByRole('table').innerText()).toMatch(/\$\/proof/i);
    await button(page, 'Deploy offer 5').click();
    await expectText(dialog, 'Rent 1 machine');
  });

  it('sends one order for each offer however it is pressed, and gives a result for each', async () => {
    const { page, dialog } = await offering([0.1, 0.3, 0.4].map((dph, at) => offerRow({ id: 11 + at, dph })));
    const orders: string[] = [];
    page.on('request', (request) => request.url().endsWith('/api/deploy') && orders.push(request.url()));
    // The second is over the budget, and the third fits.
    await select(page, 13, 12, 11);
    await fleet.api.setConfig({ max_dph: (await fleet.api.overview()).dph + 0.55 });
    await button(page, 'Deploy').click();
    await dialog.locator('form').evaluate((form: HTMLFormElement) => [form.requestSubmit(), form.requestSubmit()]);
    const results = dialog.getByRole('list', { name: 'Results' });
    await expectText(
      results,
      /^done.*offer 13.*Rented.*not done.*offer 12.*over max_dph.*in Settings.*\ndone.*11.*Rented/s,
    );
    expect([rented(11, 12, 13), orders.length]).toEqual([[13, 11], 3]);

    await dialog.getByRole('link', { name: 'Settings' }).click();
    await dialog.waitFor({ state: 'detached' });
    await page.getByRole('heading', { name: 'Settings', level: 1 }).waitFor();
  });

  it('rents one machine when the answer to an order is lost and the order is repeated', async () => {
    const { page, dialog, toast } = await offering([offerRow({ id: 21 })]);
    await page.route('**/api/deploy', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await button(page, 'Deploy offer 21').dblclick();
    await button(dialog, 'Deploy').dblclick();
    await expectText(dialog.getByRole('alert'), 'may have been done');
    await dialog.getByLabel('Hold for').fill('4h');
    await expectText(dialog, /It lasts until .*\d\d:\d\d/);
    await button(dialog, 'Deploy').click();
    await expectText(dialog.getByRole('alert'), 'Repeat it on the same terms');
    await dialog.getByLabel('Hold for').clear();
    await button(dialog, 'Deploy').click();
    await expectText(toast, 'Rented C.');
    expect(rented(21)).toEqual([21]);
  });

  it('says that a search is cut and how old it is, searches again, and keeps the filter', async () => {
    const many = Array.from({ length: 376 }, (_, at) => offerRow({ id: 1000 + at, dph: 0.1 + at / 1000 }));
    const { page } = await offering(many);
    const main = page.getByRole('main');
    await expectText(main, /\d+ offers, searched \d+ s ago.*Vast has more offers than these\. The list is cut at/s);

    fleet.market.setOffers([offerRow({ id: 41, dph: 0.77 })]);
    await page.getByLabel('Offer filter').fill('dph>0.7');
    await button(page, 'Search').click();
    await expectText(main, /1 offer, searched.*\$0\.77/s);
    expect(await main.innerText()).not.toContain('is cut');
    await page.reload();
    await expectText(main, /1 offer, searched.*\$0\.77/s);
    expect(await page.getByLabel('Offer filter').inputValue()).toBe('dph>0.7');

    await fleet.api.setConfig({ offer_filter: 'dph<5' });
    await page.reload();
    await button(page, 'Use for the fleet').click();
    await expectText(page.getByRole('dialog'), /Save over a newer change\?.*dph<5.*Your change.*dph>0\.7/s);
    await fleet.api.setConfig({ offer_filter: null });
  });

  it('names the machines that a ban ends, counts only what is listed, and says what a ban changed', async () => {
    fleet.market.setOffers([offerRow({ id: 51, machineId: 50, fields: { gpu_ids: [1] } })]);
    const { label } = await fleet.walk(await fleet.launch(51));
    const { page, dialog, toast } = await offering([offerRow({ id: 52, machineId: 50 })]);
    await button(page, 'Ban the host of offer 52').click();
    await expectText(dialog, `${label} is drained and destroyed`);
    await button(dialog, 'Ban').click();
    await expectText(toast, `Banned host 50. ${label} is draining.`);
    await expectText(page.getByRole('main'), /0 offers and 1 hidden.*is on a banned host/s);

    await page.goto(`${fleet.url}/#/hosts`);
    await expectText(page.getByRole('row').filter({ has: button(page, 'Unban host 50') }), 'CA');
    await openDialog(button(page, 'Ban a host'));
    await dialog.getByLabel('Host').fill('50');
    await button(dialog, 'Ban').click();
    await expectText(toast, 'Host 50 was banned already.');
    await button(page, 'Unban host 50').click();
    await expectText(toast, 'Lifted the ban on host 50.');
    await eventually(async () => expect(await fleet.api.badHosts()).toEqual([]));
  });

  it.each([
    ['create-then-502', 31, /Rented C\.\d+ at \$0\.50\/h/],
    ['create-502', 32, /Not rented: the create got no clear answer/],
  ] as const)('says "not confirmed yet" after %s, and then the outcome', async (fault, id, outcome) => {
    const { page, dialog, toast } = await offering([offerRow({ id }), offerRow({ id: 39 })]);
    fleet.market.inject(fault);
    fleet.market.inject('list-502', { times: Number.POSITIVE_INFINITY });
    await button(page, `Deploy offer ${id}`).click();
    await button(dialog, 'Deploy').click();
    await expectText(toast, 'Not confirmed yet');

    await select(page, 39);
    const [bar, strip] = [await page.locator('.save-bar').boundingBox(), await toast.boundingBox()];
    expect(bar.y + bar.height).toBeLessThanOrEqual(strip.y);
    fleet.market.clearFaults();
    await expectText(toast, outcome);
    await eventually(async () => expect(await toast.innerText()).not.toContain('Not confirmed'));
  });
});
