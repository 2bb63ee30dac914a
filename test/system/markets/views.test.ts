import { describe, expect, it } from 'vitest';
import { savePause } from '../../../adapters/postgres/pauses.js';
import { assess } from '../../../operations/agent/assess.js';
import { agentStatus } from '../../../operations/agent/views.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { watchMoney } from '../../../operations/spend/watch.js';
import { sshCommand } from '../../../operations/views/instances.js';
import { metricsText } from '../../../operations/views/metrics.js';
import { overview } from '../../../operations/views/overview.js';
import { describeInstance, instanceTable } from '../../../scripts/client/instances.js';
import { describeStatus } from '../../../scripts/client/status.js';
import { plainPod } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { instancesOf, monitor, untilCleared } from '../operations/steps.js';

const statusOf = async ({ ctx }) =>
  describeStatus({ ...(await overview(ctx)), agent: await agentStatus(ctx), rollout: null });

async function onBothMarkets() {
  const ops = await operationsForTest({ runPod: {}, settings: { markets: ['vast', 'runpod'] } });
  ops.market.setCredit(100);
  ops.runPod.setCredit(20);
  const running = [await ops.run(1), await ops.run(plainPod)];
  await monitor(ops, 20, running);
  await watchMoney(ops.ctx);
  return { ops, running };
}

describe('a fleet on two markets', () => {
  it("shows each market's own credit and runway in the overview, the status and the metrics", async () => {
    const { ops } = await onBothMarkets();
    const { markets, credit_usd, runway_hours } = await overview(ops.ctx);
    expect(markets).toMatchObject([
      { name: 'vast', title: 'Vast', renting: true, machines: 1, credit_usd: expect.closeTo(100, 0), stale: false },
      { name: 'runpod', title: 'RunPod', renting: true, machines: 1, credit_usd: expect.closeTo(20, 0), stale: false },
    ]);
    expect(credit_usd).toBeCloseTo(120, 0);
    expect(runway_hours).toBeCloseTo(20 / markets[1].dph, 0);
    expect(await statusOf(ops)).toMatch(/^Vast +1 machine at \$0.50\/h, credit .*\nRunPod +1 machine .*enough for 1d/m);
    const metrics = await metricsText(ops.ctx);
    expect(metrics).toMatch(/^drover_market_credit_usd\{market="runpod",.*\} (19\.9|20)/m);
    expect(metrics).toMatch(/^drover_market_runway_seconds\{market="vast",.*\} 7\d{5}\b/m);
  });

  it("does not put one market's failing listing under the other's name", async () => {
    const { ops, running } = await onBothMarkets();
    ops.runPod.inject('list-502', untilCleared);
    await monitor(ops, 30, running).catch(() => {});
    const { markets, vast } = await overview(ops.ctx);
    expect([vast.stale, ...markets.map(({ stale }) => stale)]).toEqual([false, false, true]);
    expect((await statusOf(ops)).match(/^.*no whole listing/gm)).toEqual([expect.stringMatching(/^RunPod /)]);
    const metrics = await metricsText(ops.ctx);
    expect(metrics).toMatch(/^drover_market_listing_age_seconds\{market="runpod",.*\} 30$/m);
    expect(metrics).toMatch(/^drover_vast_listing_age_seconds\{.*\} 0$/m);
  });

  it("names a pause's market to the operator and the agent, and only that market's top-up ends it", async () => {
    const { ops } = await onBothMarkets();
    await savePause(ops.ctx.db, {
      kind: 'refused',
      market: 'runpod',
      reason: 'no credit',
      since: ops.ctx.clock.now(),
      until: null,
    });
    async function statusAfterTopUp(market) {
      market.setCredit(500);
      await ops.advance(100);
      await watchMoney(ops.ctx);
      return statusOf(ops);
    }
    expect((await assess(ops.ctx, [])).situation.facts).toContain('Paused on RunPod only: no credit');
    expect(await statusAfterTopUp(ops.market)).toMatch(/^Paused +launches on RunPod /m);
    expect(await statusAfterTopUp(ops.runPod)).not.toContain('Paused');
  });

  it('shows a market that is off the list only while it has machines', async () => {
    const { ops, running } = await onBothMarkets();
    await ops.set({ markets: ['vast'] });
    expect(await statusOf(ops)).toMatch(/^RunPod .*no new rentals/m);
    await killForOperator(ops.ctx, { instance: running[1].uuid });
    await ops.destroy(running[1]);
    expect(await overview(ops.ctx)).toMatchObject({ markets: [{ name: 'vast' }], credit_usd: expect.closeTo(100, 0) });
    expect(await statusOf(ops)).not.toContain('RunPod');
  });

  it("names a pod's market and SSH user, and gives it no host or link speed", async () => {
    const { ops } = await onBothMarkets();
    const [machine, pod] = await instancesOf(ops);
    expect(machine.ssh_command).toMatch(/ root@/);
    expect(pod.ssh_command).toMatch(new RegExp(`^ssh -p \\d+ ${pod.market_id}[\\w-]*@`));
    expect(instanceTable([machine, pod])).toMatch(/MARKET +HOST.*\n.* Vast .*\n.* RunPod /);
    expect(instanceTable([pod])).not.toContain('HOST');
    expect(instanceTable([machine])).not.toContain('MARKET');
    const details = describeInstance({ ...pod, events: [] });
    expect(details).toMatch(/^RunPod says/m);
    expect(details).not.toMatch(/Vast|Mb\/s|^Host/m);
  });

  it.each(['-oProxyCommand=x', 'a b', 'a;b', ''])('gives no SSH command for the user "%s"', (user) => {
    expect(sshCommand({ host: 'ssh.example', port: 22, user })).toBeNull();
  });
});
