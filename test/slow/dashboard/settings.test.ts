import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { savePause } from '../../../adapters/postgres/pauses.js';
import type { InstanceView } from '../../../domain/views/replies.js';
import { raiseAlert } from '../../../operations/alerts/alerts.js';
import { storePanic } from '../../../operations/budget/pauses.js';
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

const mainToken = 'test-operator-token-0123456789';

describeInBrowser("the dashboard's settings, sessions and freshness", () => {
  let fleet: TestFleet;
  let cheap: InstanceView;

  const running = async (offer: number) => fleet.walk(await fleet.launch(offer));
  const field = (page: Page, key: string) => page.getByLabel(key, { exact: true });
  const open = (path: string, token = mainToken) =>
    visit(fleet, path, {
      storageState: {
        cookies: [],
        origins: [{ origin: fleet.url, localStorage: [{ name: 'drover-token', value: token }] }],
      },
      expectedErrors: /status of 40[149]|ERR_FAILED/,
    });

  async function editTarget(page: Page, text: string) {
    await button(page, /^Edit Target/).click();
    await page.getByRole('textbox', { name: 'Target' }).fill(text);
    await page.keyboard.press('Enter');
  }

  beforeAll(async () => {
    const offers = [0.5, 0.7, 0.9, 0.6, 0.4].map((dph, n) => offerRow({ id: n + 1, dph }));
    fleet = await startFleet({
      market: { machines: 'manual', offers },
      settings: { agent_interval: '1h', monitor_interval: '5s', env: { KEPT: '1' } },
      env: { DROVER_TOKEN: mainToken },
    });
    cheap = await running(1);
  });
  afterAll(() => fleet?.close());

  it('tells an old draft what was saved meanwhile, also during the question, and loses none of it', async () => {
    const page = await open('/settings');
    const dialog = page.getByRole('dialog');
    await field(page, 'max_dph').fill('12');
    await field(page, 'env').fill('{"KEPT":"1","MINE":"a"}');
    await fleet.api.setConfig({ max_dph: 3, env: { KEPT: '1', THEIRS: 'b' } });
    await page.reload();
    await button(page, 'Save').click();
    await expectText(region(page, 'Changed elsewhere'), /max_dph 10 → 3.*\+ THEIRS: "b"/s);
    await expectText(region(page, 'Your change'), /max_dph 3 → 12\s+env\s+\+ MINE: "a"$/);
    expect(await seriousFindings(page)).toEqual([]);

    await fleet.api.setConfig({ env: { KEPT: '2', THEIRS: 'b' } });
    await button(dialog, 'Change it').click();
    await expectText(dialog, /Somebody has changed env meanwhile\. Nothing is saved.*\+ KEPT: "2"/s);
    await button(dialog, 'Cancel').click();
    await button(region(page, 'Limits'), 'Drop my edit').click();
    await button(page, 'Save').click();
    await button(dialog, 'Change it').click();
    await page.getByText('Saved env.').waitFor();
    const { max_dph, env } = await fleet.api.config();
    expect({ max_dph, env }).toEqual({ max_dph: 3, env: { KEPT: '2', THEIRS: 'b', MINE: 'a' } });
  });

  it('takes a target as it shows one, and asks about one that could mean two things', async () => {
    const page = await open('/');
    await editTarget(page, '1,200');
    await expectText(region(page, 'Capacity'), /Target\s+1,200 proofs\/h/);
    await editTarget(page, '1.100');
    await expectText(page.getByRole('alert'), 'could mean 1100 or 1.1');

    await fleet.api.setConfig({ target_proofs_hr: 0 });
    await page.getByRole('textbox', { name: 'Target' }).fill('1,100');
    await page.keyboard.press('Enter');
    await expectText(region(page, 'Changed elsewhere'), 'target_proofs_hr 1200 → 0');
  });

  it('undoes only the change that was confirmed, and sheds only machines that it has named', async () => {
    await fleet.api.setConfig({ max_dph: 0.6, scale_down_delay: '1h' });
    await fleet.api.setConfig({ max_dph: 3 });
    const second = await running(2);
    const page = await open('/settings');
    const dialog = page.getByRole('dialog');
    await button(page, 'Undo').click();
    await expectText(dialog, /shed 1 machine.*max_dph 3 → 0\.6.*the fleet costs \$0\.50\/h/s);
    expect(await dialog.innerText()).toContain(second.label);

    const third = await running(3);
    await button(dialog, 'Undo').click();
    await expectText(dialog, new RegExp(`shed 2 machines.*would now shed ${third.label}`, 's'));
    await fleet.api.setConfig({ min_rate: 31 });
    await button(dialog, 'Undo').click();
    await expectText(dialog.getByRole('alert').last(), 'is not the last');
    expect(await fleet.api.config()).toMatchObject({ max_dph: 3, min_rate: 31 });

    await button(dialog, 'Cancel').click();
    await expectText(region(page, 'Last change'), 'min_rate');
    await button(page, 'Undo').click();
    await expectText(dialog, 'min_rate 31 → 30');
    await button(dialog, 'Undo').click();
    await expectText(region(page, 'Last change'), 'undoes change');
    expect((await fleet.api.config()).min_rate).toBe(30);
  });

  it('says that a lower target sheds nothing while the fleet is paused', async () => {
    await fleet.api.pause();
    await fleet.api.setConfig({ target_proofs_hr: 300, autonomy: 'auto' });
    const page = await open('/');
    await editTarget(page, '0');
    await expectText(page.getByRole('dialog'), /fleet costs \$0\.00\/h.*paused, so 3 surplus machines will stay/s);
    await fleet.api.setConfig({ target_proofs_hr: 0, autonomy: 'observe' });
    await fleet.api.resume();
  });

  it('names the machines that a lower target or a shorter timeout ends while they start', async () => {
    const starting = await fleet.walk(await fleet.launch(4), 'registered');
    await fleet.api.setConfig({ target_proofs_hr: 400, autonomy: 'approve' });
    const page = await open('/');
    const dialog = page.getByRole('dialog');
    await editTarget(page, '100');
    await expectText(dialog, /expected to go.*Others may go instead, or as well, depending on what \d new/s);
    await button(dialog, 'Cancel').click();
    await fleet.api.setConfig({ target_proofs_hr: 0, autonomy: 'observe' });

    await page.goto(`${fleet.url}/#/settings`);
    await field(page, 'params_timeout').fill('1s');
    await expect.poll(() => Date.now() - Date.parse(starting.state_since), { timeout: 5000 }).toBeGreaterThan(1000);
    await button(page, 'Save').click();
    await expectText(dialog, `1 machine may time out at once: ${starting.label}`);
    await fleet.api.kill(starting.uuid);
  });

  it('shows each new result above those that stay, clear of Save, and ends a pause that drover began', async () => {
    const { ctx } = fleet;
    await savePause(ctx.db, { kind: 'node_url', reason: 'The URL is dead', since: ctx.clock.now(), until: null });
    const page = await open('/');
    const toasts = page.locator('.toasts');
    await page.route('**/api/resume*', (route) => route.abort(), { times: 3 });
    for (const count of [1, 2, 3]) {
      await button(page, 'Resume').click();
      await toasts
        .getByText('Not confirmed')
        .nth(count - 1)
        .waitFor();
    }
    await button(page, 'Resume').click();
    await expectText(toasts, /^Resumed\./);
    expect((await fleet.api.overview()).pauses).toEqual([]);

    await page.goto(`${fleet.url}/#/settings`);
    await field(page, 'min_rate').fill('33');
    const [save, strip] = [await button(page, 'Save').boundingBox(), await toasts.boundingBox()];
    expect(save.y + save.height).toBeLessThanOrEqual(strip.y);
  });

  it("asks for a pause's unit, says until when, and names every pause that a resume ends", async () => {
    const page = await open('/');
    const dialog = page.getByRole('dialog');
    await openDialog(button(page, 'Pause'));
    await field(page, 'For').fill('2');
    await page.keyboard.press('Enter');
    await expectText(dialog, 'needs a unit: 2s, 2m, 2h or 2d');
    expect((await fleet.api.overview()).pauses).toEqual([]);
    await page.keyboard.type('h');
    await expectText(dialog, /It lasts until .*\d\d:\d\d/);
    await page.keyboard.press('Enter');
    await page.getByText(/^The fleet is paused until .*\d\d:\d\d/).waitFor();
    const [{ since, until }] = (await fleet.api.overview()).pauses;
    expect(Date.parse(until ?? '') - Date.parse(since)).toBe(7_200_000);

    await storePanic(fleet.ctx);
    await button(page, 'Resume').nth(1).waitFor();
    await button(page, 'Resume').first().click();
    await expectText(dialog, /paused by DROVER_TOKEN\s+drover panic was run/);
    await button(dialog, 'Resume').click();
    await button(page, 'Pause').waitFor();
  });

  it('edits the schedule in words, and shows its next changes', async () => {
    const page = await open('/settings');
    await button(page, 'Add an entry').click();
    const entry = page.getByRole('group', { name: 'Entry 1' });
    await entry.getByLabel('Time zone').fill('Berlin');
    await expectText(entry, 'zone must be a time zone');
    await entry.getByLabel('Time zone').fill('Europe/Berlin');
    await entry.getByLabel('Cron').fill('30 4 29 2 *');
    await entry.getByLabel('Target').fill('1,200');
    await expectText(entry, /04:30.*\(Europe\/Berlin\): target_proofs_hr=1200/);
    await button(page, 'Save').click();
    await expectText(region(page, 'Next changes'), /^Next changes\s+target_proofs_hr=1200 · in \d/);
    expect((await fleet.api.config()).schedule).toEqual([
      { cron: '30 4 29 2 *', zone: 'Europe/Berlin', set: { target_proofs_hr: 1200 } },
    ]);
    expect(await seriousFindings(page)).toEqual([]);
  });

  it('lists who did what, as it happens and page by page', async () => {
    for (let n = 1; n <= 15; n++) await fleet.api.setConfig({ max_instances: 20 + n });
    const page = await open('/history');
    const list = region(page, 'Who did what');
    await settled(page, 'History');
    await fleet.api.ban(999, '<b>noisy</b>');
    await expectText(list.getByRole('listitem').first(), /ban .*999\s+By DROVER_TOKEN through the API.*<b>noisy<\/b>/s);
    expect(await seriousFindings(page)).toEqual([]);

    const all = await fleet.api.audit();
    const times = () => list.locator('time').evaluateAll((each) => each.map((time) => time.getAttribute('datetime')));
    expect(await times()).toEqual(all.slice(0, 15).map(({ at }) => at));
    await button(list, 'Older').click();
    await eventually(async () => expect(await times()).toEqual(all.slice(15, 30).map(({ at }) => at)));
    expect(await button(page, 'Undo').count()).toBe(1);
  });

  it('offers a read-only token no control that would be refused', async () => {
    await Promise.all([fleet.api.pause(), fleet.api.offers(), fleet.api.addNote('Avoid slow links')]);
    await raiseAlert(fleet.ctx, { key: 'test', severity: 'warning', message: 'Look here' });
    const page = await open('/', (await fleet.api.createToken('viewer', { read_only: true })).token);
    await expectText(page.getByRole('banner'), 'read-only');
    const acting =
      /^(Pause|Resume|Edit|Dismiss|Undo|Save|Reset|Add|Remove|Drain|Park|Hold|Replace|Ban|Unban|Kill|Deploy|Search|Read|Run now|Dry run|Send)/;
    const headings = ['Instances', 'Agent', 'Alerts', 'Offers', 'Hosts', 'Spend', 'History', 'Settings'];
    const views = [
      ['', 'Overview'],
      [`instances/${cheap.uuid}`, cheap.label],
      ...headings.map((heading) => [heading.toLowerCase(), heading]),
    ];
    for (const [path, heading] of views) {
      await page.goto(`${fleet.url}/#/${path}`);
      await settled(page, heading);
      expect.soft(await page.getByRole('button', { name: acting }).allInnerTexts(), heading).toEqual([]);
      expect.soft(await page.getByRole('textbox').count(), heading).toBe(0);
    }
    await expectText(field(page, 'image'), 'example/prover:1');
    await fleet.api.resume();
  });

  it('offers to park only a fleet that may', async () => {
    const page = await open(`/instances/${cheap.uuid}`);
    await fleet.api.setConfig({ max_parked: 1 });
    await button(page, 'Park').waitFor();
    await fleet.api.setConfig({ max_parked: 0 });
    await button(page, 'Park').waitFor({ state: 'detached' });
    expect(await button(page, 'Drain').count()).toBe(1);
  });

  it('signs every tab out together', async () => {
    const first = await open('/');
    const second = await first.context().newPage();
    await second.goto(fleet.url);
    await button(second, 'Pause').waitFor();
    await button(first, 'Sign out').click();
    for (const page of [first, second]) await page.getByRole('heading', { name: 'Sign in to drover' }).waitFor();
  });

  it('asks nothing while its tab is hidden, and catches up when it is shown', async () => {
    const page = await open('/settings');
    const setHidden = (hidden: boolean) =>
      page.evaluate(`
        Object.defineProperty(document, 'hidden', { value: ${hidden}, configurable: true });
        Object.defineProperty(document, 'visibilityState', { value: '${hidden ? 'hidden' : 'visible'}', configurable: true });
        document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))`);
    await settled(page, 'Settings');
    await setHidden(true);
    await fleet.api.setConfig({ min_rate: 41 });
    await expectText(page.getByRole('banner'), 'Catching up');
    const asked: string[] = [];
    page.on('request', (request) => asked.push(request.url()));
    await fleet.api.setConfig({ min_rate: 42 });
    await page.waitForTimeout(1000);
    expect(asked).toEqual([]);

    await setHidden(false);
    await expectText(page.getByRole('banner'), 'Live');
    expect(await field(page, 'min_rate').inputValue()).toBe('42');
  });

  it('counts from the last answer when drover hangs, and shows nothing as well', async () => {
    await fleet.report(cheap, '/heartbeat');
    const page = await open(`/instances/${cheap.uuid}`);
    const tag = page.locator('main .tag', { hasText: 'running' }).first();
    const colour = () => tag.evaluate((element) => getComputedStyle(element).color);
    await expectText(region(page, 'Health'), 'healthy');
    const well = await colour();

    await page.route('**/api/**', () => {});
    await expectText(page.getByRole('banner'), 'Offline');
    const secondsIn = async (text: Promise<string>) => Number(/(\d+) s ago/.exec(await text)?.[1]);
    expect(await secondsIn(page.locator('.lost').innerText())).toBeGreaterThanOrEqual(7);
    expect(await secondsIn(region(page, 'Health').innerText())).toBeGreaterThanOrEqual(7);
    expect(await region(page, 'Health').innerText()).not.toContain('healthy');
    expect(await colour()).not.toBe(well);
  });
});
