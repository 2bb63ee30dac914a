import { describe, expect, it } from 'vitest';
import { type AlertMessage, createWebhook } from '../../../adapters/alerts/webhook.js';
import { type Scripted, scriptedServer } from '../../support/scripted-server.js';

const alert: AlertMessage = { severity: 'critical', text: 'No credit.', fleet: 'eu', key: 'credit', ending: null };

async function posted(changes: Partial<AlertMessage>): Promise<Record<string, unknown>> {
  const { origin, requests } = await scriptedServer({ status: 204, body: '' });
  await createWebhook(origin).send({ ...alert, ...changes });
  return requests[0]?.body ?? {};
}

describe('the alert webhook', () => {
  it("posts Slack's text, Discord's content and the plain alert", async () => {
    const block = '```\n[drover eu] critical: No credit.\n```';
    expect(await posted({})).toMatchObject({ text: block, content: block, alert });
  });

  it.each(['resolved', 'ended', 'dismissed', 'expired'] as const)('says that an alert is %s', async (ending) => {
    expect(await posted({ ending })).toMatchObject({
      content: expect.stringContaining(`${ending}: No credit.`),
      alert: { ending, resolved: ending === 'resolved' },
    });
  });

  it("lets a host's words neither ping nor link", async () => {
    const body = await posted({ text: '```\n<!channel> @everyone & <https://a.example|b>' });
    const start = "```\n[drover eu] critical: ''' ";
    expect(body.text).toBe(`${start}&lt;!channel&gt; @everyone &amp; &lt;https://a.example|b&gt;\n\`\`\``);
    expect(body.content).toBe(`${start}<!channel> @everyone & <https://a.example|b>\n\`\`\``);
    expect(body).toMatchObject({ allowed_mentions: { parse: [] }, parse: 'none' });
  });

  it("fits a long alert into Discord's 2000 characters, and keeps its remedy", async () => {
    const { content } = await posted({ fleet: 'f'.repeat(100), text: `${'🔥'.repeat(3000)} Run: drover resume` });
    expect(String(content).length).toBeLessThanOrEqual(2000);
    expect(content).toMatch(/^\P{Cs}*Run: drover resume\n```$/u);
  });

  it("sends the URL's path, query and login", async () => {
    const { origin, requests } = await scriptedServer({ body: 'ok' });
    await createWebhook(`${origin.replace('//', '//me:p%40ss@')}/hook?wait=true`).send(alert);
    expect(requests[0]?.url.href).toMatch(/\/hook\?wait=true$/);
    expect(requests[0]?.headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });

  it.each([
    ['/api/webhooks/1/token', '?wait=true'],
    ['/api/v10/webhooks/1/token?thread_id=5', '?thread_id=5&wait=true'],
    ['/api/webhooks/1/token?wait=false', '?wait=true'],
    ['/services/T0/B0/token', ''],
  ])('asks only Discord to wait for the message: %s', async (path, search) => {
    const { origin, requests } = await scriptedServer({ body: 'ok' });
    await createWebhook(origin + path).send(alert);
    expect(requests[0]?.url.search).toBe(search);
  });

  it.each<[string, Scripted]>([
    ['it answered HTTP 404', { status: 404, body: 'Cannot POST /s3cret' }],
    ['it answered HTTP 307', { status: 307, headers: { location: '/elsewhere' }, body: '' }],
    ['UND_ERR_SOCKET', (response) => response.destroy()],
  ])('tries once and reports "%s" without the URL', async (cause, reply) => {
    const { origin, requests } = await scriptedServer(reply);
    const message = `Cannot send the alert to ALERT_WEBHOOK_URL: ${cause}.`;
    await expect(createWebhook(`${origin}/s3cret`).send(alert)).rejects.toMatchObject({ message });
    expect(requests).toHaveLength(1);
  });

  it('gives up on a receiver that hangs', async () => {
    const { origin } = await scriptedServer(() => {});
    await expect(createWebhook(origin, 'webhook', 100).send(alert)).rejects.toThrow(/no answer in 100ms/);
  });

  it('refuses an address that is no URL, without quoting it', () => {
    expect(() => createWebhook('hooks.example/s3cret')).toThrow(/^ALERT_WEBHOOK_URL must be a URL that starts with/);
  });
});
