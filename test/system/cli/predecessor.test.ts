import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { vastManagerClient } from '../../support/vast-manager.js';

let fleet: TestFleet;
let old: ReturnType<typeof vastManagerClient>;
beforeAll(async () => {
  fleet = await startFleet({ market: { machines: 'manual' }, env: { DROVER_NODE_AUTH: 'off' } });
  old = vastManagerClient(fleet);
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

async function deployAndRegister(offerId: number) {
  const { instance_id } = await old.deploy({ offer_id: offerId, min_rate: 50, disk: 0 });
  return { vastId: instance_id, ...(await old.register(`C.${instance_id}`)) };
}

const shown = async (uuid: string) => (await old.dashboard()).instances.find((each) => each.uuid === uuid);

describe('a program written for vast-manager', () => {
  it('gets empty lists from an empty fleet', async () => {
    expect([await old.status(), await old.badHosts(), await old.hostPerf()]).toEqual([[], [], []]);
    expect(await old.dashboard()).toMatchObject({ instances: [], summary: { total: 0, avg_price_per_proof: 0 } });
  });

  it('takes a machine from its offer to its destruction', async () => {
    const { offers, total, filtered } = await old.offers();
    const offer = offers.find(({ id }) => id === 1);
    expect([total, filtered]).toEqual([offers.length, offers.length]);
    const { instance_id: vastId } = await old.deploy({ offer_id: 1, machine_id: offer.machine_id, min_rate: 50 });
    expect(await old.dashboard()).toMatchObject({
      instances: [{ state: 'loading', vast_id: vastId, label: `C.${vastId}` }],
      summary: { total: 1, loading: 1, total_dph: expect.closeTo(0.5), total_gpus: 0 },
    });
    expect(await old.status()).toEqual([]);

    const { uuid, runner_id } = await old.register(`C.${vastId}`);
    expect(await old.register(`C.${vastId}`)).toEqual({ uuid, runner_id });
    expect(await old.runnerId(uuid)).toEqual({ runner_id });
    expect((await old.dashboard()).summary).toMatchObject({ fetching: 1, loading: 0 });
    expect(await old.pushLog(uuid, 'setup', 'fetching\nfetched\n')).toBe(204);
    expect(await old.pushLog(uuid, 'cuzk', 'listening\n')).toBe(204);
    await old.paramDone(uuid);
    expect(await old.benchDone(uuid, 80)).toMatchObject({ passed: true });
    expect((await old.dashboard()).summary).toMatchObject({ benching: 1 });
    await old.running(uuid);

    const [row] = await old.status();
    expect(row).toMatchObject({
      uuid,
      runner_id,
      label: `C.${vastId}`,
      state: 'running',
      min_rate: 50,
      bench_rate: 80,
    });
    expect([row.registered_at, row.param_done_at, row.bench_done_at].sort()).toEqual([
      row.registered_at,
      row.param_done_at,
      row.bench_done_at,
    ]);
    expect(row).not.toHaveProperty('killed_at');
    await eventually(async () => expect((await shown(uuid)).ssh_cmd).toMatch(/^ssh -p \d+ root@/));
    expect(await shown(uuid)).toMatchObject({
      ...row,
      machine_id: offer.machine_id,
      host_id: offer.host_id,
      gpu_name: offer.gpu_name,
      gpu_ram_mb: offer.gpu_ram,
      cpu_ram_mb: offer.cpu_ram,
      cuda_version: offer.cuda_max_good,
      price_per_proof: expect.closeTo(0.5 / 80, 4),
      start_date: expect.closeTo(Date.now() / 1000, -3),
      has_logs: true,
      log_lines: 3,
    });
    expect((await old.dashboard()).summary).toMatchObject({ running: 1, total_proofs_hour: 80, total_gpus: 1 });
    expect(await old.hostPerf()).toMatchObject([{ machine_id: offer.machine_id, bench_rate: 80 }]);
    expect(await old.instanceLogs(uuid, '?source=setup&tail=1')).toMatchObject([{ src: 'setup', text: 'fetched' }]);
    expect(await old.instanceLogs(uuid, '?source=all')).toHaveLength(3);
    expect(await old.instanceLogs(uuid, '?source=')).toHaveLength(3);
    await eventually(async () => expect(await old.managerLogs('?tail=2')).toHaveLength(2));

    await old.kill({ vast_id: vastId, uuid });
    await fleet.until({ uuid }, 'destroyed');
    expect(await old.status()).toMatchObject([
      { state: 'killed', killed_at: expect.any(String), kill_reason: expect.stringContaining('operator') },
    ]);
    expect((await old.dashboard()).summary).toMatchObject({ total: 1, killed: 1, total_dph: 0 });
    expect((await old.offers()).offers.find(({ id }) => id === 1)?.known_perf).toMatchObject({ bench_rate: 80 });
  });

  it('sees the newest runner first, and a draining machine as running', async () => {
    const [first, second] = [await deployAndRegister(2), await deployAndRegister(3)];
    await old.paramDone(first.uuid);
    await old.benchDone(first.uuid, 80);
    await old.running(first.uuid);
    await fleet.api.kill(first.uuid, { drain: true });
    expect((await old.status()).slice(0, 2)).toMatchObject([
      { uuid: second.uuid, state: 'registered' },
      { uuid: first.uuid, state: 'running', draining: true },
    ]);
  });

  it('bans a host by a string, sees it on its offers, and cannot deploy there', async () => {
    const host = (await old.offers()).offers.find(({ id }) => id === 4).machine_id;
    await old.ban('777', 'older');
    await old.ban(String(host), 'first');
    await old.ban(String(host), 'slow disk');
    expect(await old.badHosts()).toMatchObject([
      { machine_id: String(host), reason: 'slow disk' },
      { reason: 'older' },
    ]);
    expect((await old.offers('dph<1')).offers.find(({ id }) => id === 4)).toMatchObject({
      is_bad_host: true,
      bad_reason: 'slow disk',
    });
    await expect(old.deploy({ offer_id: 4 })).rejects.toThrow(/^409/);
    await old.unban(String(host));
    await old.unban(String(host));
    expect((await old.dashboard()).bad_hosts).toMatchObject([{ machine_id: '777' }]);
  });

  it('loses a machine that fails the pass mark of its deploy, whatever mark it names itself', async () => {
    const { instance_id } = await old.deploy({ offer_id: 5, min_rate: 50 });
    const { uuid } = await old.register(`C.${instance_id}`, 1);
    await old.paramDone(uuid);
    expect(await old.benchDone(uuid, 40)).toMatchObject({ passed: false });
    await fleet.until({ uuid }, 'destroyed');
    await expect(old.running(uuid)).rejects.toThrow(/^404/);
    await expect(old.register(`C.${instance_id}`)).rejects.toThrow(/^404/);
  });

  it('cannot skip the benchmark, or end a working machine with a second one', async () => {
    const { uuid } = await deployAndRegister(6);
    await old.paramDone(uuid);
    await expect(old.running(uuid)).rejects.toThrow(/^409/);
    await old.benchDone(uuid, 80);
    await old.running(uuid);
    await old.benchDone(uuid, 0);
    expect(await shown(uuid)).toMatchObject({ state: 'running', bench_rate: 80 });
  });

  it('gets the same answers as before for what is unknown or malformed', async () => {
    const stranger = randomUUID();
    for (const ask of [old.paramDone, old.running, old.runnerId, old.cuzkStatus]) {
      await expect(ask(stranger)).rejects.toThrow(/^404/);
    }
    await expect(old.benchDone(stranger, 80)).rejects.toThrow(/^404/);
    await expect(old.register('')).rejects.toThrow(/^400/);
    expect((await fetch(`${fleet.nodeUrl}/runner-id`)).status).toBe(400);
    await expect(old.ban('', 'no host')).rejects.toThrow(/^400/);
    expect(await old.instanceLogs(stranger)).toEqual([]);
    expect((await fetch(`${fleet.url}/status`, { method: 'POST' })).status).toBe(405);
    expect((await fetch(`${fleet.nodeUrl}/register`)).status).toBe(405);
  });
});
