import { type ExecFileException, execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { packageRoot } from '../package-files.js';
import type { ThreadMessage } from './pglite-thread.js';
import { openSocketDir } from './socket-dir.js';
import { storageProblem } from './storage.js';
import { type Running, supervise } from './supervise.js';

export interface EmbeddedPostgres {
  url: string;
  stop(): Promise<void>;
}

const compiled = (name: string): string => join(packageRoot, 'dist', 'workers', 'embedded', name);

export const embeddedDatabaseDir = (dataDir: string): string => resolve(dataDir, 'postgres');

export const socketUrl = (socketDir: string): string =>
  `postgres://postgres@localhost/postgres?host=${encodeURIComponent(socketDir)}&port=5432&sslmode=disable`;

/**
 * PGlite on a thread of its own, behind a unix socket that only this user can reach. The caller holds the data lock.
 * All connections share one session: an open transaction makes the others wait, advisory locks exclude nobody,
 * `SET` without `LOCAL` leaks, and named statements collide.
 */
export async function startEmbeddedPostgres(options: {
  dataDir: string;
  onProgress?: (message: string) => void;
}): Promise<EmbeddedPostgres> {
  const { dataDir, onProgress = () => {} } = options;
  const socketDir = openSocketDir(dataDir);
  const databaseDir = embeddedDatabaseDir(dataDir);
  if (!existsSync(databaseDir)) {
    onProgress('Creating the embedded database…');
    await createDatabase(dataDir).catch((error: ExecFileException) => {
      socketDir.close();
      const cause = error.signal
        ? `it was interrupted by ${error.signal}`
        : (storageProblem(dataDir, messageOf(error)) ?? oneLine(error.stderr || messageOf(error), 300));
      throw new DroverError(
        'unavailable',
        `The embedded database was not created: ${cause}. The next start begins it again.`,
      );
    });
  }
  try {
    const start = (): Promise<Running> => startThread(databaseDir, join(socketDir.path, '.s.PGSQL.5432'));
    const server = await supervise('The embedded database', start, onProgress);
    return { url: socketUrl(socketDir.path), stop: () => server.stop().finally(socketDir.close) };
  } catch (error) {
    socketDir.close();
    const problem = storageProblem(databaseDir, messageOf(error));
    const cause =
      problem === null
        ? `${messageOf(error)}\nIf it is damaged, move it away and run: drover restore FILE`
        : `${problem}.`;
    throw new DroverError('unavailable', `Cannot open the embedded database in ${databaseDir}: ${cause}`);
  }
}

/** Works in a scratch folder, so that a start that is cut short leaves no half-made database. */
async function createDatabase(dataDir: string): Promise<void> {
  const prefix = 'postgres-new-';
  for (const name of await readdir(dataDir)) {
    if (name.startsWith(prefix)) await rm(join(dataDir, name), { recursive: true, force: true, maxRetries: 5 });
  }
  const scratch = await mkdtemp(resolve(dataDir, prefix));
  // A process of its own, because skipping the optimising compiler nearly halves this one-off job.
  await promisify(execFile)(process.execPath, ['--liftoff-only', compiled('pglite-init.js'), scratch], { env: {} });
  await rename(scratch, embeddedDatabaseDir(dataDir));
}

async function startThread(databaseDir: string, socketPath: string): Promise<Running> {
  // PGlite takes a folder without this file for an empty one, and would write a new database over the rest.
  const names = readdirSync(databaseDir);
  if (names.includes('base') && !names.includes('PG_VERSION')) throw new Error('its file PG_VERSION is missing');

  const thread = new Worker(compiled('pglite-thread.js'), { workerData: { databaseDir, socketPath }, execArgv: [] });
  let reason = 'its thread ended';
  thread.on('error', (error) => {
    reason = messageOf(error);
  });
  const ended = new Promise<string>((end) => thread.on('exit', () => end(reason)));
  await new Promise<void>((listening, fail) => {
    thread.on('message', (message: ThreadMessage) => {
      if (message.kind === 'listening') listening();
      else reason = message.reason;
    });
    void ended.then(() => fail(new Error(reason)));
  });
  return {
    ended,
    async stop() {
      thread.postMessage('stop');
      const impatience = setTimeout(() => thread.terminate(), 10_000);
      await ended;
      clearTimeout(impatience);
    },
  };
}
