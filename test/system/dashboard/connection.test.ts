import { afterAll, beforeAll, expect, it } from 'vitest';
import { button, describeInBrowser, expectText, region, seriousFindings, visit } from '../../support/browser.js';
import { startFleet, type TestFleet } from '../../support/fleet.js';

const token = 'a-test-token-of-ample-length-0123456789';

describeInBrowser('the dashboard of a new drover with a token', () => {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await startFleet({ env: { DROVER_TOKEN: token }, settings: { max_dph: null, image: null } });
  });
  afterAll(() => fleet?.close());

  it('asks for the token, remembers it, and says what is missing before it can rent', async () => {
    const page = await visit(fleet, '/', { expectedErrors: /status of 401/ });
    await page.getByLabel('Token').fill('wrong');
    await button(page, 'Sign in').click();
    await expectText(page.getByRole('alert'), 'That is not the token');
    expect(await seriousFindings(page)).toEqual([]);

    await page.getByLabel('Token').fill(` ${token} `);
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('main'), /can rent nothing.*max_dph is 0.*No image is set/s);
    await page.reload();
    await button(page, 'Sign out').click();
    await button(page, 'Sign in').waitFor();
  });

  it('keeps what it showed while drover is away, says so, and catches up by itself', async () => {
    const origins = [{ origin: fleet.url, localStorage: [{ name: 'drover-token', value: token }] }];
    const page = await visit(fleet, '/', {
      storageState: { cookies: [], origins },
      expectedErrors: /net::ERR_|status of 503/,
    });
    await expectText(region(page, 'Spend'), 'of $0.00/h');

    await fleet.stop();
    await expectText(page.getByRole('alert').first(), 'Connection lost');
    await expectText(region(page, 'Spend'), 'of $0.00/h');

    await fleet.start({ roles: ['api'], settings: { max_dph: 3 } });
    await expectText(region(page, 'Spend'), 'of $3.00/h');
    expect(await page.getByText('Connection lost').count()).toBe(0);
  });
});
