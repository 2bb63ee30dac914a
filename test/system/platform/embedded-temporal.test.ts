import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { embeddedTemporalDir, startEmbeddedTemporal } from '../../../workers/embedded/temporal.js';
import { temporalPid } from '../../support/private-temporal.js';
import { scratchDir, temporalAddress } from '../../support/servers.js';

const anyPorts = { port: 0, uiPort: 0, cli: process.env.DROVER_TEMPORAL_CLI };

describe('the embedded Temporal server', () => {
  it('comes back by itself after a crash, with its workflows, and never sees a secret', async () => {
    vi.stubEnv('VAST_API_KEY', 'vast-secret');
    onTestFinished(() => void vi.unstubAllEnvs());
    const dataDir = scratchDir();
    const onProgress = vi.fn();
    const server = await startEmbeddedTemporal({ ...anyPorts, dataDir, namespace: 'herd', onProgress });
    onTestFinished(server.stop);
    const connection = await Connection.connect({ address: server.address });
    onTestFinished(() => connection.close());
    const { workflow } = new Client({ connection, namespace: 'herd' });
    const handle = await workflow.start('waits', { taskQueue: 'nobody', workflowId: 'kept' });
    if (process.platform === 'linux') {
      expect(readFileSync(`/proc/${temporalPid(dataDir)}/environ`, 'utf8')).not.toContain('vast-secret');
    }

    process.kill(temporalPid(dataDir), 'SIGKILL');
    await vi.waitFor(() => expect(onProgress).toHaveBeenCalledWith(expect.stringContaining('is back')), 60_000);
    await vi.waitFor(async () => expect((await handle.describe()).status.name).toBe('RUNNING'), 60_000);
    await vi.waitFor(async () => expect((await fetch(server.uiUrl)).status).toBe(200), 60_000);

    const pid = temporalPid(dataDir);
    await server.stop();
    expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  });

  it('names the variable of a busy port, and spares a stranger that has the process id of its pid file', async () => {
    const dataDir = scratchDir();
    const stranger = spawn('sleep', ['600']);
    mkdirSync(embeddedTemporalDir(dataDir));
    writeFileSync(join(embeddedTemporalDir(dataDir), 'server.pid'), String(stranger.pid));
    const busy = Number(temporalAddress().split(':')[1]);

    await expect(startEmbeddedTemporal({ ...anyPorts, dataDir, uiPort: busy })).rejects.toThrow(
      `Cannot listen on 127.0.0.1:${busy}: another program is using it. Choose another with DROVER_TEMPORAL_UI_PORT.`,
    );
    stranger.kill('SIGINT');
    expect(await once(stranger, 'exit')).toEqual([null, 'SIGINT']);
  });

  it('repeats the last words of a server that fails to start', async () => {
    const dataDir = scratchDir();
    const cli = join(dataDir, 'broken');
    writeFileSync(cli, '#!/bin/sh\necho "unknown flag" >&2\nexit 3\n', { mode: 0o755 });
    await expect(startEmbeddedTemporal({ ...anyPorts, dataDir, cli })).rejects.toThrow('(exit code 3): unknown flag');
  });
});
