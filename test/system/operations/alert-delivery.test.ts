import { describe, expect, it } from 'vitest';
import { pageEveryMs, receivers } from '../../../domain/alerts/receivers.js';
import { raiseAlert, resolveAlert } from '../../../operations/alerts/alerts.js';
import { tendDeadman } from '../../../operations/alerts/deadman.js';
import { deliverAlerts } from '../../../operations/alerts/delivery.js';
import { DirectAlert } from '../../../operations/alerts/direct-alert.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { Chore } from '../../../operations/monitor/chores.js';
import { recordPass } from '../../../operations/monitor/pass-records.js';
import { stalledFact } from '../../../operations/monitor/stalls.js';
import { operationsForTest } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { alertTexts, matching, untilCleared } from './steps.js';

async function receiver() {
  const state = { isUp: true, accepted: [] as number[] };
  const { origin, requests } = await scriptedServer((response) => {
    if (state.isUp) state.accepted.push(requests.length - 1);
    response.writeHead(state.isUp ? 200 : 500).end();
  });
  const told = () =>
    state.accepted.map((at) => requests[at].body.alert).map(({ key, ending }) => `${ending ?? 'open'} ${key}`);
  return Object.assign(state, { origin, requests, told });
}

async function setUp() {
  const [webhook, pager, deadman] = [await receiver(), await receiver(), await receiver()];
  const env = { ALERT_WEBHOOK_URL: webhook.origin, ALERT_PAGER_URL: pager.origin, DEADMAN_URL: deadman.origin };
  const ops = await operationsForTest({ env });
  const { ctx } = ops;
  async function deliver(seconds = 0) {
    await ops.advance(seconds);
    for (const to of receivers) await deliverAlerts(ctx, to);
  }
  const raise = (key, severity) => raiseAlert(ctx, { key, severity, message: 'Trouble.' });
  /** One interval, after which two processes look at it. Answers with the calls that the deadman got. */
  async function interval(passes = ['watchMarket', 'watchWork', 'tendFleet'], failures = []) {
    const before = deadman.requests.length;
    await ops.advance(20);
    for (const name of passes) await recordPass(ctx, name, name === 'watchWork' ? failures : [], 20_000);
    await Promise.all([tendDeadman(ctx), tendDeadman({ ...ctx })]);
    return deadman.requests.length - before;
  }
  return { ops, ctx, webhook, pager, deadman, deliver, raise, interval };
}

describe('the pager', () => {
  it('gets only critical alerts, again while they are open, and their end at once', async () => {
    const { ctx, webhook, pager, deliver, raise } = await setUp();
    await raise('fire', 'critical');
    await raise('dust', 'warning');
    for (const seconds of [0, 60, pageEveryMs / 1000]) await deliver(seconds);
    for (const key of ['fire', 'dust']) await resolveAlert(ctx, key);
    await deliver();
    expect(pager.told()).toEqual(['open fire', 'open fire', 'resolved fire']);
    await deliver(3600);
    expect(pager.told()).toHaveLength(3);
    expect(webhook.told()).toEqual(['open fire', 'open dust', 'resolved fire', 'resolved dust']);
  });

  it('gets an alert that turns critical, as the webhook does once more', async () => {
    const { webhook, pager, deliver, raise } = await setUp();
    for (const severity of ['warning', 'critical', 'critical']) await raise('smoke', severity).then(() => deliver(1));
    expect([webhook.told(), pager.told()]).toEqual([['open smoke', 'open smoke'], ['open smoke']]);
  });

  it('is told when the webhook keeps failing, and hears nothing twice for it', async () => {
    const { ops, webhook, pager, deliver, raise } = await setUp();
    webhook.isUp = false;
    await raise('fire', 'critical');
    for (let count = 0; count < 8; count += 1) await deliver(40);
    expect(pager.told()).toEqual(['open fire', 'open undelivered:webhook']);
    webhook.isUp = true;
    for (let count = 0; count < 3; count += 1) await deliver(30);
    expect(webhook.told()).toContain('open fire');
    expect(pager.told().at(-1)).toBe('resolved undelivered:webhook');
    expect(await alertTexts(ops)).toEqual(['Trouble.']);
  });

  it('gets an alert that cannot be stored, whatever the webhook does', async () => {
    const { ops, ctx, webhook, pager } = await setUp();
    const alert = new DirectAlert(ctx, 'down');
    webhook.isUp = false;
    await expect(alert.raise('Down.')).rejects.toThrow(/ALERT_WEBHOOK_URL/);
    webhook.isUp = true;
    await alert.raise('Down.');
    expect(pager.told()).toEqual(['open down']);
    await ops.advance(pageEveryMs / 1000);
    await alert.raise('Down.');
    await alert.resolve();
    expect(webhook.told()).toEqual(['open down', 'resolved down']);
    expect(pager.told()).toEqual(['open down', 'open down', 'resolved down']);
  });
});

it('leaves an alert to a process that has the URL', async () => {
  const { ctx, webhook, deliver, raise } = await setUp();
  await raise('dust', 'warning');
  await deliverAlerts({ ...ctx, webhook: null }, 'webhook');
  await deliver();
  expect(webhook.told()).toEqual(['open dust']);
});

describe('the deadman', () => {
  it('gets one GET for each interval in which the monitor kept up', async () => {
    const { deadman, interval } = await setUp();
    expect([await interval(), await interval(), await interval([])]).toEqual([1, 1, 0]);
    expect(deadman.requests[0].method).toBe('GET');
    expect(await interval(undefined, [{ step: 'killUnhealthy', message: 'A bug.', isMarketFault: false }])).toBe(0);
    expect(await interval()).toBe(1);
    for (let count = 0; count < 4; count += 1) await interval(['tendFleet']);
    expect([await interval(['tendFleet']), await interval()]).toEqual([0, 1]);
  });

  it('gets none while the agent is stalled, the listing fails or alerts do not arrive', async () => {
    const { ops, ctx, webhook, deliver, raise, interval } = await setUp();
    await stalledFact.write(ctx.db, [{ workflowId: 'fleet-agent', kind: 'agent' }]);
    expect(await interval()).toBe(0);
    await stalledFact.write(ctx.db, []);

    const fault = ops.market.inject('list-error-410', untilCleared);
    await watchMachines(ctx);
    expect(await interval()).toBe(0);
    fault.clear();
    await watchMachines(ctx);
    expect(await interval()).toBe(1);

    webhook.isUp = false;
    await raise('dust', 'warning');
    for (const seconds of [0, 2]) await deliver(seconds);
    expect(await interval()).toBe(0);
    expect(ops.log.at(-1)).toContain('not called, because alerts do not reach ALERT_WEBHOOK_URL');
    webhook.isUp = true;
    await deliver();
    expect(await interval()).toBe(1);
  });

  it('raises an alert when it keeps refusing', async () => {
    const { ops, deadman, interval } = await setUp();
    deadman.isUp = false;
    for (let count = 0; count < 3; count += 1) await interval();
    expect(await alertTexts(ops)).toEqual([matching(/^Cannot call DEADMAN_URL: it answered HTTP 500/)]);
    deadman.isUp = true;
    await interval();
    expect(await alertTexts(ops)).toEqual([]);
  });
});

it('alerts of a chore that has failed for a minute, and withholds the deadman', async () => {
  const { ops, ctx, interval } = await setUp();
  let isBroken = true;
  const chore = new Chore(ctx, 'look for stalls', async () => (isBroken ? Promise.reject(new Error('A bug')) : null));
  await chore.run();
  expect(await alertTexts(ops)).toEqual([]);
  await ops.advance(60);
  await chore.run();
  expect([await alertTexts(ops), await interval()]).toEqual([[matching(/^drover cannot look for stalls: A bug/)], 0]);
  isBroken = false;
  await chore.run();
  expect([await alertTexts(ops), await interval()]).toEqual([[], 1]);
});
