import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { standIn } from '../../../sim/llm/index.js';
import { offerRow } from '../../../sim/vast/index.js';
import {
  button,
  describeInBrowser,
  expectText,
  openDialog,
  region,
  seriousFindings,
  visit,
} from '../../support/browser.js';
import { eventually, plainOffers, startFleet, type TestFleet } from '../../support/fleet.js';

describeInBrowser('operating a fleet from the dashboard', () => {
  let fleet: TestFleet;
  /** The model answers once this resolves. */
  let thinking: Promise<void> = Promise.resolve();

  beforeAll(async () => {
    fleet = await startFleet({
      market: { offers: plainOffers(12) },
      llm: (request) => thinking.then(() => standIn(request)),
      settings: { monitor_interval: '1s', probation: '1s' },
    });
  });
  afterAll(() => fleet?.close());

  const running = async () => fleet.until(await fleet.launch(), 'running');

  it('edits the target in place, then shows the notification as pending, as read, and the answer', async () => {
    const page = await visit(fleet, '/');
    await eventually(async () => expect((await fleet.api.agent()).pending_notifications).toBe(0));
    let answer = (): void => {};
    thinking = new Promise((resolve) => {
      answer = resolve;
    });
    onTestFinished(() => answer());

    await button(page, /^Edit Target/).click();
    await page.keyboard.type('90');
    await page.keyboard.press('Enter');
    await expectText(region(page, 'Capacity'), /Target\s+90 proofs\/h/);

    const notification = '[Config changed] target_proofs_hr: 0 → 90 (set by operator)';
    await page.getByRole('link', { name: 'Conversation' }).click();
    await expectText(region(page, 'Conversation'), /pending\s+\[Config changed\] target_proofs_hr/);
    answer();
    const run = page.getByRole('article', { name: /^Run/ }).filter({ hasText: notification });
    await expectText(run, /read\s+\[Config changed\].*Scripted stand-in/s);
    await expectText(region(page, 'Agent status'), /Run \d+, \d+ s ago: .*Nothing pending\. Next run in \d/s);
  });

  it('rents nothing until the operator approves the launch', async () => {
    const page = await visit(fleet, '/');
    await fleet.api.setConfig({ autonomy: 'approve', target_proofs_hr: 20 });
    await button(page, 'Approve').waitFor();
    expect(fleet.market.rentals()).toEqual([]);
    expect(await seriousFindings(page)).toEqual([]);

    await button(page, 'Approve').click();
    await expectText(region(page, 'Machines'), /C\.\d+\s+running/);
    expect(fleet.market.rentals()).toHaveLength(1);
    await fleet.api.setConfig({ autonomy: 'observe' });
  });

  it('kills a machine by keyboard alone, after saying what will happen', async () => {
    const instance = await running();
    const page = await visit(fleet, '/instances');
    await button(page, `Actions on ${instance.label}`).press('Enter');
    await page.locator('[role=menuitem]:focus').waitFor();
    await page.keyboard.press('End');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('dialog'), 'is destroyed at once');
    expect((await fleet.api.instance(instance.uuid)).state).toBe('running');
    expect(await seriousFindings(page)).toEqual([]);

    await page.locator('[role=dialog] input:focus').waitFor();
    await page.keyboard.type('too noisy');
    await page.keyboard.press('Enter');
    expect((await fleet.until(instance, 'destroyed')).kill_reason).toContain('too noisy');
    await page.getByRole('link', { name: instance.label }).waitFor({ state: 'detached' });
  });

  it('holds, releases, replaces and bans from the view of an instance', async () => {
    const instance = await running();
    const page = await visit(fleet, `/instances/${instance.label}`);
    async function confirmed(action: string, verb = action) {
      await button(page, action).click();
      await button(page.getByRole('dialog'), verb).click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    }

    await confirmed('Hold');
    expect(Date.parse((await fleet.api.instance(instance.uuid)).held_until ?? '')).toBeGreaterThan(Date.now());
    await confirmed('Release');
    await confirmed('Replace');
    await fleet.until(instance, 'destroyed');
    expect((await fleet.api.instances()).map((each) => each.replaces)).toContain(instance.uuid);
    await confirmed('Ban host', 'Ban');
    await page.keyboard.press('b');
    await button(page, `Unban host ${instance.offer.machine_id}`).click();
    await eventually(async () => expect(await fleet.api.badHosts()).toEqual([]));
  });

  it('drains a machine, and shows it among the ended with its cause', async () => {
    const instance = await running();
    const page = await visit(fleet, `/instances/${instance.uuid}`);
    await button(page, 'Drain').click();
    await button(page.getByRole('dialog'), 'Drain').click();
    await expectText(
      region(page, 'Timeline'),
      /loading.*fetching.*benchmarking.*starting.*running.*draining.*destroying.*ended\s+.*is gone/s,
    );
    await page.getByRole('link', { name: 'Instances' }).click();
    await page.getByLabel('Stage', { exact: true }).selectOption('ended');
    await expectText(page.getByRole('row').filter({ hasText: instance.label }), /ended\s+manual/);
  });

  it('asks before a budget that would shed machines, and changes nothing when declined', async () => {
    const { label } = await running();
    const page = await visit(fleet, '/', { expectedErrors: /status of 400/ });
    await button(page, /^Edit Budget/).click();
    const budget = page.getByRole('textbox', { name: 'Budget' });
    await budget.fill('plenty');
    await budget.press('Enter');
    await expectText(page.getByRole('alert'), 'max_dph must be a number');

    await budget.fill('$0,10');
    await budget.press('Enter');
    await expectText(page.getByRole('dialog'), label);
    await button(page.getByRole('dialog'), 'Cancel').click();
    expect((await fleet.api.config()).max_dph).toBe(10);
  });

  it("shows the guard's reason for refusing a deploy, and rents once the limit allows", async () => {
    const offer = (await fleet.api.offers()).offers.at(-1)?.id;
    await fleet.api.setConfig({ max_launches_per_hour: 0 });
    const page = await visit(fleet, '/offers', { expectedErrors: /status of 409/ });
    await openDialog(button(page, `Deploy offer ${offer}`));
    const dialog = page.getByRole('dialog');
    await dialog.getByLabel('Highest cost per proof').fill('0.008');
    await button(dialog, 'Deploy').click();
    await expectText(dialog.getByRole('alert'), 'max_launches_per_hour');

    await fleet.api.setConfig({ max_launches_per_hour: 1000 });
    await button(dialog, 'Deploy').click();
    await dialog.waitFor({ state: 'detached' });
    expect((await fleet.api.instances()).at(-1)).toMatchObject({ offer: { offer_id: offer }, min_rate: 62.5 });
  });

  it('pays for a larger disk, but refuses a deploy whose price has risen since it was shown', async () => {
    const offerAt = (dph: number) => fleet.market.setOffers([offerRow({ id: 77, dph, usdPerGbMonth: 0.288 })]);
    offerAt(0.4);
    await fleet.api.offers();
    const page = await visit(fleet, '/offers', { expectedErrors: /status of 409/ });
    await openDialog(button(page, 'Deploy offer 77'));
    const dialog = page.getByRole('dialog');
    await expectText(dialog, '$0.50/h');
    await dialog.getByLabel('Disk in GB').fill('500');
    offerAt(0.63);
    await button(dialog, 'Deploy').click();
    await expectText(dialog.getByRole('alert'), /now costs \$0\.83\/h, and the price agreed was \$0\.60\/h/);

    offerAt(0.4);
    await button(dialog, 'Deploy').click();
    await dialog.waitFor({ state: 'detached' });
    expect(fleet.market.live().at(-1)).toMatchObject({ offer: { id: 77 }, diskGb: 500, dph: expect.closeTo(0.6) });
  });

  it('checks a setting as it is typed, and keeps the draft while others change', async () => {
    const page = await visit(fleet, '/settings');
    const timeout = page.getByLabel('bench_timeout', { exact: true });
    await timeout.fill('soon');
    await expectText(region(page, 'Timeouts'), 'bench_timeout must be a duration');

    await timeout.fill('1 hour');
    await fleet.api.setConfig({ bench_timeout: '5m', start_timeout: '7m' });
    await eventually(async () =>
      expect(await page.getByLabel('start_timeout', { exact: true }).inputValue()).toBe('7m'),
    );
    await page.keyboard.type(' 30 min');
    await page.keyboard.press('Enter');
    await expectText(region(page, 'Your change'), 'bench_timeout 5m → 1h30m');
    await button(page.getByRole('dialog'), 'Change it').click();
    await eventually(async () => expect(await timeout.inputValue()).toBe('1h30m'));
    expect(await fleet.api.config()).toMatchObject({ bench_timeout: 5400, start_timeout: 420 });
  });

  it("shows the market's objection to a filter: beside the draft, on saving it, and in a search", async () => {
    const objection = /"gpu_rma".*gpu_ram/;
    const { offer_filter } = await fleet.api.config();
    const page = await visit(fleet, '/settings', { expectedErrors: /status of 400/ });
    const field = page.getByLabel('offer_filter', { exact: true });
    const setting = page.locator('.setting').filter({ has: field });
    await field.fill('gpu_rma>20');
    await expectText(setting, objection);
    expect(await field.getAttribute('aria-invalid')).toBe('true');
    await button(page, 'Save').click();
    await expectText(page.locator('.save-bar'), objection);
    await field.fill('gpu_ram>20');
    expect(await setting.innerText()).not.toMatch(objection);
    expect(await fleet.api.config()).toMatchObject({ offer_filter });

    await page.goto(`${fleet.url}/#/offers`);
    await page.getByLabel('Offer filter').fill('gpu_rma>20');
    await button(page, 'Search').click();
    await expectText(page.getByRole('alert'), objection);
  });

  it('sends a message, keeps a note, and tries a dry run', async () => {
    const page = await visit(fleet, '/agent');
    await page.getByLabel('Message to the agent').fill('How is the fleet?');
    await page.keyboard.press('Enter');
    await expectText(region(page, 'Runs'), /read\s+\[Operator\] How is the fleet\?/);
    expect(await page.getByLabel('Message to the agent').inputValue()).toBe('');

    await page.getByLabel('New note').fill('Avoid slow links');
    await button(page, 'Add').click();
    await expectText(region(page, 'Notes'), /Avoid slow links\s+#1, by the operator/);

    await button(page, 'Dry run').click();
    await page
      .getByRole('dialog')
      .getByText(/^Prompt/)
      .click();
    await expectText(page.getByRole('dialog'), 'Avoid slow links');
  });

  it('pauses and resumes the fleet', async () => {
    const page = await visit(fleet, '/');
    await openDialog(button(page, 'Pause'));
    await page.getByRole('dialog').getByLabel('For', { exact: true }).fill('2h');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('main'), /The fleet is paused.*ends in 2 h/s);
    await button(page, 'Resume').click();
    await button(page, 'Resume').waitFor({ state: 'detached' });
    expect((await fleet.api.overview()).pauses).toEqual([]);
  });
});
