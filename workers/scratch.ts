import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { dayMs } from '../domain/time.js';

const removal = { recursive: true, force: true, maxRetries: 5 };
const endingSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const thisHost = createHash('sha256').update(hostname()).digest('hex').slice(0, 8);
const scratchName = /\.drover-([0-9a-f]{8})-(\d+)-\d+\.partial$/;

const inUse = new Set<string>();
let made = 0;

/** A write that is still under way can add a file after the folder was listed, and Node's own retries do not list it again. */
function removeNow(path: string, triesLeft = 5): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    if (triesLeft > 1) removeNow(path, triesLeft - 1);
  }
}

/** With its listeners gone, the signal ends the process as it would have. */
function removeAndEnd(signal: NodeJS.Signals): void {
  for (const each of endingSignals) process.off(each, removeAndEnd);
  for (const path of inUse) removeNow(path);
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
}

/**
 * Gives `work` a path that begins with `prefix`, and removes what is there when it ends or a signal ends the process.
 * The name says whose it is, so that `removeAbandonedScratch` can tell when that process was killed outright.
 */
export async function withScratch<T>(prefix: string, work: (path: string) => Promise<T>): Promise<T> {
  made += 1;
  const path = `${prefix}.drover-${thisHost}-${process.pid}-${made}.partial`;
  if (inUse.size === 0) for (const signal of endingSignals) process.on(signal, removeAndEnd);
  inUse.add(path);
  try {
    // In a container, a process that was killed had the same id as this one.
    await rm(path, removal).catch(() => {});
    return await work(path);
  } finally {
    await rm(path, removal).catch(() => {});
    inUse.delete(path);
    if (inUse.size === 0) for (const signal of endingSignals) process.off(signal, removeAndEnd);
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

async function isAbandoned(path: string): Promise<boolean> {
  const [, host, pid] = scratchName.exec(path) ?? [];
  if (host === undefined) return false;
  if (host === thisHost && !isRunning(Number(pid))) return true;
  return Date.now() - (await stat(path)).mtimeMs > dayMs;
}

/** Removes what killed processes left in `dir`. Another host's is taken for abandoned after a day. It never fails. */
export async function removeAbandonedScratch(dir: string): Promise<void> {
  for (const name of await readdir(dir).catch(() => [])) {
    const path = join(dir, name);
    if (await isAbandoned(path).catch(() => false)) await rm(path, removal).catch(() => {});
  }
}
