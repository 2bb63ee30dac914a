import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { describe, expect, it, onTestFinished, type TestContext, vi } from 'vitest';
import { startEmbeddedPostgres } from '../../workers/embedded/postgres.js';
import { embeddedTemporalDir, startEmbeddedTemporal } from '../../workers/embedded/temporal.js';
import { eventually, fleetForTest } from '../support/fleet.js';
import { temporalPid } from '../support/private-temporal.js';
import { scriptedServer } from '../support/scripted-server.js';
import { dataDirWithDatabase, scratchDir } from '../support/servers.js';

const anyPorts = { port: 0, uiPort: 0, cli: process.env.DROVER_TEMPORAL_CLI };

/** A data folder on a small disk of its own. Only root on Linux can mount one, so the test is skipped for others. */
function smallDisk({ skip }: TestContext) {
  const dataDir = scratchDir();
  skip(spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=256m', 'tmpfs', dataDir]).status !== 0, 'cannot mount a tmpfs');
  onTestFinished(() => void spawnSync('umount', ['--lazy', dataDir]));
  const filler = join(dataDir, 'filler');
  return {
    dataDir,
    fill() {
      const { bavail, bsize } = statfsSync(dataDir);
      expect(() => writeFileSync(filler, Buffer.alloc((bavail + 1000) * bsize), { flag: 'a' })).toThrow('ENOSPC');
    },
    free: () => rmSync(filler),
  };
}

async function query(url: string, text: string) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

describe('on a full disk', () => {
  it('the embedded database crashes, comes back by itself when there is room, and has every commit', async (test) => {
    const { dataDir, fill, free } = smallDisk(test);
    cpSync(await dataDirWithDatabase(), dataDir, { recursive: true });
    const onProgress = vi.fn();
    const { url, stop } = await startEmbeddedPostgres({ dataDir, onProgress });
    onTestFinished(stop);
    await query(url, 'create table kept as select 1 as n');

    fill();
    await query(url, 'insert into kept values (2)');
    await expect(query(url, 'insert into kept select generate_series(3, 9999)')).rejects.toMatchObject({
      code: '53100',
    });
    await expect(query(url, 'checkpoint')).rejects.toThrow();
    await eventually(() => expect(onProgress).toHaveBeenCalledWith(expect.stringMatching(/stopped.*No space left/)));

    free();
    await eventually(() => query(url, 'insert into kept values (3)'));
    expect(await query(url, 'select n from kept order by n')).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  });

  it('the embedded Temporal server keeps its file, and carries on by itself when there is room', async (test) => {
    const { dataDir, fill, free } = smallDisk(test);
    const onProgress = vi.fn();
    const server = await startEmbeddedTemporal({ ...anyPorts, dataDir, onProgress });
    onTestFinished(server.stop);
    const connection = Connection.lazy({ address: server.address, interceptors: [] });
    onTestFinished(() => connection.close());
    const { workflow } = new Client({ connection });
    const accepted: string[] = [];
    let tries = 0;
    const begin = async (): Promise<void> => {
      const options = { taskQueue: 'nobody', workflowId: `w${tries++}`, args: ['x'.repeat(200_000)] };
      await connection.withDeadline(Date.now() + 3000, () => workflow.start('waits', options));
      accepted.push(options.workflowId);
    };
    const fillUntilRefused = async (): Promise<void> => {
      fill();
      await eventually(() => expect(begin()).rejects.toThrow());
    };
    await eventually(begin);

    await fillUntilRefused();
    free();
    await eventually(begin);

    await fillUntilRefused();
    process.kill(temporalPid(dataDir), 'SIGKILL');
    await eventually(() => expect(onProgress).toHaveBeenCalledWith(expect.stringMatching(/is back|disk.* is full/)));
    free();
    await eventually(begin);
    for (const id of accepted) expect((await workflow.getHandle(id).describe()).status.name).toBe('RUNNING');
    expect(readdirSync(embeddedTemporalDir(dataDir)).join()).not.toContain('set-aside');
  });

  it('drover warns beforehand, says that nothing is being enforced, and enforces again when there is room', async (test) => {
    const { dataDir, fill, free } = smallDisk(test);
    cpSync(await dataDirWithDatabase(), dataDir, { recursive: true });
    const webhook = await scriptedServer({ body: 'ok' });
    const embedded = {
      DATABASE_URL: '',
      TEMPORAL_ADDRESS: '',
      DROVER_TEMPORAL_PORT: '0',
      DROVER_TEMPORAL_UI_PORT: '0',
    };
    const env = { ...embedded, DROVER_DATA_DIR: dataDir, ALERT_WEBHOOK_URL: webhook.origin };
    const fleet = await fleetForTest({ market: { machines: 'manual' }, env });
    const told = (pattern: RegExp, resolved = false) =>
      eventually(() =>
        expect(webhook.requests.map(({ body }) => body.alert)).toContainEqual(
          expect.objectContaining({ text: expect.stringMatching(pattern), resolved }),
        ),
      );
    const instance = await fleet.launch();
    await told(/has \d+ MB left/);

    fill();
    const reply = await fetch(`${fleet.url}/readyz`);
    expect([reply.status, await reply.json()]).toMatchObject([
      503,
      { error: expect.stringMatching(/disk.*not be enforced/) },
    ]);
    await told(/disk is full, so nothing is being enforced/);

    free();
    await told(/disk is full/, true);
    await eventually(() => fleet.api.setConfig({ max_dph: 0 }));
    expect((await fleet.until(instance, 'destroyed')).kill_cause).toBe('budget');
  }, 180_000);

  it('a first start names the disk, and the next one works once there is room', async (test) => {
    const { dataDir, fill, free } = smallDisk(test);
    const starts = [() => startEmbeddedPostgres({ dataDir }), () => startEmbeddedTemporal({ ...anyPorts, dataDir })];
    fill();
    for (const start of [...starts, starts[1]])
      await expect(start()).rejects.toThrow(/^[^\n]*the disk that holds \S+ is full[^\n]*$/);
    expect(readdirSync(embeddedTemporalDir(dataDir)).join()).not.toContain('set-aside');
    free();
    for (const start of starts) await (await start()).stop();
  });
});
