import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, vi } from 'vitest';
import { packageRoot } from '../../workers/package-files.js';

export interface Ending {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface DroverChild {
  pid: number;
  ended: Promise<Ending>;
  /** Waits until it has printed this, and answers with all its output so far. */
  prints(text: string): Promise<string>;
  /** Signals its whole process group, as a terminal does. */
  signal(name: NodeJS.Signals): void;
}

/** The built `drover` command with only these variables, run in the data folder. It ends with the current test. */
export function spawnDrover(args: string[], env: Record<string, string | undefined>, root = packageRoot): DroverChild {
  const { PATH, HOME, XDG_CACHE_HOME, DROVER_TEMPORAL_CLI } = process.env;
  const child = spawn(process.execPath, [join(root, 'bin/drover.js'), ...args], {
    cwd: env.DROVER_DATA_DIR,
    env: { PATH, HOME, XDG_CACHE_HOME, DROVER_TEMPORAL_CLI, ...env },
    detached: true,
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  const pid = Number(child.pid);
  onTestFailed(() => console.error(`drover ${args.join(' ')}:\n${output.stdout.slice(-6000)}${output.stderr}`));
  onTestFinished(async () => {
    child.kill('SIGTERM');
    await ended;
  }, 60_000);
  return {
    pid,
    ended,
    async prints(text) {
      await vi.waitFor(() => expect(output.stdout + output.stderr).toContain(text), 90_000);
      return output.stdout + output.stderr;
    },
    signal: (name) => void process.kill(-pid, name),
  };
}

export const runDrover = (args: string[], env: Record<string, string | undefined>): Promise<Ending> =>
  spawnDrover(args, env).ended;
