import { statfsSync } from 'node:fs';

/** A server fails before the last byte is taken, because it writes whole files and gives some back when it fails. */
const leastFreeBytes = 32 * 2 ** 20;

/** The room left on the disk that holds `dir`. Unbounded when the file system does not say. */
export function freeBytes(dir: string): number {
  try {
    const { bavail, bsize, blocks, files, ffree } = statfsSync(dir);
    if (files > 0 && ffree === 0) return 0;
    return blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

export const isDiskFull = (dir: string): boolean => freeBytes(dir) < leastFreeBytes;
