import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { msToTs, optionalTsToMs } from '@temporalio/common';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { checkTemporal } from '../../scripts/doctor/servers.js';
import { embeddedTemporalDir, startEmbeddedTemporal } from '../../workers/embedded/temporal.js';
import { findTemporalCli } from '../../workers/embedded/temporal-cli.js';
import { embeddedTemporalFile } from '../../workers/embedded/temporal-files.js';
import { readEnvironment } from '../../workers/environment.js';
import { eventually } from '../support/fleet.js';
import { isolatedVariables } from '../support/isolated.js';
import { temporalPid } from '../support/private-temporal.js';
import { scratchDir } from '../support/servers.js';

const anyPorts = { port: 0, uiPort: 0, cli: process.env.DROVER_TEMPORAL_CLI };

async function open(dataDir: string) {
  const [onProgress, onSetAside] = [vi.fn(), vi.fn()];
  const server = await startEmbeddedTemporal({ ...anyPorts, dataDir, onProgress, onSetAside });
  const connection = Connection.lazy({ address: server.address, interceptors: [] });
  const { workflow } = new Client({ connection });
  return {
    onProgress,
    onSetAside,
    address: server.address,
    workflow,
    service: connection.workflowService,
    begin: (workflowId: string) => workflow.start('waits', { taskQueue: 'nobody', workflowId }),
    stop: () => connection.close().then(server.stop),
  };
}

async function start(dataDir: string) {
  const server = await open(dataDir);
  onTestFinished(server.stop);
  return server;
}

/** A data folder with the running workflow `kept`, from a server that stopped in good order. */
let sound: string;
beforeAll(async () => {
  sound = scratchDir();
  const server = await open(sound);
  await server.begin('kept');
  await eventually(async () => expect((await server.workflow.count()).count).toBe(1));
  await server.stop();
  sql('pragma wal_checkpoint(truncate)')(embeddedTemporalFile(sound));
});

function copyOfSound(change: (file: string) => void = () => {}): string {
  const dataDir = scratchDir();
  cpSync(sound, dataDir, { recursive: true });
  change(embeddedTemporalFile(dataDir));
  return dataDir;
}

const sql = (statement: string) => (file: string) => execFileSync('sqlite3', [file, statement], { encoding: 'utf8' });

const overwritePageOf = (table: string) => (file: string) => {
  const page = Number(sql(`select rootpage from sqlite_master where name = '${table}'`)(file));
  writeFileSync(file, readFileSync(file).fill(0xaa, (page - 1) * 4096, page * 4096));
};

const foldersAside = (dataDir: string): string[] =>
  readdirSync(embeddedTemporalDir(dataDir))
    .filter((name) => name.startsWith('set-aside-'))
    .sort();

const doctor = (dataDir: string) => checkTemporal(readEnvironment(isolatedVariables(dataDir), dataDir));

const damages: [string, (file: string) => void, string][] = [
  ['is empty', (file) => truncateSync(file), 'no such table: namespaces'],
  ['is cut short', (file) => truncateSync(file, 300_000), 'malformed'],
  ['holds garbage', (file) => writeFileSync(file, 'garbage '.repeat(10_000)), 'file is not a database'],
  ['has a damaged page that the start reads', overwritePageOf('shards'), 'malformed'],
  ['has a damaged page that the start does not read', overwritePageOf('history_node'), 'malformed'],
  ['has a record that does not decode', sql("update cluster_metadata_info set data = x'ffff'"), 'deserializing'],
  ['lacks its first row', sql('delete from namespace_metadata'), 'namespace metadata'],
  ['lacks a table of this version', sql('drop table executions_visibility'), 'no such table'],
  ['lacks a column of this version', sql('alter table executions_visibility drop column memo'), 'memo'],
];

describe("the embedded Temporal server's file", () => {
  it.each(damages)('fails the doctor, and is set aside, when it %s', async (_, damage, words) => {
    const dataDir = copyOfSound(damage);
    expect(await doctor(dataDir)).toEqual({ verdict: 'failed', detail: expect.stringMatching(`is damaged.*${words}`) });
    expect(foldersAside(dataDir)).toEqual([]);

    const server = await start(dataDir);
    await eventually(() => server.begin('kept').then(() => expect(server.onSetAside).toHaveBeenCalled()));
    const [aside] = foldersAside(dataDir);
    expect(server.onSetAside.mock.calls).toEqual([[expect.stringMatching(`${words}.*${aside}`)]]);
    expect(server.onProgress).toHaveBeenCalledWith(server.onSetAside.mock.calls[0][0]);
    expect(readdirSync(join(embeddedTemporalDir(dataDir), aside))).toContain('temporal.db');
  });

  it('is set aside when the server is killed while it makes its tables', async () => {
    const dataDir = scratchDir();
    const starting = open(dataDir);
    await vi.waitFor(() => expect(existsSync(embeddedTemporalFile(dataDir))).toBe(true), {
      interval: 1,
      timeout: 60_000,
    });
    process.kill(temporalPid(dataDir), 'SIGKILL');
    await expect(starting).rejects.toThrow('SIGKILL');
    expect((await doctor(dataDir)).detail).toContain('its first start was cut short');

    const server = await start(dataDir);
    await server.begin('new');
    expect(server.onSetAside.mock.calls).toEqual([[expect.stringContaining('its first start was cut short')]]);
  });

  it('is set aside with its log files when the server dies later, but not twice in a row', async () => {
    const dataDir = copyOfSound();
    const file = embeddedTemporalFile(dataDir);
    for (const day of [1, 2, 3]) mkdirSync(join(embeddedTemporalDir(dataDir), `set-aside-2020010${day}`));
    const server = await start(dataDir);
    const ruin = (): void => {
      process.kill(temporalPid(dataDir), 'SIGKILL');
      for (const path of [file, `${file}-wal`]) writeFileSync(path, 'garbage '.repeat(10_000));
    };
    const says = (words: string) =>
      eventually(() => expect(server.onProgress).toHaveBeenCalledWith(expect.stringContaining(words)));

    ruin();
    await says('is back');
    await eventually(() => server.begin('kept'));
    const aside = foldersAside(dataDir);
    expect(aside).toEqual(['set-aside-20200102', 'set-aside-20200103', expect.any(String)]);
    expect(readFileSync(join(embeddedTemporalDir(dataDir), aside[2], 'temporal.db'), 'utf8')).toContain('garbage');

    ruin();
    await says('Check the disk');
    expect(foldersAside(dataDir)).toEqual(aside);
  });

  it.each<[string, (file: string) => void]>([
    ['a write-ahead log of garbage', (file) => writeFileSync(`${file}-wal`, 'garbage '.repeat(10_000))],
    ['an index of garbage for that log', (file) => writeFileSync(`${file}-shm`, 'garbage '.repeat(4096))],
  ])('keeps its workflows beside %s', async (_, change) => {
    const dataDir = copyOfSound(change);
    expect((await doctor(dataDir)).verdict).toBe('ok');
    const server = await start(dataDir);
    expect((await server.workflow.getHandle('kept').describe()).status.name).toBe('RUNNING');
    expect(foldersAside(dataDir)).toEqual([]);
  });

  it('gets its namespace back if that is missing', async () => {
    const server = await start(copyOfSound(sql("delete from namespaces where name = 'default'")));
    await server.begin('kept');
    expect(server.onSetAside).not.toHaveBeenCalled();
  });

  it('is kept when a search or a name makes the server log what sounds like damage', async () => {
    const dataDir = copyOfSound();
    const server = await start(dataDir);
    const query = `BuildIds = 'a" OR stray:"b'`;
    await expect(server.service.listWorkflowExecutions({ namespace: 'default', query })).rejects.toThrow();
    await eventually(() =>
      expect(readFileSync(join(embeddedTemporalDir(dataDir), 'server.log'), 'utf8')).toContain('no such column: stray'),
    );
    await server.begin('database disk image is malformed (11)');
    expect((await server.workflow.getHandle('kept').describe()).status.name).toBe('RUNNING');
    expect(server.onProgress).not.toHaveBeenCalled();
  });

  it('is kept while another program has the port', async () => {
    const dataDir = copyOfSound();
    const server = await start(dataDir);
    process.kill(temporalPid(dataDir), 'SIGKILL');
    const other = createServer((socket) => socket.destroy());
    other.on('error', () => setTimeout(() => other.listen(Number(server.address.split(':')[1]), '127.0.0.1'), 5));
    other.emit('error');
    await eventually(() =>
      expect(server.onProgress).toHaveBeenCalledWith(expect.stringMatching(/using it.*DROVER_TEMPORAL_PORT/)),
    );
    other.close();
    await eventually(async () =>
      expect((await server.workflow.getHandle('kept').describe()).status.name).toBe('RUNNING'),
    );
    expect(foldersAside(dataDir)).toEqual([]);
  });

  it('is kept when the server may not open it', async () => {
    const dataDir = copyOfSound((file) => chmodSync(file, 0));
    const cli = join(dataDir, 'unprivileged');
    // Root may open any file, unless it gives that right up.
    const asUser = process.getuid?.() === 0 ? 'setpriv --bounding-set=-dac_override,-dac_read_search' : '';
    writeFileSync(cli, `#!/bin/sh\nexec ${asUser} '${await findTemporalCli(anyPorts)}' "$@"\n`, { mode: 0o755 });
    await expect(startEmbeddedTemporal({ ...anyPorts, dataDir, cli })).rejects.toThrow(
      /Check their owner and permissions.$/,
    );
    expect(foldersAside(dataDir)).toEqual([]);
  });

  it('is kept when the server fails for an unknown cause, which is told without the stack trace', async () => {
    const dataDir = copyOfSound();
    const cli = join(dataDir, 'panics');
    writeFileSync(
      cli,
      '#!/bin/sh\nprintf "panic: no luck\\n\\ngoroutine 1 [running]:\\nmain.main()\\n" >&2\nexit 2\n',
      { mode: 0o755 },
    );
    await expect(startEmbeddedTemporal({ ...anyPorts, dataDir, cli })).rejects.toThrow(
      /\(exit code 2\): panic: no luck\nIts log is/,
    );
    expect(foldersAside(dataDir)).toEqual([]);
  });
});

describe('the embedded Temporal server', () => {
  it('keeps ended workflows for a week, where it kept them for a day too, and leaves a longer time alone', async () => {
    const dataDir = scratchDir();
    const days: number[] = [];
    for (const next of ['1 day', '30 days', '30 days'] as const) {
      const { service, stop } = await open(dataDir);
      const { config } = await service.describeNamespace({ namespace: 'default' });
      days.push(Number(optionalTsToMs(config?.workflowExecutionRetentionTtl)) / 86_400_000);
      await service.updateNamespace({ namespace: 'default', config: { workflowExecutionRetentionTtl: msToTs(next) } });
      await stop();
    }
    expect(days).toEqual([7, 7, 30]);
  });
});
