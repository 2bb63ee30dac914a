import { describe, expect, it, onTestFinished } from 'vitest';
import { createNodeServer } from '../../../api/node/index.js';
import { resume } from '../../../operations/budget/pauses.js';
import { checkHealth } from '../../../operations/health/check.js';
import { probeNodeUrl } from '../../../operations/health/node-url.js';
import { reviewTimeout } from '../../../operations/instance/timeouts.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { tcpProxy } from '../../support/tcp-proxy.js';
import { alertTexts, endedAlerts, matching, monitor, runAgent } from './steps.js';

async function behindProxy() {
  const ops = await operationsForTest({ settings: { target_proofs_hr: 600 } });
  const server = await createNodeServer(ops.ctx, 'runner');
  const proxy = await tcpProxy(await server.listen({ host: '127.0.0.1', port: 0 }));
  onTestFinished(async () => void (await Promise.all([proxy.close(), server.close()])));
  ops.ctx.node.url = `http://${proxy.address}`;
  async function passes(count: number, seconds: number, beating = []) {
    for (let pass = 0; pass < count; pass++) {
      await monitor(ops, seconds, beating);
      await probeNodeUrl(ops.ctx);
    }
  }
  return { ops, proxy, passes };
}

const pauses = async (ops) => (await overview(ops.ctx)).pauses.map(({ reason }) => reason);

describe('the node URL', () => {
  it('is named when its proxy dies, and then nothing is killed or launched until it is back', async () => {
    const { ops, proxy, passes } = await behindProxy();
    const [machines, starting] = [await ops.runAll(1, 2, 3), await ops.rent(4)];
    await passes(1, 20, machines);
    proxy.cut();
    await passes(4, 20);
    expect(await alertTexts(ops)).toEqual([
      matching(new RegExp(`cannot reach drover.*${proxy.address}.*DROVER_NODE_URL`)),
    ]);
    await passes(3, 3600);
    expect([await ops.states(machines), await runAgent(ops)]).toEqual([['running', 'running', 'running'], []]);
    expect(await reviewTimeout(ops.ctx, starting.uuid)).toMatchObject({ overdue: false });
    expect(await checkHealth(ops.ctx, machines[0].uuid)).toMatchObject({
      verdict: 'suspect',
      findings: [matching(/no heartbeat.*not been able to reach drover/)],
    });

    proxy.restore();
    await passes(2, 20);
    await passes(20, 20, machines);
    expect([await ops.states(machines), await pauses(ops)]).toEqual([['running', 'running', 'running'], []]);
    expect(await endedAlerts(ops)).toMatchObject([{ key: 'node_url', ending: 'resolved' }]);
  });

  it('is down when something else answers there, and resume overrules that pause', async () => {
    const ops = await operationsForTest();
    const api = { status: 401, body: { error: 'No token.' } };
    ops.ctx.node.url = (await scriptedServer(api, { status: 502, body: '<h1>Bad gateway' })).origin;
    const pass = () => ops.advance(20).then(() => probeNodeUrl(ops.ctx));
    await pass().then(pass);
    expect(await pauses(ops)).toEqual([]);
    await pass();
    expect(await pauses(ops)).toEqual([matching(/something else answers there, with HTTP 502/)]);
    await resume(ops.ctx);
    await pass();
    expect([await pauses(ops), await ops.alerts()]).toMatchObject([[], [{ key: 'node_url' }]]);
  });

  it('is not doubted while heartbeats come through it, nor afterwards', async () => {
    const { ops, proxy, passes } = await behindProxy();
    const machines = await ops.runAll(1);
    await passes(1, 20, machines);
    proxy.cut();
    await passes(6, 20, machines);
    await passes(1, 700);
    expect([await pauses(ops), await alertTexts(ops), await ops.states(machines)]).toEqual([[], [], ['killed']]);
  });

  it('that this host has never reached stops no launch, but is named when the first machine is late', async () => {
    const { ops, proxy, passes } = await behindProxy();
    proxy.cut();
    await passes(3, 20);
    const machine = await ops.rent(1);
    await passes(2, 310);
    expect(await ops.alerts()).toMatchObject([{ severity: 'warning', message: matching(/No machine has registered/) }]);
    await passes(1, 20, [await ops.walk(machine, 'registered')]);
    expect(await alertTexts(ops)).toEqual([]);
  });
});
