import { afterAll, beforeAll, expect, it } from 'vitest';
import { answerTo, atRest, calls, held, launchCall, says } from '../../support/agent.js';
import {
  button,
  describeInBrowser,
  expectText,
  openDialog,
  region,
  seriousFindings,
  visit,
} from '../../support/browser.js';
import { startFleet, type TestFleet } from '../../support/fleet.js';

describeInBrowser("the agent's view", () => {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await startFleet({ llm: says('Noted.'), settings: { autonomy: 'auto', agent_debounce: 0.1 } });
  });
  afterAll(() => fleet.close());

  it("shows the tools' parameters, and a refusal before the model's claim", async () => {
    const boasting = (request) => {
      const isFirst = request.messages.at(-1).content.startsWith('Time:');
      return isFirst ? { calls: [launchCall(999)] } : { text: 'I launched offer 999.' };
    };
    const { run } = await answerTo(fleet, 'Launch 999.', boasting);
    const page = await visit(fleet, '/agent');
    await expectText(region(page, 'Agent status'), /Refused: Cannot launch offer 999.*I launched/s);
    await expectText(
      page.getByRole('article', { name: `Run ${run}` }),
      /refused\s+Cannot launch offer 999.*I launched/s,
    );
    await page.getByText('that the agent can call').click();
    await expectText(
      page.locator('.tools'),
      /get_spend.*by day \| instance \| host \| gpu, optional.*ban_host.*host string\n/s,
    );
    expect(await seriousFindings(page)).toEqual([]);
  });

  it('keeps a reply below its question while the run lasts', async () => {
    await atRest(fleet);
    const closing = held(says('Done.'));
    fleet.llm.use((request) =>
      request.messages.at(-1).role === 'user'
        ? { text: 'Let me look.', calls: [{ name: 'get_fleet', arguments: {} }] }
        : closing.script(request),
    );
    const page = await visit(fleet, '/agent');
    await page.getByLabel('Message to the agent').fill('How are we?');
    await button(page, 'Send').click();
    await closing.asked;
    await expectText(region(page, 'Conversation'), /in progress.*How are we\?.*Let me look\./s);
    expect((await region(page, 'Conversation').innerText()).match(/How are we/g)).toHaveLength(1);
    closing.release();
  });

  it('decides approvals together, with a result for each, and keeps the past ones in view', async () => {
    await fleet.api.setConfig({ autonomy: 'approve', max_dph: 10 });
    await answerTo(fleet, 'Launch nine.', calls(...[1, 2, 3, 4, 5, 6, 7, 8, 9].map(launchCall)));
    fleet.llm.use(says('Noted.'));
    const page = await visit(fleet, '/agent', { expectedErrors: /409/ });
    await button(page, 'Approve').first().click();
    await expectText(
      page.getByRole('status').filter({ hasText: 'Approved' }),
      /Launch offer 1 .*Its launch has begun/s,
    );
    await expectText(region(page, 'Past approvals'), /Launch offer 1 /);

    await fleet.api.setConfig({ max_instances: 3 });
    await button(page, 'Approve all 8').click();
    const dialog = page.getByRole('dialog');
    await button(dialog, 'Approve').click();
    await expectText(dialog, /offer 3 .*Its launch has begun.*offer 4 .*max_instances.*offer 9 .*max_instances/s);
    expect((await fleet.api.instances()).map(({ offer }) => offer.offer_id)).toEqual([1, 2, 3]);
  });

  it('names the machines that proposed settings would stop, and passes on a rejection', async () => {
    const machines = await Promise.all((await fleet.api.instances()).map((each) => fleet.until(each, 'running')));
    await fleet.api.setConfig({ target_proofs_hr: 300 });
    await fleet.api.request('POST', '/api/tools/propose_settings', {
      body: { settings: { target_proofs_hr: 0 }, reason: 'no work' },
    });
    const page = await visit(fleet, '/agent');
    await expectText(page.getByRole('main'), `That would stop ${machines.map(({ label }) => label).join(', ')}.`);
    await openDialog(button(page, 'Reject'));
    await page.getByLabel('Reason').fill('work is coming');
    await button(page.getByRole('dialog'), 'Reject').click();
    await expectText(region(page, 'Past approvals'), /target_proofs_hr.*work is coming\s+rejected/s);
  });
});
