import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPorts } from '../../workers/embedded/ports.js';
import { embeddedTemporalDir, startEmbeddedTemporal } from '../../workers/embedded/temporal.js';
import type { PrivateServer } from './real-postgres.js';

export const temporalPid = (dataDir: string): number =>
  Number(readFileSync(join(embeddedTemporalDir(dataDir), 'server.pid'), 'utf8'));

export async function privateTemporal(
  flags: string[] = [],
): Promise<PrivateServer & { address: string; uiUrl: string }> {
  const dataDir = mkdtempSync(join(tmpdir(), 'drover-test-temporal-'));
  const options = {
    dataDir,
    flags,
    cli: process.env.DROVER_TEMPORAL_CLI,
    ...(await findPorts({ port: 0, uiPort: 0 })),
  };
  let server = await startEmbeddedTemporal({ ...options, onProgress: console.error });
  return {
    address: server.address,
    uiUrl: server.uiUrl,
    async start() {
      server = await startEmbeddedTemporal(options);
    },
    stop: () => server.stop(),
    kill() {
      process.kill(temporalPid(dataDir), 'SIGKILL');
      return server.stop();
    },
    remove: () => server.stop().then(() => rmSync(dataDir, { recursive: true, force: true })),
  };
}
