import { describe, expect, it } from 'vitest';
import {
  dismissAlert,
  endAlert,
  expireAlerts,
  keepAlerts,
  listAlerts,
  raiseAlert,
  resolveAlert,
} from '../../../operations/alerts/alerts.js';
import { deliverAlerts } from '../../../operations/alerts/delivery.js';
import { operationsForTest } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';

async function withWebhook() {
  const webhook = await scriptedServer({ body: 'ok' });
  const ops = await operationsForTest({ env: { ALERT_WEBHOOK_URL: webhook.origin } });
  async function ends() {
    await deliverAlerts(ops.ctx, 'webhook');
    return webhook.requests.map(({ body }) => body.alert).filter(({ ending }) => ending !== null);
  }
  return { ops, ctx: ops.ctx, ends };
}

describe('the end of an alert', () => {
  it('is called resolved only when the trouble is over', async () => {
    const { ops, ctx, ends } = await withWebhook();
    for (const key of ['a', 'b', 'c']) await raiseAlert(ctx, { key, severity: 'critical', message: 'Silence.' });
    await raiseAlert(ctx, { key: 'd', severity: 'warning', message: 'Silence.', expiresInMs: 1000 });
    await resolveAlert(ctx, 'a');
    await endAlert(ctx, 'b', 'destroyed 3 machines; capacity is 0');
    const id = (await ops.alerts())[0].id;
    expect([await dismissAlert(ctx, id), await dismissAlert(ctx, id)]).toEqual([true, false]);
    await ops.advance(2);
    await expireAlerts(ctx);

    const worse = 'destroyed 3 machines; capacity is 0. The alert was: Silence.';
    expect(await ends()).toMatchObject([
      { key: 'a', resolved: true, ending: 'resolved' },
      { key: 'b', resolved: false, ending: 'ended', text: worse },
      { key: 'c', resolved: false, ending: 'dismissed' },
      { key: 'd', resolved: false, ending: 'expired' },
    ]);
    expect(await listAlerts(ctx, { limit: 10 })).toMatchObject([
      { ending: 'resolved', outcome: null },
      { ending: 'ended', outcome: 'destroyed 3 machines; capacity is 0' },
      { ending: 'dismissed' },
      { ending: 'expired' },
    ]);
    expect(ops.log.filter((line) => /Resolved|Alert (ended|dismissed|expired)/.test(line))).toEqual([
      expect.stringContaining('Resolved: Silence.'),
      expect.stringContaining(`Alert ended: ${worse}`),
      expect.stringContaining('Alert dismissed: Silence.'),
      expect.stringContaining('Alert expired: Silence.'),
    ]);
  });

  it('is judged for each key that is no longer kept', async () => {
    const { ctx, ends } = await withWebhook();
    const alerts = ['m:1', 'm:2', 'm:3'].map((key) => ({ key, severity: 'warning', message: 'Hot.' }) as const);
    await keepAlerts(ctx, 'm:', alerts);
    await keepAlerts(ctx, 'm:', alerts.slice(2), async (key) => (key === 'm:1' ? 'It burnt' : null));
    expect(await ends()).toMatchObject([
      { key: 'm:1', resolved: false, text: 'It burnt. The alert was: Hot.' },
      { key: 'm:2', resolved: true },
    ]);
  });
});
