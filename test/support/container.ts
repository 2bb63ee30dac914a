import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export const dfOutput = (sizeGb: number, freeGb: number): string =>
  `echo Filesystem 1024-blocks Used Available Capacity Mounted on; echo overlay ${sizeGb * 1e6} 1 ${freeGb * 1e6} 1% /`;

/**
 * Stands in for a rented container: it runs a real `onstart` on this machine, in a folder of its own. Its hardware is
 * made up, and more than any offer's: `tool` replaces `nvidia-smi` and `df`, and `write` the files under `host/`. Its
 * package managers install nothing. `script` is for sh, or is the first process's whole command line.
 */
export class Container {
  readonly dir = mkdtempSync(join(tmpdir(), 'drover-container-'));
  private onstart: ChildProcess | null = null;
  private isRemoved = false;
  /** How often it has been started. */
  starts = 0;

  constructor(
    private readonly script: string | string[],
    private readonly env: Record<string, string>,
  ) {
    this.tool('nvidia-smi', 'for i in 0 1 2 3 4 5 6 7; do echo "$i, 97, 20480, 183359, 64, 612.40, NVIDIA B200"; done');
    this.tool('df', dfOutput(4000, 4000));
    this.tool('apt-get', 'echo "E: Unable to locate package curl"; exit 100');
    this.write('host/proc/meminfo', 'MemTotal:       4000000000 kB\n');
    this.write('host/proc/self/cgroup', '0::/\n');
    this.write('host/sys/fs/cgroup/memory.max', 'max\n');
  }

  start(env: Record<string, string> = {}): this {
    const own = {
      PATH: `${join(this.dir, 'bin')}:${process.env.PATH}`,
      HOME: this.dir,
      DROVER_STATE_DIR: join(this.dir, 'state'),
      DROVER_HOST_ROOT: join(this.dir, 'host'),
      DROVER_START_SECONDS: '0',
    };
    const options = { cwd: this.dir, env: { ...own, ...this.env, ...env }, detached: true, stdio: 'ignore' } as const;
    const [program, ...args] = typeof this.script === 'string' ? ['/bin/sh', '-c', this.script] : this.script;
    this.onstart = spawn(program, args, options);
    this.starts += 1;
    return this;
  }

  /** As a pod: whenever the first process ends, it starts again, and only `state/` is left of its disk. */
  startAsPod(): this {
    this.start().onstart.once('exit', () => {
      if (this.isRemoved) return;
      this.killLeftovers();
      const wiped = readdirSync(this.dir).filter((name) => !['state', 'bin', 'host'].includes(name));
      for (const name of wiped) rmSync(join(this.dir, name), { recursive: true });
      this.startAsPod();
    });
    return this;
  }

  /** Asks the first process to end, as a market does before it restarts a container. */
  terminate(): void {
    this.onstart.kill('SIGTERM');
  }

  get hasExited(): boolean {
    return this.onstart?.exitCode === 0;
  }

  /** Ends every process without warning, and keeps the disk. */
  async kill(): Promise<void> {
    const { onstart } = this;
    if (onstart?.pid === undefined || onstart.exitCode !== null || onstart.signalCode !== null) return;
    process.kill(-onstart.pid, 'SIGKILL');
    await once(onstart, 'exit');
    this.killLeftovers();
  }

  private killLeftovers(): void {
    for (let left = this.processes(); left.length > 0; left = this.processes()) {
      for (const pid of left) unlessGone(() => process.kill(pid, 'SIGKILL'));
    }
  }

  /** Whatever works in the container's folder, or has its variables. */
  private processes(): number[] {
    const isOurs = (pid: number) =>
      readlinkSync(`/proc/${pid}/cwd`) === this.dir ||
      readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`DROVER_HOST_ROOT=${this.dir}/`);
    return readdirSync('/proc')
      .map(Number)
      .filter((pid) => pid > 0 && unlessGone(() => isOurs(pid)));
  }

  /** As the kernel does when memory runs out: the command lives on. */
  killRunner(signal: NodeJS.Signals = 'SIGKILL'): void {
    const runner = this.runnerPid();
    if (runner === null) throw new Error('The runner is not running.');
    process.kill(runner, signal);
  }

  async remove(): Promise<void> {
    this.isRemoved = true;
    await this.kill();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  /** A file in the commands' working folder. Empty when there is none. */
  read(name: string): string {
    const path = join(this.dir, name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }

  write(name: string, text = ''): void {
    mkdirSync(dirname(join(this.dir, name)), { recursive: true });
    writeFileSync(join(this.dir, name), text);
  }

  /** Puts a shell script first on the container's PATH. */
  tool(name: string, script: string): void {
    this.write('bin/new', `#!/bin/sh\n${script}\n`);
    chmodSync(join(this.dir, 'bin/new'), 0o755);
    renameSync(join(this.dir, 'bin/new'), join(this.dir, 'bin', name));
  }

  private runnerPid(): number | null {
    const [pid, startTime] = this.read('state/saved/RUNNER_IDENTITY').trim().split(' ');
    const stat = `/proc/${pid}/stat`;
    return pid && existsSync(stat) && readFileSync(stat, 'utf8').includes(` ${startTime} `) ? Number(pid) : null;
  }
}

function unlessGone<T>(action: () => T): T | null {
  try {
    return action();
  } catch {
    return null;
  }
}

/** A line for a stand-in command, which blocks until the test writes that file. */
export const untilFile = (name: string): string => `until [ -e ${name} ]; do sleep 0.1; done`;
