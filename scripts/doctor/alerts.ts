import { createDeadman } from '../../adapters/alerts/deadman.js';
import { createWebhook } from '../../adapters/alerts/webhook.js';
import type { Environment } from '../../workers/environment.js';
import { type Finding, failure, ok, warning } from './finding.js';

const test = { key: 'doctor', text: 'A test from drover doctor.' };

export async function checkWebhook({ alertWebhookUrl, alertPagerUrl, fleet }: Environment): Promise<Finding> {
  if (alertWebhookUrl === null) {
    const which = alertPagerUrl === null ? 'Alerts' : 'Alerts that are not critical';
    return warning(`${which} reach only the dashboard and the log. Set ALERT_WEBHOOK_URL.`);
  }
  return createWebhook(alertWebhookUrl)
    .send({ ...test, fleet, severity: 'info', ending: null })
    .then(
      () => ok('It accepted a test message.'),
      (error) => failure(error, 'Copy the URL from your chat again.'),
    );
}

export async function checkPager(url: string, fleet: string): Promise<Finding> {
  const pager = createWebhook(url, 'pager');
  try {
    for (const ending of [null, 'resolved'] as const)
      await pager.send({ ...test, fleet, severity: 'critical', ending });
    return ok('It accepted a test alert, and its end.');
  } catch (error) {
    return failure(error, 'Copy the URL from your pager again.');
  }
}

export function checkDeadman(url: string): Promise<Finding> {
  return createDeadman(url)
    .connect()
    .then(
      () => ok('Its server can be reached. Only a running drover calls it.'),
      (error) => failure(error, 'Copy the URL from its service again.'),
    );
}
