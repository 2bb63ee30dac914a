import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { logLengths, pruneLogs } from '../../../adapters/postgres/instance-logs.js';
import { eventually, prepareFleet, type TestFleet, testSettings } from '../../support/fleet.js';
import { databaseEngines } from '../../support/servers.js';
import { destroyWithoutWorker, rentWithoutWorker } from '../../support/without-worker.js';

describe.each(databaseEngines)("a machine's log and status on %s", (engine) => {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await prepareFleet({ engine, market: { machines: 'manual' } });
    await fleet.start({ roles: ['api'], settings: { ...testSettings, max_log_lines: 100 } });
  });
  afterAll(() => fleet.close());

  async function push(sender: { uuid: string }, body: string | Buffer, headers: Record<string, string> = {}) {
    const authorization = `Bearer ${fleet.rentalOf(sender).env.DROVER_NODE_TOKEN}`;
    const all = { authorization, 'x-instance-uuid': sender.uuid, ...headers };
    return (await fetch(`${fleet.nodeUrl}/api/log-push`, { method: 'POST', headers: all, body })).status;
  }
  const texts = async (...query: Parameters<TestFleet['api']['logs']>): Promise<string[]> =>
    (await fleet.api.logs(...query)).map((line) => line.text);

  it('is read by source, from its end, or from a line on', async () => {
    const instance = await rentWithoutWorker(fleet);
    expect(await push(instance, 'one\ntwo\n', { 'x-log-source': 'cuzk' })).toBe(204);
    await push(instance, 'three');
    expect(await fleet.api.logs(instance.uuid, { tail: 1 })).toEqual([
      { src: 'unknown', text: 'three', ts: expect.any(Number), seq: 3 },
    ]);
    expect(await texts(instance.label, { source: 'cuzk' })).toEqual(['one', 'two']);
    expect(await texts(instance.label, { source: 'all', after: 1, tail: 1 })).toEqual(['two']);
    expect(await texts('no-such-instance')).toEqual([]);
  });

  it('keeps only the newest lines, and goes some time after the machine', async () => {
    const instance = await rentWithoutWorker(fleet);
    const lines = Array.from({ length: 160 }, (_, n) => `line ${n}`);
    await push(instance, lines.slice(0, 80).join('\n'));
    await push(instance, lines.slice(80).join('\n'));
    await destroyWithoutWorker(fleet, instance);
    expect(await texts(instance.uuid)).toEqual(lines.slice(60));
    await pruneLogs(fleet.ctx.db, new Date(Date.now() + 1000).toISOString());
    expect(await texts(instance.uuid)).toEqual([]);
    expect((await logLengths(fleet.ctx.db, [instance.uuid])).size).toBe(0);
  });

  it('takes empty, binary and oversized pushes, and stores no token', async () => {
    const instance = await rentWithoutWorker(fleet);
    const token = fleet.rentalOf(instance).env.DROVER_NODE_TOKEN;
    const bodies = ['', Buffer.from([0x61, 0, 0xff, 0x62]), `it's ${token}\n${' '.repeat(300_000)}\ncut off`];
    for (const body of bodies) expect(await push(instance, body)).toBe(204);
    expect(await texts(instance.uuid)).toEqual(['a \ufffdb', "it's [secret]"]);
  });

  it("refuses a push into another machine's log", async () => {
    const [sender, other] = [await rentWithoutWorker(fleet), await rentWithoutWorker(fleet)];
    expect(await push(sender, 'forged', { 'x-instance-uuid': other.uuid })).toBe(401);
    expect(await texts(other.uuid)).toEqual([]);
  });

  it('shows the status of the last heartbeat', async () => {
    const instance = await rentWithoutWorker(fleet);
    await expect(fleet.api.cuzkStatus(instance.uuid)).rejects.toMatchObject({ status: 404 });
    const status = { gpu_workers: [{ state: 'proving', current_job: '\0' }], counters: { total_completed: 9 } };
    await fleet.report(instance, '/heartbeat', { status });
    expect(await fleet.api.cuzkStatus(instance.uuid)).toEqual(status);
    expect((await fleet.api.health(instance.uuid)).cuzk).toMatchObject({ completed: 9, gpus_proving: 1 });
    expect(await fleet.report(instance, '/heartbeat', { progress_bytes: -1 })).toMatchObject({ status: 400 });
  });

  if (engine !== databaseEngines[0]) return;
  it('is followed through a restart of drover, until the machine is gone', async () => {
    const instance = await rentWithoutWorker(fleet);
    await push(instance, 'before\n');
    const args = ['dist/scripts/drover.js', 'logs', instance.label, '-f'];
    const follower = spawn(process.execPath, args, { env: { ...fleet.env, NO_COLOR: '1' } });
    onTestFinished(() => void follower.kill());
    const exited = once(follower, 'close');
    let output = '';
    for (const stream of [follower.stdout, follower.stderr]) stream.on('data', (chunk) => (output += chunk));
    await eventually(() => expect(output).toContain('before'));
    await fleet.stop();
    await eventually(() => expect(output).toContain('Waiting'));
    await fleet.start({ roles: ['api'] });
    await push(instance, 'after\n');
    await destroyWithoutWorker(fleet, instance);
    expect(await exited).toEqual([0, null]);
    expect(output.match(/before|after|is gone/g)).toEqual(['before', 'after', 'is gone']);
  });
});
