import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import type { InstanceView } from '../../../domain/views/replies.js';
import {
  button,
  describeInBrowser,
  expectText,
  region,
  seriousFindings,
  settled,
  visit,
} from '../../support/browser.js';
import { eventually, plainOffers, plainPod, startFleet, type TestFleet } from '../../support/fleet.js';

describeInBrowser('the dashboard of a fleet on two markets', () => {
  let fleet: TestFleet;
  let pod: InstanceView;

  beforeAll(async () => {
    fleet = await startFleet({ market: { offers: plainOffers(4) }, runPod: {}, settings: { monitor_interval: '1s' } });
    await fleet.until(await fleet.launch(1), 'running');
  });
  afterAll(() => fleet?.close());

  it('adds RunPod in the settings, and deploys a pod from the offers', async () => {
    const page = await visit(fleet, '/settings');
    await page.getByLabel('markets', { exact: true }).fill('vast, runpod');
    await button(page, /^Save/).click();
    await eventually(async () => expect((await fleet.api.config()).markets).toEqual(['vast', 'runpod']));

    await page.goto(`${fleet.url}/#/offers`);
    const row = page.getByRole('row').filter({ hasText: 'RunPod' });
    expect(await row.innerText()).not.toMatch(/1,000|99\.0%/);
    await expectText(page.getByRole('main'), /RunPod cannot judge .*inet_down>100/);
    await button(row, `Deploy offer ${plainPod}`).click();
    await expectText(page.getByRole('dialog'), /on RunPod/);
    await button(page.getByRole('dialog'), 'Deploy').click();
    await eventually(async () => expect(fleet.runPod.rentals()).toHaveLength(1));
    pod = await fleet.until((await fleet.api.instances()).at(-1), 'running');

    await page.goto(`${fleet.url}/#/instances/${pod.uuid}`);
    await expectText(region(page, 'Health'), 'On RunPod');
    expect(await page.getByRole('main').innerText()).not.toMatch(/Vast|Reliability/);
  });

  it("shows each market's credit and charges, and names the one that is stale", async () => {
    const page = await visit(fleet, '/');
    await expectText(region(page, 'Credit runway'), /of Vast credit, for .*of RunPod credit, for /s);
    const fault = fleet.runPod.inject('list-502', { times: Number.POSITIVE_INFINITY });
    onTestFinished(() => fault.clear());
    await expectText(page.getByRole('main'), 'RunPod data is stale');
    await expectText(page.getByRole('banner'), 'RunPod is stale');
    expect(await page.getByRole('main').innerText()).not.toContain('Vast data');

    await page.goto(`${fleet.url}/#/spend`);
    await button(page, 'Read the charges').click();
    for (const title of ['Vast', 'RunPod']) await expectText(region(page, `Charged by ${title}`), /\$0\.\d+\s+Read/);
  });

  it.each([1280, 360])('fits a screen %i pixels wide', async (width) => {
    const page = await visit(fleet, '/', { viewport: { width, height: 800 } });
    const lists = ['Instances', 'Offers', 'Hosts', 'Spend'].map((heading) => [heading.toLowerCase(), heading]);
    for (const [path, heading] of [['', 'Overview'], [`instances/${pod.uuid}`, pod.label], ...lists]) {
      await page.goto(`${fleet.url}/#/${path}`);
      await settled(page, heading);
      expect.soft(await page.evaluate('document.documentElement.scrollWidth'), heading).toBe(width);
      const tables = await page.getByRole('table').evaluateAll((all) => all.map((each) => each.clientWidth));
      expect.soft(Math.max(0, ...tables), heading).toBeLessThan(width);
      expect.soft(await seriousFindings(page), heading).toEqual([]);
    }
  });

  it("bans a pod's offer, and lifts the ban among the hosts", async () => {
    const page = await visit(fleet, '/offers');
    await button(page, `Ban the host of offer ${plainPod}`).click();
    await button(page.getByRole('dialog'), 'Ban').click();
    await fleet.until(pod, 'killed');
    await page.goto(`${fleet.url}/#/hosts`);
    await button(page, `Unban host ${plainPod}`).click();
    await button(page, `Ban host ${plainPod}`).waitFor();
  });
});
