import { Client, Connection } from '@temporalio/client';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { AlertMessage } from '../../../adapters/alerts/webhook.js';
import { connectDatabase } from '../../../adapters/postgres/database.js';
import { markPresent, type Role } from '../../../adapters/postgres/presence.js';
import { createClock } from '../../../domain/time.js';
import { deliverAlerts } from '../../../operations/alerts/delivery.js';
import { OutageWatch } from '../../../operations/alerts/outages.js';
import { operationsForTest } from '../../support/operations.js';
import { execute, freePort, hasRealPostgres } from '../../support/servers.js';
import { tcpProxy } from '../../support/tcp-proxy.js';

/** Processes on the hosts h0, h1 and so on, each with its own way to both servers, and one webhook. */
async function fleetOf(...roles: Role[]) {
  const { ctx: shared, databaseUrl } = await operationsForTest();
  const nowhere = Connection.lazy({ address: `127.0.0.1:${await freePort()}`, interceptors: [] });
  onTestFinished(() => nowhere.close());
  let nowMs = shared.clock.nowMs();
  const clock = createClock(() => nowMs);
  const sent: AlertMessage[] = [];
  const webhook = { send: async (message: AlertMessage) => void sent.push(message) };

  async function start(role: Role, index: number) {
    const proxy = await tcpProxy(databaseUrl);
    const ctx = { ...shared, clock, webhook, db: connectDatabase(proxy.url) };
    onTestFinished(() => ctx.db.destroy().then(proxy.close));
    const watch = new OutageWatch(ctx, { roles: [role], host: `h${index}`, pid: 100 + index });
    const temporal = {
      cut: () => Object.assign(ctx, { temporal: { ...shared.temporal, client: new Client({ connection: nowhere }) } }),
      restore: () => Object.assign(ctx, { temporal: shared.temporal }),
    };
    async function tick() {
      if (ctx.temporal === shared.temporal) await markPresent(ctx.db, role, nowMs, 8000).catch(() => {});
      await watch.check().catch((error) => expect(error.message).toBe('The webhook is out of reach.'));
    }
    return { ctx, watch, tick, postgres: proxy, temporal, isRunning: true };
  }
  const processes = await Promise.all(roles.map(start));

  async function pass(seconds: number, step = 5) {
    for (let left = seconds; left > 0; left -= step) {
      nowMs += step * 1000;
      for (const each of processes) if (each.isRunning) await each.tick();
      await deliverAlerts({ ...shared, clock, webhook }, 'webhook').catch((error) => expect(error.code).toBe('25006'));
    }
  }
  await pass(10);
  return {
    processes,
    pass,
    sent,
    databaseUrl,
    told: () => sent.map(({ key, ending }) => (ending ? `${ending} ${key}` : key)),
    /** One process after another, as they notice in real life. */
    async inTurn(change: (process: (typeof processes)[number]) => unknown) {
      for (const each of processes) {
        change(each);
        await pass(3, 3);
      }
    },
  };
}

const once = (key: string) => [key, `resolved ${key}`];

describe.skipIf(!hasRealPostgres)('one alert, resolved once (needs Postgres)', () => {
  it.each([
    ['one of two workers', ['api', 'worker', 'worker'], 'worker', /Check on its host/],
    ['the only worker', ['api', 'worker'], 'worker', /nothing is being enforced/],
    ['an API', ['worker', 'api'], 'API', /Check on its host/],
  ] as const)('names %s that is cut off from Temporal', async (_who, roles, role, consequence) => {
    const { processes, pass, sent, told } = await fleetOf(...roles);
    processes[1].temporal.cut();
    await pass(25);
    expect(told()).toEqual([]);
    await pass(60);
    expect(sent).toMatchObject([
      { text: expect.stringContaining(`The ${role} on h1 (pid 101) cannot reach Temporal`) },
    ]);
    expect(sent[0].text).toMatch(consequence);

    processes[1].temporal.restore();
    await pass(10);
    expect(told()).toEqual(once(`down:temporal:${role} on h1 (pid 101)`));
  });

  it('ends when the process that is cut off is stopped, and outlasts its loss of Postgres', async () => {
    const { processes, pass, told } = await fleetOf('api', 'worker', 'worker');
    const key = 'down:temporal:worker on h1 (pid 101)';
    processes[1].temporal.cut();
    await pass(40);
    processes[1].postgres.cut();
    await pass(40);
    expect(told()).toEqual([key]);

    processes[1].postgres.restore();
    processes[1].isRunning = false;
    await processes[1].watch.close();
    await pass(5);
    expect(told()).toEqual([key, `ended ${key}`]);
  });

  it.each([
    ['one of two workers', ['api', 'worker', 'worker']],
    ['the only worker', ['api', 'worker']],
  ] as const)('names %s that is cut off from Postgres', async (_who, roles) => {
    const { processes, pass, sent, told } = await fleetOf(...roles);
    processes[1].postgres.cut();
    await pass(90);
    expect(sent).toMatchObject([{ text: expect.stringContaining('The worker on h1 (pid 101) cannot use Postgres') }]);

    processes[1].postgres.restore();
    await pass(20);
    expect(told()).toEqual(once('down:postgres'));
  });

  it.each([
    ['Temporal', ['temporal'], 'down:temporal', 60],
    ['Postgres', ['postgres'], 'down:postgres', 1200],
    ['both', ['postgres', 'temporal'], 'down:postgres', 240],
  ] as const)('tells that four processes have all lost %s', async (_what, servers, key, seconds) => {
    const { inTurn, pass, told } = await fleetOf('api', 'api', 'worker', 'worker');
    await inTurn((each) => servers.map((server) => each[server].cut()));
    await pass(40);
    await pass(seconds, seconds / 12);
    expect(told()).toEqual([key]);

    await inTurn((each) => servers.map((server) => each[server].restore()));
    await pass(45);
    expect(told()).toEqual(once(key));
  });

  it('tells of each new outage of Postgres, whichever process it hits', async () => {
    const { processes, pass, told } = await fleetOf('worker', 'worker');
    for (const { postgres } of processes) {
      postgres.cut();
      await pass(40);
      postgres.restore();
      await pass(20);
    }
    expect(told()).toEqual([...once('down:postgres'), ...once('down:postgres')]);
  });

  it('comes from the next process when the first has died with both servers', async () => {
    const { processes, inTurn, pass, sent } = await fleetOf('api', 'worker', 'worker');
    processes[0].isRunning = false;
    await inTurn(({ postgres, temporal }) => [postgres.cut(), temporal.cut()]);
    await pass(360, 30);
    expect(sent).toMatchObject([{ key: 'down:postgres', text: expect.stringContaining('on h1') }]);
  });

  it('comes from a process that can reach the webhook', async () => {
    const { processes, inTurn, pass, sent } = await fleetOf('api', 'worker');
    processes[0].ctx.webhook = { send: () => Promise.reject(new Error('The webhook is out of reach.')) };
    await inTurn(({ postgres }) => postgres.cut());
    await pass(45);
    expect(sent).toMatchObject([{ key: 'down:postgres', text: expect.stringContaining('on h1') }]);
  });

  it('tells that every worker has stopped', async () => {
    const { processes, pass, told } = await fleetOf('api', 'api', 'worker');
    processes[2].isRunning = false;
    await pass(60);
    processes[2].isRunning = true;
    await pass(10);
    expect(told()).toEqual(once('down:worker'));
  });

  it('names a read-only Postgres, whose sessions stay read-only after it is writable again', async () => {
    const { inTurn, pass, sent, told, databaseUrl } = await fleetOf('api', 'api', 'worker', 'worker');
    const alter = (change: string) =>
      execute(
        new URL('/postgres', databaseUrl).href,
        `alter database ${new URL(databaseUrl).pathname.slice(1)} ${change}`,
      );
    await alter('set default_transaction_read_only = on');
    await inTurn(({ postgres }) => [postgres.cut(), postgres.restore()]);
    await pass(75);
    expect(sent).toMatchObject([{ text: expect.stringContaining('Postgres is read-only') }]);

    await alter('reset default_transaction_read_only');
    await pass(25);
    expect(told()).toEqual(once('down:postgres'));
  });
});
