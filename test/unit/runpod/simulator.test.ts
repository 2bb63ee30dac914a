import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WorkQueue } from '../../../sim/machines/work-queue.js';
import { gpuType } from '../../../sim/runpod/index.js';
import { tempDir } from '../../support/temp-dir.js';
import { NodeStandIn, nodeToken } from '../machine/node-stand-in.js';
import { apiKey, orderOf, simulatedRunPod, yes } from './simulated.js';

const patience = { timeout: 20_000 };

async function nodeEnv() {
  const node = await new NodeStandIn({}).start();
  onTestFinished(() => node.close());
  return { node, env: { DROVER_NODE_URL: node.url, DROVER_NODE_TOKEN: nodeToken } };
}

describe('the simulated RunPod', () => {
  it('runs a machine that reports under its name, and works off the queue that it was given', async () => {
    const queue = new WorkQueue(Date.now());
    const [{ node, env }, { market, rent }] = [await nodeEnv(), await simulatedRunPod({ machines: 'auto', queue })];
    const { id } = await rent({ env });
    const workers = () => queue.report(Date.now()).machines.map(({ name }) => name);
    await expect.poll(workers, patience).toEqual([`R.${id}`]);
    expect([node.state, node.last('/register').label]).toEqual(['running', `R.${id}`]);
    market.setStatus(id, 'EXITED');
    await expect.poll(workers, patience).toEqual([]);
  });

  it('keeps its address, pods and logins in a state file, and their machines carry on', async () => {
    const [{ node, env }, stateFile] = [await nodeEnv(), join(tempDir(), 'runpod.json')];
    const first = await simulatedRunPod({ stateFile });
    const { id } = await first.rent({ env, imageLogin: '-u me -p pw' });
    await first.market.close();
    const { market } = await simulatedRunPod({ stateFile, machines: 'auto' });
    expect([market.url, market.live()[0].id, market.registries().length]).toEqual([first.market.url, id, 1]);
    await expect.poll(() => node.state, patience).toBe('running');
  });

  it('runs out of stock, and gives a stopped pod no GPU that has since been rented', async () => {
    const { market, runPod, rent } = await simulatedRunPod({ stock: [gpuType({ gpus: { 'EU-RO-1': 1 } })] });
    const { id } = await rent();
    expect(await runPod.rent(orderOf(), yes)).toMatchObject({ why: 'taken' });
    market.setStatus(id, 'EXITED');
    await rent();
    const request = { method: 'POST', headers: { authorization: `Bearer ${apiKey}` }, body: '{"action":"start"}' };
    expect((await fetch(`${market.url}/v2/pods/${id}/action`, request)).status).toBe(400);
    expect(market.peak().count).toBe(2);
  });

  it("wants an hour's credit and room under the spend limit, and terminates every pod at $0", async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    const pod = await rent();
    market.setSpendLimit(1);
    expect(await runPod.rent(orderOf(), yes)).toMatchObject({ why: 'account' });
    market.setCredit(0.5);
    expect(await runPod.rent(orderOf(), yes)).toMatchObject({ why: 'no_credit' });
    market.setCredit(0);
    expect(pod.destroyedBy).toBe('host');
  });

  it('hides a pod that is listed late, and bills more for one that is overbilled', async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    market.inject('create-listed-late', { listAfterMs: 600_000 });
    expect(await runPod.lookUp((await rent()).id)).toBeNull();
    market.inject('create-overbilled');
    await rent();
    expect(await runPod.list()).toMatchObject([{ dph: 1.036111 }]);
  });

  it('has a stock of real types that follows from its seed', async () => {
    const offersOf = async (seed: number) =>
      (await simulatedRunPod({ stock: undefined, seed })).runPod.search({ filter: 'cpu_ram>=240', diskGb: 250 });
    const [first, again, other] = await Promise.all([1, 1, 2].map(offersOf));
    expect(first.offers.length).toBeGreaterThan(3);
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
  });
});
