import { statfsSync } from 'node:fs';

/** A server fails before the last byte is taken, because it writes whole files and gives some back when it fails. */
const leastFreeBytes = 32 * 2 ** 20;

export function isDiskFull(dir: string): boolean {
  try {
    const { bavail, bsize, blocks, files, ffree } = statfsSync(dir);
    // Some file systems report no size, or no count of files.
    return (blocks > 0 && bavail * bsize < leastFreeBytes) || (files > 0 && ffree === 0);
  } catch {
    return false;
  }
}

export const fullDisk = (dir: string): string => `the disk that holds ${dir} is full. Free some space`;

/** Why a server cannot use `dir`, if the cause is the disk or a permission and not the data. `words` are the server's. */
export function storageProblem(dir: string, words: string): string | null {
  if (isDiskFull(dir) || /no space left|disk is full|disk quota|ENOSPC|EDQUOT/i.test(words)) {
    return fullDisk(dir);
  }
  if (/permission denied|read-?only (database|file system)|unable to open database file|EACCES|EROFS/i.test(words)) {
    return `it may not read or write its files in ${dir}. Check their owner and permissions`;
  }
  return null;
}
