import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Stands in for a rented container: it runs a real `onstart` on this machine, in a folder of its own. */
export class Container {
  readonly dir = mkdtempSync(join(tmpdir(), 'drover-container-'));
  private onstart: ChildProcess | null = null;

  constructor(
    private readonly script: string,
    private readonly env: Record<string, string>,
  ) {}

  start(env: Record<string, string> = {}): this {
    const own = { PATH: process.env.PATH, DROVER_STATE_DIR: join(this.dir, 'state'), DROVER_START_SECONDS: '0' };
    const options = { cwd: this.dir, env: { ...own, ...this.env, ...env }, detached: true, stdio: 'ignore' } as const;
    this.onstart = spawn('sh', ['-c', this.script], options);
    return this;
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
    const command = this.livePid('COMMAND');
    if (command !== null) process.kill(-command, 'SIGKILL');
  }

  /** As the kernel does when memory runs out: the command lives on. */
  killRunner(): void {
    const runner = this.livePid('RUNNER');
    if (runner === null) throw new Error('The runner is not running.');
    process.kill(runner, 'SIGKILL');
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  /** A file in the commands' working folder. Empty when there is none. */
  read(name: string): string {
    const path = join(this.dir, name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }

  write(name: string, text = ''): void {
    writeFileSync(join(this.dir, name), text);
  }

  private livePid(whose: 'RUNNER' | 'COMMAND'): number | null {
    const [pid, startTime] = this.read(`state/saved/${whose}_IDENTITY`).trim().split(' ');
    const stat = `/proc/${pid}/stat`;
    return pid && existsSync(stat) && readFileSync(stat, 'utf8').includes(` ${startTime} `) ? Number(pid) : null;
  }
}

/** A line for a stand-in command, which blocks until the test writes that file. */
export const untilFile = (name: string): string => `until [ -e ${name} ]; do sleep 0.1; done`;
