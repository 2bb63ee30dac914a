// The thread that runs the embedded database. It posts `ThreadMessage`s, and closes on receiving any message.
import { rmSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';
import { servePglite } from './pglite-server.js';

export type ThreadMessage = { kind: 'listening' } | { kind: 'crashed'; reason: string };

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
  startParams: [...PGlite.defaultStartParams, '-c', 'shared_buffers=32MB', '-c', 'max_wal_size=128MB'],
  onStderr: endOnCrash,
});
rmSync(socketPath, { force: true });
const server = await servePglite(db, socketPath);

// PGlite has no background processes, so nothing else would reclaim dead rows or recycle the write-ahead log.
// A round that fails, as on a full disk, leaves the database readable, and the next round makes up for it.
const upkeep = setInterval(() => server.run(['VACUUM (ANALYZE)', 'CHECKPOINT']).catch(() => {}), upkeepIntervalMs);

parentPort?.once('message', async () => {
  clearInterval(upkeep);
  await server.close();
  await db.close();
  process.exit(0);
});
post({ kind: 'listening' });
