import { describe, expect, it } from 'vitest';
import { scriptedServer } from '../../support/scripted-server.js';
import { connect, simulatedRunPod } from './simulated.js';

describe("RunPod's 404", () => {
  it('proves nothing while the listing shows the pod', async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    const { id } = await rent();
    market.inject('show-404');
    expect(await runPod.lookUp(id)).toMatchObject({ id });
  });

  it("proves nothing when it is a proxy's, or when every route gives one", async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    const { id } = await rent();
    market.inject('show-bare-404');
    await expect(runPod.lookUp(id)).rejects.toThrow('RUNPOD_URL');
    market.inject('no-routes', { times: Number.POSITIVE_INFINITY });
    for (const call of [() => runPod.lookUp(id), () => runPod.destroy(id), runPod.checkMayDestroy]) {
      await expect(call()).rejects.toThrow('RUNPOD_URL');
    }
  });

  it('for the destroy of a pod that is listed leads to the other way to terminate it', async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    const { id } = await rent();
    market.inject('destroy-404');
    await runPod.destroy(id);
    expect(market.live()).toEqual([]);
  });
});

describe("RunPod's pods", () => {
  it('show their hardware, loads, price with disk, and a way in', async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    const { id } = await rent();
    market.setStatus(id, 'RUNNING');
    const machine = await runPod.lookUp(id);
    expect(machine).toMatchObject({
      name: `R.${id}`,
      dph: 0.536111,
      ssh: { port: 22, user: expect.stringContaining(id) },
      offer: { offer_id: 'runpod:1xNVIDIA_GeForce_RTX_4090:EU-RO-1', gpu_name: 'RTX 4090', cpu_ram_gb: 256 },
    });
    expect(runPod.readings(machine.fields)).toMatchObject({
      cuda: 13,
      gpu_load_percent: 0,
      ram_used_gb: 128,
      disk_gb: 250,
    });
  });

  it('have no price when a stopped one costs 0, and are listed without paging too', async () => {
    const { market, runPod } = await simulatedRunPod({ olderApi: true });
    market.addForeign({ status: 'EXITED' });
    expect(await runPod.list()).toMatchObject([{ condition: 'down', dph: null, label: 'notebook' }]);
  });

  it.each([
    { pods: [{ name: 'no id' }] },
    { pods: [], pagination: { hasNextPage: true } },
    { pods: [], pagination: { hasNextPage: true, nextCursor: 'again' } },
    [],
  ])('are not listed from %j', async (body) => {
    await expect(connect((await scriptedServer({ body })).origin).list()).rejects.toMatchObject({
      kind: 'unavailable',
    });
  });

  it('are starting in an unknown status, and get no SSH address that a shell could misread', async () => {
    const ssh = { proxy: { host: 'example.com', port: 22, username: '-oProxyCommand=x' } };
    const { origin } = await scriptedServer({ body: { pods: [{ id: 'a', status: 'QUEUED', ssh }] } });
    expect(await connect(origin).list()).toMatchObject([{ condition: 'starting', status: 'queued', ssh: null }]);
  });

  it("take no other market's name or number for their own", () => {
    const { machineIdIn } = connect('http://127.0.0.1:9');
    expect(['C.33000001', '330000010000', 'r.abc', ' 7h9k2m4n6p '].map(machineIdIn)).toEqual([
      null,
      null,
      'abc',
      '7h9k2m4n6p',
    ]);
  });
});
