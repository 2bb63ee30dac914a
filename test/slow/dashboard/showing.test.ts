import type { Locator } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import type { InstanceView } from '../../../domain/views/replies.js';
import { raiseAlert } from '../../../operations/alerts/alerts.js';
import { offerRow } from '../../../sim/vast/index.js';
import {
  button,
  describeInBrowser,
  expectText,
  region,
  seriousFindings,
  settled,
  visit,
} from '../../support/browser.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

const markup = '<b id=x>bold</b>';

describeInBrowser('what the dashboard shows', () => {
  let fleet: TestFleet;
  let instance: InstanceView;

  async function pushLog(text: string, source = 'cuzk') {
    const authorization = `Bearer ${fleet.rentalOf(instance).env.DROVER_NODE_TOKEN}`;
    const headers = { authorization, 'x-instance-uuid': instance.uuid, 'x-log-source': source };
    expect((await fetch(`${fleet.nodeUrl}/api/log-push`, { method: 'POST', headers, body: text })).status).toBe(204);
  }

  beforeAll(async () => {
    fleet = await startFleet({
      market: {
        machines: 'manual',
        offers: [0.7, 0.4, 0.5, 0.6].map((dph, n) =>
          offerRow({ id: n + 1, dph, gpuName: `RTX ${markup}`, fields: { geolocation: markup, cpu_name: markup } }),
        ),
      },
      llm: () => ({ text: `All is well ${markup}` }),
      settings: { agent_interval: '1h' },
    });
    instance = await fleet.walk(await fleet.launch(1));
    await fleet.walk(await fleet.launch(2), 'registered');
    await pushLog(`proving ${markup}`);
    const pipelines = [{ job_id: markup, partitions: [{ index: 0, state: 'gpu' }] }];
    await fleet.report(instance, '/heartbeat', { status: { pipelines, memory: 'plenty', gpu_workers: [7] } });
    await raiseAlert(fleet.ctx, { key: 'test', severity: 'critical', message: `Look ${markup}` });
    await fleet.api.say('Hello', '1m');
  });
  afterAll(() => fleet?.close());

  it.each([
    ['a wide light', { viewport: { width: 1280, height: 800 }, colorScheme: 'light' }],
    ['a narrow dark', { viewport: { width: 360, height: 740 }, colorScheme: 'dark' }],
  ] as const)(
    'fits every view on %s screen, with no serious axe finding',
    async (_, screen) => {
      const page = await visit(fleet, '/', screen);
      const headings = ['Instances', 'Agent', 'Offers', 'Hosts', 'Spend', 'Alerts', 'Log', 'Settings'];
      const views = [
        ['', 'Overview'],
        [`instances/${instance.uuid}`, instance.label],
        ...headings.map((heading) => [heading.toLowerCase(), heading] as const),
      ] as const;
      for (const [path, heading] of views) {
        await page.goto(`${fleet.url}/#/${path}`);
        await settled(page, heading);
        if (path === 'agent') await page.getByText('Tools', { exact: true }).click();
        expect.soft(await seriousFindings(page), heading).toEqual([]);
        expect.soft(await page.evaluate('document.documentElement.scrollWidth'), heading).toBe(screen.viewport.width);
        const overflows = (boxes: { scrollWidth: number; clientWidth: number }[]) =>
          boxes.some((box) => box.scrollWidth > box.clientWidth);
        expect.soft(await page.locator('.table-scroll').evaluateAll(overflows), `${heading}'s table`).toBe(false);
        expect.soft(await page.locator('main [role=alert], #x').allInnerTexts(), heading).toEqual([]);
      }
    },
    300_000,
  );

  it("shows markup in logs, host fields, cuzk's status, alerts and LLM replies as text", async () => {
    const page = await visit(fleet, `/instances/${instance.uuid}`);
    for (const name of ['Logs', 'Hardware', 'cuzk']) await expectText(region(page, name), markup);
    await page.keyboard.press('a');
    await expectText(region(page, 'Runs'), `All is well ${markup}`);
    await page.keyboard.press('e');
    await expectText(region(page, 'Open'), `Look ${markup}`);
  });

  it('keeps the 18 tools in a closed panel right above the conversation, coloured by category', async () => {
    const page = await visit(fleet, '/agent');
    const panel = page.locator('details:has(+ [aria-label=Conversation])');
    await expectText(panel, /^Tools\s+18/);
    expect(await panel.getAttribute('open')).toBeNull();
    await panel.locator('summary').press('Enter');

    const colours = {
      launch_instance: 'yellow',
      unpark_instance: 'yellow',
      replace_instance: 'yellow',
      ban_host: 'red',
      stop_instance: 'red',
      park_instance: 'red',
      check_health: 'blue',
      send_alert: 'orange',
      propose_settings: 'orange',
      decline: 'orange',
      add_note: 'purple',
      remove_note: 'purple',
    } as Record<string, string>;
    const tools = await fleet.api.agentTools();
    expect(await panel.getByRole('listitem').count()).toBe(18);
    for (const { name, category, description, parameters } of tools) {
      const card = panel.getByRole('listitem').filter({ has: page.getByText(name, { exact: true }) });
      expect((await card.innerText()).split(/\n+/)).toEqual([
        name,
        category,
        description,
        ...Object.keys(parameters.properties).map((key) => expect.stringMatching(`^${key} `)),
      ]);
      expect(await card.getAttribute('data-tone')).toBe(colours[name] ?? 'green');
    }
  });

  it('sorts and filters instances, and shows the time left in a stage', async () => {
    const page = await visit(fleet, '/instances');
    const body = page.locator('tbody');
    await button(page, '$/h').click();
    await expectText(body, /\$0\.40.*\$0\.70/s);
    await button(page, '$/h').click();
    await expectText(body, /\$0\.70.*\$0\.40/s);
    await page.getByLabel('Stage', { exact: true }).selectOption('fetching');
    await expectText(body, /fetching\s+1 h \d+ min left/);
    expect(await body.getByRole('row').count()).toBe(1);
  });

  it('lists its keys, and lets them reach a chart, a view and its search without being typed there', async () => {
    const page = await visit(fleet, '/');
    const chart = page.getByRole('slider', { name: 'Dollars an hour over time' });
    await chart.press('Home');
    await expectText(page.locator('.chart-tip'), '(set by drover)');
    await page.keyboard.press('?');
    await expectText(page.getByRole('dialog'), /B\s+Hosts/);
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });

    await page.keyboard.press('s');
    await settled(page, 'Settings');
    await page.keyboard.type('/image');
    await page.keyboard.press('Escape');
    expect(await page.getByRole('searchbox').inputValue()).toBe('image');
    await page.keyboard.press('i');
    await settled(page, 'Instances');
  });

  it('follows a log by source, and leaves it still while it is scrolled or selected', async () => {
    const numbered = (from: number) => Array.from({ length: 400 }, (_, n) => `line ${from + n}`).join('\n');
    const scrollTop = (box: Locator) => box.evaluate((element) => element.scrollTop);
    const page = await visit(fleet, `/instances/${instance.uuid}`);
    await page.getByLabel('Log source').selectOption('setup');
    const log = region(page, 'Log lines');
    async function pushUnseen(from: number) {
      await button(page, 'Jump to the latest').waitFor();
      const answered = page.waitForResponse(
        async (reply) => reply.url().includes('logs') && (await reply.text()).includes(`line ${from + 399}`),
      );
      await Promise.all([answered, pushLog(numbered(from), 'setup')]);
      await page.waitForRequest(/instance-logs/);
    }

    await pushLog(numbered(0), 'setup');
    await expectText(log, 'line 399');
    expect(await log.innerText()).not.toContain('proving');
    expect(await scrollTop(log)).toBeGreaterThan(1000);

    await log.evaluate((element) => element.scrollTo(0, 100));
    await pushUnseen(400);
    expect([await scrollTop(log), await log.getByText('line 5', { exact: true }).count()]).toEqual([100, 1]);
    await button(page, 'Jump to the latest').click();

    await log.getByText('line 799').selectText();
    await pushUnseen(800);
    expect(await log.innerText()).toMatch(/line 799$/);
    expect(await page.evaluate('getSelection().toString()')).toContain('line 799');
  });

  it("uses none of Vast's search quota until the operator searches", async () => {
    await eventually(async () =>
      expect(await fleet.api.agent()).toMatchObject({ current_run: null, pending_notifications: 0 }),
    );
    const searches = fleet.market.requests('search');
    const page = await visit(fleet, '/offers');
    await button(page, 'Deploy offer 3').waitFor();
    await Promise.all([page.waitForResponse(/api\/offers/), page.keyboard.press('r')]);
    await fleet.monitorPasses(1);
    expect(fleet.market.requests('search')).toBe(searches);

    await page.getByLabel('Offer filter').fill('dph<0.55');
    await button(page, 'Search').click();
    await button(page, 'Deploy offer 4').waitFor({ state: 'detached' });
    expect(fleet.market.requests('search')).toBe(searches + 1);
  });

  it('says so while Vast does not answer', async () => {
    const page = await visit(fleet, '/');
    const fault = fleet.market.inject('list-502', { times: Number.POSITIVE_INFINITY });
    await expectText(page.getByRole('main'), 'Vast data is stale');
    fault.clear();
    await expectText(page.getByRole('banner'), 'Live');
  });
});
