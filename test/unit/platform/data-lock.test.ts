import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { dataDirHolder, lockDataDir } from '../../../workers/embedded/data-lock.js';
import { tempDir } from '../../support/temp-dir.js';

describe('the lock on the data folder', () => {
  it('names the process that holds it, and is free as soon as that one is killed', async () => {
    const dataDir = join(tempDir(), 'deep'.repeat(30));
    const script = `
      const { lockDataDir } = await import('./workers/embedded/data-lock.ts');
      await lockDataDir(process.argv[1]);
      console.log('held');
      process.stdin.resume();`;
    const holder = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script, dataDir]);
    await once(holder.stdout, 'data');
    await expect(lockDataDir(dataDir)).rejects.toThrow(`Another drover (process ${holder.pid}) is using ${dataDir}.`);

    holder.kill('SIGKILL');
    await once(holder, 'exit');
    const lock = await lockDataDir(dataDir);
    expect(await dataDirHolder(dataDir)).toBe(process.pid);
    await lock.release();
    expect(await dataDirHolder(dataDir)).toBeNull();
  });

  it('goes to at most one of many that ask at once', async () => {
    const dataDir = tempDir();
    const claims = await Promise.allSettled(Array.from({ length: 8 }, () => lockDataDir(dataDir)));
    const locks = claims.flatMap((claim) => (claim.status === 'fulfilled' ? [claim.value] : []));
    await Promise.all(locks.map((lock) => lock.release()));
    expect(locks.length).toBeLessThanOrEqual(1);
  });

  it('names the variable when the folder cannot be made', async () => {
    await expect(lockDataDir(join(tempDir({ file: '' }), 'file'))).rejects.toThrow('Set DROVER_DATA_DIR');
  });
});
