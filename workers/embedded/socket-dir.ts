import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DroverError, messageOf } from '../../domain/errors.js';

/** A unix socket's path has at most 104 bytes on macOS, and its own name takes some. */
const longestDirBytes = 80;

/** The data folder's place for unix sockets, closed to other users, under a path that is short enough for them. */
export function openSocketDir(dataDir: string): { path: string; close(): void } {
  const path = resolve(dataDir, 'run');
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    chmodSync(path, 0o700);
  } catch (error) {
    throw new DroverError(
      'invalid',
      `Cannot use the data folder ${dataDir}: ${messageOf(error)}\nSet DROVER_DATA_DIR to a folder that you can write to.`,
    );
  }
  if (Buffer.byteLength(path) <= longestDirBytes) return { path, close: () => {} };

  const shortDir = mkdtempSync('/tmp/drover-');
  symlinkSync(path, join(shortDir, 'run'));
  return { path: join(shortDir, 'run'), close: () => rmSync(shortDir, { recursive: true, force: true }) };
}
