import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { messageOf } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';

export interface ShellCommand {
  command: string;
  cwd: string;
  /** All of its variables: it inherits none. */
  env: Record<string, string>;
}

export interface ShellOutcome {
  stdout: string;
  stderr: string;
  /** Null when it exited with 0 within its limits. */
  problem: string | null;
}

/**
 * The command comes in a variable, so that no command line shows it. Descriptor 3 is a pipe from drover that carries
 * nothing: it closes if drover dies, and the first line then kills the process group.
 */
const launcher = `{ read -r _ <&3; kill -9 0; } >/dev/null 2>&1 &
(eval "unset DROVER_COMMAND; $DROVER_COMMAND") 3<&-
code=$?
{ kill $!; wait $!; } 2>/dev/null
exit $code`;

const exitMeanings: Record<number, string> = {
  126: ': a program that it names cannot be run',
  127: ': a program that it names was not found',
};

/** Runs the command in a process group of its own, and kills that group however it ends. */
export function runShell(
  { command, cwd, env }: ShellCommand,
  limits: { timeoutMs: number; maxMib: number; signal: AbortSignal },
): Promise<ShellOutcome> {
  const child = spawn('/bin/sh', ['-c', launcher], {
    cwd,
    env: { ...env, DROVER_COMMAND: command },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  let problem: string | null = null;
  let bytes = 0;

  function killGroup(): void {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // Nothing of it is left.
    }
  }
  function stop(why: string): void {
    problem ??= why;
    if (child.exitCode === null && child.signalCode === null) killGroup();
    for (const stream of child.stdio) stream?.destroy();
  }
  function collect(stream: Readable | null): () => string {
    const chunks: Buffer[] = [];
    stream?.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > limits.maxMib * 2 ** 20) stop(`it printed over ${limits.maxMib} MiB`);
      else chunks.push(chunk);
    });
    return () => new TextDecoder().decode(Buffer.concat(chunks));
  }

  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  const deadline = setTimeout(stop, limits.timeoutMs, `it did not end in ${formatDuration(limits.timeoutMs / 1000)}`);
  const cancel = (): void => stop('drover is stopping');
  limits.signal.addEventListener('abort', cancel);
  child.on('error', (error) => stop(`it did not start: ${messageOf(error)}`)).on('exit', killGroup);
  return new Promise((resolve) =>
    child.on('close', (code, signal) => {
      clearTimeout(deadline);
      limits.signal.removeEventListener('abort', cancel);
      if (code === null) problem ??= `it was ended by ${signal}`;
      else if (code !== 0) problem ??= `it exited with ${code}${exitMeanings[code] ?? ''}`;
      resolve({ stdout: stdout(), stderr: stderr(), problem });
    }),
  );
}
