import type { ChildProcess } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { Processes } from './processes.js';

export interface Hardware {
  /** What `nvidia-smi` answers to the runner's query. */
  gpus: string;
  memoryGb: number;
  diskGb: number;
}

const packageManagers = ['apt', 'apt-get', 'apk', 'dnf', 'microdnf', 'yum', 'zypper'];
const podRestartMs = 300;

export const dfOutput = (sizeGb: number, freeGb: number): string =>
  `echo Filesystem 1024-blocks Used Available Capacity Mounted on; echo overlay ${Math.round(sizeGb * 1e6)} 1 ${Math.round(freeGb * 1e6)} 1% /`;

/**
 * Stands in for a rented container: it runs a real `onstart` on this computer, with a temporary folder as its home. It is
 * no sandbox. Of this process's variables it gets only PATH, and its package managers install nothing. `script` is for
 * sh, or is the first process's whole command line.
 */
export class Container {
  readonly dir = mkdtempSync(resolve(tmpdir(), 'drover-container-'));
  readonly stateDir = join(this.dir, 'state');
  /** Apart from the container's own files, so that a command may fill or empty it. */
  protected readonly home: string = join(this.dir, 'home');
  /** The first process. */
  protected first: ChildProcess | null = null;
  private readonly processes = new Processes(this.dir);
  private restart: NodeJS.Timeout | undefined;
  private hostRoot = '';

  constructor(
    private readonly script: string | string[],
    private readonly env: Record<string, string>,
    private readonly workDir?: string,
  ) {
    for (const name of packageManagers)
      this.tool(name, `echo '${name} is skipped: drover installs nothing on this computer' >&2`);
  }

  /** Shows the runner this hardware in place of the computer's. */
  pretend({ gpus, memoryGb, diskGb }: Hardware): this {
    this.hostRoot = join(this.dir, 'host');
    this.write('host/gpus', `${gpus}\n`);
    this.tool('nvidia-smi', 'cat "$DROVER_HOST_ROOT/gpus"');
    this.tool('df', dfOutput(diskGb, diskGb));
    this.write('host/proc/meminfo', `MemTotal:       ${Math.round(memoryGb * 1e6)} kB\n`);
    this.write('host/proc/self/cgroup', '0::/\n');
    this.write('host/sys/fs/cgroup/memory.max', 'max\n');
    return this;
  }

  start(overrides: Record<string, string> = {}): this {
    // The fleet's own HOME or state folder would have the runner write to this computer's files.
    const own = {
      PATH: [join(this.dir, 'bin'), this.env.PATH, process.env.PATH].filter(Boolean).join(':'),
      HOME: this.home,
      DROVER_STATE_DIR: this.stateDir,
      DROVER_HOST_ROOT: this.hostRoot,
    };
    mkdirSync(this.home, { recursive: true });
    const command = typeof this.script === 'string' ? ['/bin/sh', '-c', this.script] : this.script;
    this.first = this.processes.start(command, this.workDir ?? this.home, { ...this.env, ...own, ...overrides });
    return this;
  }

  /** As a pod: whenever the first process ends, it starts again, and only the runner's state is left of its disk. */
  startAsPod(): this {
    const wiped = readdirSync(this.dir).filter((name) => !['state', 'bin', 'host'].includes(name));
    for (const name of wiped) rmSync(join(this.dir, name), { recursive: true });
    this.start().first?.once('exit', () => {
      this.kill();
      this.restart = setTimeout(() => this.startAsPod(), podRestartMs);
    });
    return this;
  }

  /** Ends every process without warning, and keeps the disk. */
  kill(): void {
    this.endFirst();
    this.processes.kill();
  }

  remove(): Promise<void> {
    this.endFirst();
    return this.processes.remove();
  }

  write(name: string, text = '', mode = 0o644): void {
    mkdirSync(dirname(join(this.dir, name)), { recursive: true });
    writeFileSync(join(this.dir, name), text, { mode });
  }

  /** Puts a shell script first on the container's PATH. */
  tool(name: string, script: string): void {
    this.write('bin/new', `#!/bin/sh\n${script}\n`, 0o755);
    renameSync(join(this.dir, 'bin/new'), join(this.dir, 'bin', name));
  }

  /** It may be too young to have its marks. */
  private endFirst(): void {
    clearTimeout(this.restart);
    this.first?.removeAllListeners('exit').kill('SIGKILL');
  }
}
