import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { DroverError } from '../../domain/errors.js';

/**
 * A container's processes inherit two marks. One is the hard limit on file locks, which Linux does not enforce and which
 * outlasts `setsid` and `env -i`. The other is a variable, for a process whose limits a login has reset.
 */
const killMarked = `for _ in {1..100}; do
  found=
  for file in $(grep -lsE "^Max file locks +[^ ]+ +$1 " /proc/[0-9]*/limits
    grep -lsxzF "DROVER_CONTAINER=$1" /proc/[0-9]*/environ); do
    read -r stat <"\${file%/*}/stat" && [[ \${stat##*) } != Z* ]] && kill -KILL "\${file//[^0-9]/}" && found=1
  done
  [[ $found ]] || break
  sleep 0.02
done`;

/** Its input closes when its parent says so or dies, even by SIGKILL. */
const cleanUpAtEndOfInput = `trap '' HUP INT TERM
read -r _
${killMarked}
chmod -R u+rwX "$2"
rm -rf "$2"`;

const withMark = 'ulimit -x "$1" && export DROVER_CONTAINER=$1 PATH=$2 && shift 2 && exec "$@"';

/** With a socket for its input, bash would otherwise read the user's `.bashrc`. */
const bashArguments = (script: string, ...args: string[]): string[] => ['--norc', '-c', script, 'drover', ...args];

export function requireLinux(): void {
  if (existsSync('/proc/self/limits') && spawnSync('bash', bashArguments('')).status === 0) return;
  throw new DroverError('refused', "A machine's commands need Linux and bash. Run this in a Linux container or VM.");
}

/** Whatever one container starts. None of it outlives this process, and neither does the container's folder. */
export class Processes {
  /** Above the runner's own marks, which are soft limits. */
  private readonly mark = String(randomInt(2 ** 32, 2 ** 47));
  private readonly env = { PATH: process.env.PATH };
  private readonly cleaner;
  private readonly cleaned: Promise<unknown>;

  constructor(dir: string) {
    this.cleaner = spawn('bash', bashArguments(cleanUpAtEndOfInput, this.mark, dir), {
      env: this.env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.cleaned = once(this.cleaner, 'exit');
  }

  start(command: string[], cwd: string, { PATH = '', ...env }: Record<string, string>) {
    const options = { cwd, env: { ...env, ...this.env }, detached: true, stdio: 'ignore' } as const;
    return spawn('bash', bashArguments(withMark, this.mark, PATH, ...command), options);
  }

  kill(): void {
    spawnSync('bash', bashArguments(killMarked, this.mark), { env: this.env, stdio: 'ignore' });
  }

  async remove(): Promise<void> {
    this.cleaner.stdin.destroy();
    await this.cleaned;
  }
}
