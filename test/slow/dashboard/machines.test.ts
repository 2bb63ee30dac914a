import { sql } from 'kysely';
import type { Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from 'vitest';
import { hourMs } from '../../../domain/time.js';
import type { InstanceView } from '../../../domain/views/replies.js';
import { offerRow } from '../../../sim/vast/index.js';
import {
  button,
  describeInBrowser,
  expectText,
  openDialog,
  region,
  seriousFindings,
  settled,
  visit,
} from '../../support/browser.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

describeInBrowser('what the dashboard says of machines', () => {
  let fleet: TestFleet;

  beforeAll(async () => {
    const fields = { geolocation: 'Quebec, CA' };
    fleet = await startFleet({
      market: {
        machines: 'manual',
        offers: Array.from({ length: 30 }, (_, n) => offerRow({ id: n + 1, dph: 0.5, usdPerGbDown: 0.004, fields })),
      },
      settings: { monitor_interval: 1, demand_interval: 1, max_parked: 1 },
    });
  });
  afterEach(async () => {
    const live = await fleet.api.instances({ live: true });
    await Promise.all(live.map((each) => fleet.api.kill(each.uuid).then(() => fleet.until(each, 'destroyed'))));
  });
  afterAll(() => fleet?.close());

  const running = async (rate = 100) => fleet.walk(await fleet.launch(), 'running', rate);
  const rowOf = (page: Page, { label }: InstanceView) => page.getByRole('row').filter({ hasText: label });
  const lastWrite = async () => (await fleet.api.audit()).find(({ via }) => via === 'dashboard');

  /** Opens the dialog, lets something happen behind it, and confirms. */
  async function confirmAfter(page: Page, action: string, meanwhile: () => Promise<unknown>, said: string | RegExp) {
    await button(page, action).click();
    await meanwhile();
    await button(page.getByRole('dialog'), action).click();
    const toast = page.getByRole('status').filter({ hasText: said });
    await button(toast, 'Close').click();
    await toast.waitFor({ state: 'detached' });
  }

  it('does nothing, and says why, when a machine has ended or moved on behind its dialog', async () => {
    const page = await visit(fleet, '/');
    for (const action of ['Drain', 'Kill', 'Park', 'Hold', 'Replace']) {
      const { uuid, label } = await running();
      await page.goto(`${fleet.url}/#/instances/${uuid}`);
      await page.getByRole('heading', { name: label }).waitFor();
      const end = () => fleet.api.kill(uuid, { reason: 'too loud' });
      await confirmAfter(page, action, end, /has already ended: killed by .*too loud\. Nothing was done/);
    }

    const instance = await running();
    const { uuid } = instance;
    await page.goto(`${fleet.url}/#/instances/${uuid}`);
    await page.getByRole('heading', { name: instance.label }).waitFor();
    await confirmAfter(page, 'Replace', () => fleet.api.hold(uuid, '1h'), 'is now held. Nothing');
    await confirmAfter(page, 'Release', () => fleet.api.release(uuid), 'is no longer held. Nothing');
    await button(page, 'Hold').waitFor();
    await confirmAfter(page, 'Kill', () => fleet.api.hold(uuid, '1h'), 'is now held. Nothing');
    await fleet.api.release(uuid);
    async function park() {
      await fleet.api.park(uuid);
      await fleet.report(instance, '/drained');
      await fleet.until(instance, 'parked');
    }
    // A drain would destroy it at once, with its disk.
    await confirmAfter(page, 'Drain', park, 'is parked. Nothing');
    await confirmAfter(page, 'Unpark', () => fleet.api.unpark(uuid), 'is resuming. Nothing');
    expect(await lastWrite()).toBeUndefined();
    expect((await fleet.api.instance(uuid)).state).toBe('resuming');
  });

  it('lets no key reach the view behind a dialog that has lost the focus', async () => {
    const { uuid } = await running();
    const page = await visit(fleet, `/instances/${uuid}`);
    await button(page, 'Kill').click();
    await page.locator('[role=dialog] :focus').blur();
    for (const key of ['s', 'Escape']) await page.keyboard.press(key);
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(await page.evaluate('location.hash')).toBe(`#/instances/${uuid}`);
    await page.keyboard.press('Escape');
    await settled(page, 'Instances');
  });

  it('leaves a held machine out of the capacity and the cost per proof, says so, and extends its hold', async () => {
    const [held, other] = [await running(200), await running(100)];
    const { held_until } = await fleet.api.hold(held.uuid, '5h');
    const page = await visit(fleet, '/');
    await expectText(region(page, 'Capacity'), /100 of .*1 machine held, and not counted/s);
    await expectText(region(page, 'Cost per proof'), /\$0\.00500.*Without \$0\.50\/h for 1 held machine/s);
    await expectText(rowOf(page, held), /held.*200, not counted/s);
    await expectText(rowOf(page, other), new RegExp(`CA ${other.offer.machine_id}\\s+100\\s+\\$0.50\\s+\\$0.00500`));

    await button(page, `Actions on ${held.label}`).click();
    await openDialog(page.getByRole('menuitem', { name: 'Extend hold' }));
    await page.getByLabel(/^By/).fill('2');
    await expectText(page.getByRole('dialog'), /unit/);
    await page.getByLabel(/^By/).fill('2h');
    await expectText(page.getByRole('dialog'), /It then lasts until .*\d\d:\d\d/);
    await button(page.getByRole('dialog'), 'Extend hold').click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    const addedMs = Date.parse((await fleet.api.instance(held.uuid)).held_until) - Date.parse(held_until);
    expect(addedMs / hourMs).toBeCloseTo(2, 1);
  });

  it('replaces no more outdated machines than were confirmed', async () => {
    const [, held] = [await running(), await running()];
    await fleet.api.hold(held.uuid, '1h');
    await fleet.api.setConfig({ image: 'example/prover:2' });
    const page = await visit(fleet, '/instances');
    await button(page, 'Replace outdated').click();
    await expectText(page.getByRole('dialog'), 'Replace 1 outdated machine?');
    await fleet.api.release(held.uuid);
    await button(page.getByRole('dialog'), 'Replace').click();
    await page.getByText('1 more machine became outdated').waitFor();
    expect(await fleet.api.rollout()).toBeNull();
  });

  it('counts an outdated machine that is being parked, and says that its disk goes', async () => {
    const parking = await running();
    await fleet.api.setConfig({ image: 'example/prover:3' });
    await fleet.api.park(parking.uuid);
    const page = await visit(fleet, '/instances');
    await button(page, 'Replace outdated').click();
    await expectText(page.getByRole('dialog'), /Replace 1 outdated machine\?.*destroyed with their disks/s);
  });

  it('counts a replacement once it has taken over, and cancels its rollout', async () => {
    const old = await running();
    await fleet.api.replace({ instance: old.uuid });
    const fresh = await eventually(async () => {
      const found = (await fleet.api.instances({ live: true })).find(({ replaces }) => replaces === old.uuid);
      expect(found.market_id).not.toBeNull();
      return found;
    });
    // With a heartbeat, it must first run steadily for a while.
    await fleet.walk(fresh, 'bench_done');
    await fleet.report(fresh, '/heartbeat');
    await fleet.report(fresh, '/running');
    const page = await visit(fleet, '/');
    await expectText(rowOf(page, fresh), '100, not counted');
    await expectText(region(page, 'Capacity'), '100 of');
    await expectText(region(page, 'Cost per proof'), /\$0\.0100.*both machines of a replacement/s);

    await page.keyboard.press('i');
    await button(page, 'Cancel the rollout').click();
    await button(page.getByRole('dialog'), 'End the rollout').click();
    await page.getByText('The rollout is cancelled').waitFor();
    expect((await fleet.api.rollout()).state).toBe('cancelled');
  });

  it("shows a machine's GPUs, and calls it healthy only while that is known", async () => {
    const instance = await running();
    await fleet.report(instance, '/heartbeat', { gpus: { exit: 0, output: '0, 97, 20480, 24576, 71, 342.5, RTX' } });
    const page = await visit(fleet, `/instances/${instance.uuid}`, { expectedErrors: /ERR_FAILED/ });
    const health = region(page, 'Health');
    await expectText(health, 'healthy');
    await expectText(region(page, 'GPUs'), /97%\s+20\.0 of 24\.0 GiB\s+71 °C\s+343 W/);
    expect(await seriousFindings(page)).toEqual([]);

    await page.route('**/api/**', (route) => route.abort());
    // An answer that was already under way would set the page's clock, or the heartbeat's age, right again.
    await page.waitForEvent('requestfailed', (request) => request.url().endsWith('/health'));
    await expectText(page.getByRole('banner'), 'Offline');
    await page.clock.setFixedTime(Date.now() + 10 * 60_000);
    await expectText(health, /unknown.*Heartbeat\s+10 min ago/s);
  });

  it.each([
    ['after its view was closed', { isFetching: false, endsInView: false }],
    ['after its view was closed during a fetch', { isFetching: true, endsInView: false }],
    ['during a fetch, before its view was closed', { isFetching: true, endsInView: true }],
  ])('never shows a machine as at the last visit, when it ended %s', async (_, { isFetching, endsInView }) => {
    const instance = await running();
    await fleet.report(instance, '/heartbeat');
    const page = await visit(fleet, `/instances/${instance.uuid}`);
    await expectText(region(page, 'Health'), 'healthy');
    const machine = new RegExp(`/api/instances/${instance.uuid}(/health)?$`);
    let isSlow = isFetching;
    const unanswered = new Set<string>();
    await page.route(machine, (route) => (isSlow ? unanswered.add(route.request().url()) : route.continue()));
    await page.keyboard.press('r');
    if (isFetching) await eventually(() => expect(unanswered.size).toBe(2));

    async function end(heard: Locator) {
      await fleet.api.kill(instance.uuid);
      await fleet.until(instance, 'destroyed');
      await heard.waitFor();
    }
    if (endsInView) await end(region(page, 'Timeline').getByText('is gone'));
    await page.keyboard.press('i');
    await settled(page, 'Instances');
    if (!endsInView) await end(page.getByText('No machine'));

    await page.evaluate(
      "window.seen = ''; new MutationObserver(() => { seen += document.querySelector('main').textContent }).observe(document.body, { subtree: true, childList: true })",
    );
    isSlow = false;
    await page.goBack();
    await region(page, 'Health').waitFor();
    expect(await page.evaluate('seen')).not.toContain('healthy');
    await expectText(region(page, 'Health'), 'ended');
  });

  it('names a failed benchmark, with a rate or without, and calls the cost of a download an estimate', async () => {
    const [slow, broken] = [await fleet.launch(), await fleet.launch()];
    await fleet.walk(slow, 'bench_done', 3);
    await fleet.walk(broken, 'params_done');
    await fleet.report(broken, '/failed', { step: 'bench', message: 'out of memory' });
    const page = await visit(fleet, '/instances');
    await page.getByLabel('Stage', { exact: true }).selectOption('all');
    await expectText(rowOf(page, slow), '3, failed');
    await expectText(rowOf(page, broken), /\tfailed\t/);

    await page.getByRole('link', { name: broken.label }).click();
    await expectText(region(page, 'Rate'), 'The benchmark failed');
    await expectText(region(page, 'Spent'), 'an estimated $0.58 for its download');
    await page.keyboard.press('m');
    await expectText(region(page, 'Spent'), /an estimated \$[\d.]+ for downloads/);
    await page.keyboard.press('b');
    await expectText(page.getByRole('table'), '3 (failed)');
  });

  it('sorts by cost per proof on a phone', async () => {
    for (const rate of [200, 100, 250]) await running(rate);
    const page = await visit(fleet, '/instances', { viewport: { width: 360, height: 740 } });
    await page.getByLabel('Sort by').selectOption('$/proof');
    await expectText(page.locator('tbody'), /\$0\.00200.*\$0\.00250.*\$0\.00500/s);
    await button(page, 'Reverse the order').click();
    await expectText(page.locator('tbody'), /\$0\.00500.*\$0\.00250.*\$0\.00200/s);
  });

  it('shows work done, a suspect machine, margin and the schedule only once they are in use', async () => {
    // Soon after its own start, drover suspects no machine on that machine's word.
    await sql`update presence set up_since = now() - interval '1 day'`.execute(fleet.ctx.db);
    const instance = await running();
    const page = await visit(fleet, '/');
    const cards = page.locator('.summary h2');
    await expectText(region(page, 'Capacity'), '100 of');
    expect(await cards.allInnerTexts()).toEqual(['Capacity', 'Instances', 'Spend', 'Cost per proof', 'Credit runway']);

    const due = new Date(Date.now() + 6 * hourMs);
    const cron = `${due.getUTCMinutes()} ${due.getUTCHours()} * * *`;
    const schedule = [{ cron, zone: 'UTC', set: { target_proofs_hr: 200 } }];
    await fleet.api.setConfig({ revenue_per_proof: 0.5, schedule });
    onTestFinished(async () => void (await fleet.api.setConfig({ revenue_per_proof: null, schedule: [] })));
    await fleet.report(instance, '/heartbeat', { tasks: { completed: 2, failed: 12 } });
    await expectText(region(page, 'Capacity'), /Next: target 200, in [56] h/);
    await expectText(region(page, 'Work done'), /2 completed in \d+ s.*12 failed/s);
    await expectText(region(page, 'Margin today'), 'On $1.00 of revenue');
    await eventually(async () =>
      expect(await page.locator('.attention').innerText()).toContain(`1 machine is suspect. ${instance.label} 86% of`),
    );
    expect(await seriousFindings(page)).toEqual([]);
  });
});
