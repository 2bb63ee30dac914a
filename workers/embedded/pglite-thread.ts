// The thread that runs the embedded database. It posts one message when it listens, and closes on receiving one.
import { rmSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';
import { servePglite } from './pglite-server.js';

const upkeepIntervalMs = 5 * 60_000;
const { databaseDir, socketPath } = workerData as { databaseDir: string; socketPath: string };

const db = await PGlite.create(databaseDir, {
  startParams: [...PGlite.defaultStartParams, '-c', 'shared_buffers=32MB', '-c', 'max_wal_size=128MB'],
});
rmSync(socketPath, { force: true });
const server = await servePglite(db, socketPath);

// PGlite has no background processes, so nothing else would reclaim dead rows or recycle the write-ahead log.
const upkeep = setInterval(() => server.run(['VACUUM (ANALYZE)', 'CHECKPOINT']), upkeepIntervalMs);

parentPort?.once('message', async () => {
  clearInterval(upkeep);
  await server.close();
  await db.close();
  process.exit(0);
});
parentPort?.postMessage('listening');
