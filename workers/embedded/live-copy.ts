import { constants } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { freeBytes } from '../../adapters/disk.js';

const attempts = 3;
const logFolder = 'pg_wal';
/** Left for the running database and for the copy's recovery, both of which write meanwhile. */
const spareBytes = 256 * 2 ** 20;

/** Postgres removes files as it runs, and its log has that removal. */
function unlessGone<T>(step: Promise<T>, instead: T): Promise<T> {
  return step.catch((error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? instead : Promise.reject(error)));
}

async function bytesUnder(dir: string): Promise<number> {
  let bytes = 0;
  for (const name of await readdir(dir, { recursive: true })) {
    bytes += (await unlessGone(stat(join(dir, name)), null))?.size ?? 0;
  }
  return bytes;
}

async function copyFolder(from: string, to: string, except?: string): Promise<void> {
  await mkdir(to, { recursive: true, mode: 0o700 });
  const entries = await unlessGone(readdir(from, { withFileTypes: true }), []);
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isFile()) await unlessGone(copyFile(source, target, constants.COPYFILE_FICLONE), undefined);
    else if (entry.isDirectory() && entry.name !== except) await copyFolder(source, target);
  }
}

/**
 * Copies the files of a running database without taking its one session, as Postgres's base backup does. They change
 * meanwhile, but the write-ahead log is copied last, and holds in full every page that has changed since the last
 * checkpoint. So the copy recovers, as after a crash, to one moment. That holds only if no other checkpoint came between.
 *
 * Answers false, and leaves nothing, if the disk has no room or checkpoints kept coming between.
 */
export async function copyLiveDatabase(from: string, to: string, checkpoint: () => Promise<void>): Promise<boolean> {
  const lastCheckpoint = (): Promise<Buffer> => readFile(join(from, 'global', 'pg_control'));
  for (let attempt = 0; attempt < attempts; attempt += 1) {
    if (freeBytes(from) < (await bytesUnder(from)) + spareBytes) return false;
    // It shortens the recovery.
    await checkpoint();
    const before = await lastCheckpoint();
    await copyFolder(from, to, logFolder);
    await copyFolder(join(from, logFolder), join(to, logFolder));
    if (before.equals(await lastCheckpoint())) return true;
    await rm(to, { recursive: true, force: true });
  }
  return false;
}
