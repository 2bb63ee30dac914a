import { expect, it } from 'vitest';
import { button, describeInBrowser, expectText, region, settled, visit } from '../../support/browser.js';
import { outputOf, runCommand, wholeProgram } from '../../support/command-line.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

/** Keys such as `target_proofs_hr` keep their names. */
const strays = (text: string) => text.match(/.{0,40}\b(proofs?|provers?|proves)\b.{0,40}/gi) ?? [];

const helpOf = (command): string => command.helpInformation() + command.commands.map(helpOf).join('');

describeInBrowser('a fleet that earns by the image', () => {
  it('never speaks of proofs, and shows its margin', async () => {
    const fleet = await fleetForTest({
      market: {
        wave: { meanPerHour: 20_000, swingPerHour: 0, periodMs: 60_000 },
        fate: () => ({ benchRate: 40_650, rate: 40_650 }),
      },
      env: (market) => ({ DEMAND_URL: `${market.url}/demand` }),
      settings: {
        ...{ unit: 'Images', revenue_per_proof: 0.0000456, image: 'example/worker:1', workload: 'generic' },
        ...{ demand_interval: '200ms', max_parked: 1, expected_rate: 40_000, outside_proofs_hr: 1500 },
      },
    });
    const { label } = await fleet.until(await fleet.launch(), 'running');
    await eventually(async () => expect((await fleet.api.overview()).earnings.today.proofs).toBeGreaterThan(0));

    const commands = ['status', 'instances', `instances ${label}`, `health ${label}`, 'offers', 'hosts', 'demand'];
    const printed = [helpOf(wholeProgram())];
    for (const line of [...commands, 'spend', 'alerts', 'audit', 'config set max_dph=0 --dry-run'])
      printed.push(await outputOf(fleet.url, ...line.split(' ')));
    expect(printed[1]).toMatch(/40650 images\/h running.*\$0\.0000123 an image.*Today .*revenue.*margin.*break-even/s);

    const page = await visit(fleet, '/');
    await expectText(region(page, 'Cost per image'), '$0.0000123');
    await expectText(region(page, 'Demand'), /waiting.*in progress.*Your own workers can do 1,500 images\/h/s);
    await expectText(region(page, 'Margin today'), 'You earn $0.0000456 an image');
    // The machine's log and status are its own words.
    await page.addStyleTag({ content: '[aria-label=Logs], [aria-label=cuzk] { display: none }' });
    const views = ['Instances', 'Alerts', 'Offers', 'Hosts', 'Spend', 'Settings'].map((view) => [
      view.toLowerCase(),
      view,
    ]);
    for (const [path, heading] of [['', 'Overview'], ...views, [`instances/${label}`, label]]) {
      await page.goto(`${fleet.url}/#/${path}`);
      await settled(page, heading);
      printed.push(await page.getByRole('main').innerText());
    }
    await page.getByText('provers').waitFor({ state: 'attached' });
    printed.push(await page.getByRole('main').innerText());
    for (const action of ['Drain', 'Kill', 'Park']) {
      await button(page, action).click();
      await expectText(page.getByRole('dialog'), 'images');
      await page.keyboard.press('Escape');
    }

    await fleet.api.setConfig({ max_usd_per_proof: 0.000001 });
    const refusal = await runCommand(fleet.url, 'launch', '2');
    printed.push(refusal.stdout, refusal.stderr, await outputOf(fleet.url, 'drain', label));
    expect(strays(printed.join('\n'))).toEqual([]);
  });
});
