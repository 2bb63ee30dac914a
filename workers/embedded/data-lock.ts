import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { DroverError } from '../../domain/errors.js';
import { removeAbandonedScratch } from '../scratch.js';
import { openSocketDir } from './socket-dir.js';

export interface DataLock {
  release(): Promise<void>;
}

/**
 * Claims the data folder for this process. A claim is a listening socket, so the kernel ends it with its process.
 * Each claimant listens first and looks for others second: two that start together cannot both miss each other.
 */
export async function lockDataDir(dataDir: string): Promise<DataLock> {
  const dir = openSocketDir(dataDir);
  const claim = `lock-${process.pid}-${randomBytes(3).toString('hex')}`;
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(join(dir.path, claim)), 'listening');
  const release = async (): Promise<void> => {
    await new Promise((resolve) => server.close(resolve));
    dir.close();
  };

  const holder = await findHolder(dir.path, claim);
  if (holder === null) {
    await removeLeftovers(dataDir);
    return { release };
  }
  await release();
  throw new DroverError(
    'refused',
    `Another drover (process ${holder}) is using ${dataDir}. Stop it, or give this one another DROVER_DATA_DIR.`,
  );
}

/** A restore holds the lock, so one whose folder is still here was killed. */
async function removeLeftovers(dataDir: string): Promise<void> {
  await removeAbandonedScratch(dataDir);
  for (const name of readdirSync(dataDir).filter((each) => /^restoring(-\w{6}|\..+\.partial)$/.test(each))) {
    await rm(join(dataDir, name), { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
  }
}

export async function whileLocked<T>(dataDir: string, work: () => Promise<T>): Promise<T> {
  const { release } = await lockDataDir(dataDir);
  return work().finally(release);
}

/** The id of the process that holds the data folder, if one does. */
export async function dataDirHolder(dataDir: string): Promise<number | null> {
  const dir = openSocketDir(dataDir);
  try {
    return await findHolder(dir.path);
  } finally {
    dir.close();
  }
}

async function findHolder(dir: string, ownClaim?: string): Promise<number | null> {
  for (const claim of readdirSync(dir).filter((name) => name.startsWith('lock-') && name !== ownClaim)) {
    if (await isListening(join(dir, claim))) return Number(claim.split('-')[1]);
    if (ownClaim !== undefined) rmSync(join(dir, claim), { force: true });
  }
  return null;
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}
