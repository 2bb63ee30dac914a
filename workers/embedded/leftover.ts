import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const graceMs = 5000;

/**
 * Ends the server that a killed drover left running. Process ids are reused, so the one in `pidFile` is touched only
 * while its command line holds `mark`.
 */
export async function endLeftover(pidFile: string, mark: string): Promise<void> {
  if (!existsSync(pidFile)) return;
  const pid = Number(readFileSync(pidFile, 'utf8'));
  const isLeftover = (): boolean => Number.isInteger(pid) && pid > 1 && commandLineOf(pid).includes(mark);
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    if (!isLeftover()) break;
    try {
      process.kill(pid, signal);
    } catch {
      // It ended by itself in between.
    }
    for (const deadline = Date.now() + graceMs; isLeftover() && Date.now() < deadline; ) await sleep(25);
  }
  rmSync(pidFile, { force: true });
}

function commandLineOf(pid: number): string {
  if (process.platform !== 'linux') {
    return spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '';
  }
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}
