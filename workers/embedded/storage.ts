import { isDiskFull } from '../../adapters/disk.js';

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
