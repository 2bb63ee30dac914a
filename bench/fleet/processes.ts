import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { packageRoot } from '../../workers/package-files.js';

export type Variables = Record<string, string> & { DROVER_DATA_DIR: string };

export const bin = join(packageRoot, 'bin/drover.js');

export function optionsFor(env: Variables): { cwd: string; env: NodeJS.ProcessEnv } {
  const { PATH, HOME, XDG_CACHE_HOME, DROVER_TEMPORAL_CLI } = process.env;
  return { cwd: env.DROVER_DATA_DIR, env: { PATH, HOME, XDG_CACHE_HOME, DROVER_TEMPORAL_CLI, ...env } };
}

/** Resolves when it says that it is ready. Its warnings are passed on. */
export function startDrover(command: 'api' | 'worker' | 'up', env: Variables): Promise<ChildProcess> {
  const child = spawn(process.execPath, [bin, command], { ...optionsFor(env), stdio: ['ignore', 'pipe', 'inherit'] });
  process.once('exit', () => child.kill());
  return new Promise((resolve, reject) => {
    createInterface({ input: child.stdout }).on('line', (line) => {
      if (line.includes('drover is ready')) resolve(child);
      if (line.includes('"level":"error"')) console.error(line);
    });
    child.once('exit', (code) => reject(new Error(`drover ${command} ended with ${code}.`)));
  });
}

export async function stopDrover(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.kill()) await once(child, 'exit');
}

export const runCommand = (args: string[], env: Variables): Promise<unknown> =>
  promisify(execFile)(process.execPath, [bin, ...args], optionsFor(env));

export function commandSeconds(args: string[], env: Variables): number {
  const startMs = performance.now();
  execFileSync(process.execPath, [bin, ...args], optionsFor(env));
  return (performance.now() - startMs) / 1000;
}

/** User and system time so far. Linux only, as is `peakMemoryMb`. */
export function cpuSeconds(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

export function peakMemoryMb(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}
