// The thread that runs the embedded database. It posts `ThreadMessage`s, and closes on receiving any message.
import { rmSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';
import { servePglite } from './pglite-server.js';
import { reclaimSpace } from './pglite-upkeep.js';

export type ThreadMessage = { kind: 'listening' } | { kind: 'crashed'; reason: string };

/** The last makes the upkeep sample a tenth of the usual rows, which clients wait for. */
const settings = ['shared_buffers=32MB', 'max_wal_size=128MB', 'default_statistics_target=10'];
const upkeepIntervalMs = 5 * 60_000;
const { databaseDir, socketPath } = workerData as { databaseDir: string; socketPath: string };

const post = (message: ThreadMessage): void => parentPort?.postMessage(message);

/**
 * After a PANIC or a FATAL error, as on a full disk, Postgres must start again and recover from its log. PGlite would
 * go on calling it for ever, so the thread ends here.
 */
function endOnCrash(line: string): boolean {
  const reason = /^(?:[\d-]+ [\d:.]+ \S+ \[\d+\] )?(?:PANIC|FATAL): +(.*)/.exec(line)?.[1];
  if (reason === undefined) return false;
  post({ kind: 'crashed', reason });
  process.exit(1);
}

const db = await PGlite.create(databaseDir, {
  startParams: [...PGlite.defaultStartParams, ...settings.flatMap((setting) => ['-c', setting])],
  onStderr: endOnCrash,
});
rmSync(socketPath, { force: true });
const server = await servePglite(db, socketPath);

// A round that fails, as on a full disk, leaves the database readable, and the next round makes up for it.
const upkeep = setInterval(() => reclaimSpace(server).catch(() => {}), upkeepIntervalMs);

parentPort?.once('message', async () => {
  clearInterval(upkeep);
  await server.close();
  await db.close();
  process.exit(0);
});
post({ kind: 'listening' });
