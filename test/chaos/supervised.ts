import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { packageRoot } from '../../workers/package-files.js';

const restartMs = 300;

/** A real `drover` process that comes back whenever it ends, as under systemd. */
export class Supervised {
  /** The times that it ended by itself after it had been ready. */
  readonly crashes: string[] = [];
  isReady = false;
  private child: ChildProcess | null = null;
  private restart: NodeJS.Timeout | undefined;
  private downForMs = restartMs;
  private isStopped = false;
  private readonly killOnExit = (): void => void this.child?.kill('SIGKILL');

  constructor(
    readonly name: string,
    private readonly command: 'api' | 'worker',
    private readonly env: Record<string, string> & { DROVER_DATA_DIR: string },
    private readonly log: (line: string) => void,
  ) {
    process.on('exit', this.killOnExit);
    this.start();
  }

  /** `kill -9`. False if it was down already. */
  kill(downForMs = restartMs): boolean {
    this.downForMs = downForMs;
    this.isReady = false;
    return this.child?.kill('SIGKILL') ?? false;
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.restart);
    process.off('exit', this.killOnExit);
    const { child } = this;
    if (child && this.kill()) await once(child, 'exit');
  }

  private start(): void {
    // Nothing is inherited and the folder has no .env, so no real key or server can be picked up.
    const child = spawn(process.execPath, [join(packageRoot, 'bin/drover.js'), this.command], {
      cwd: this.env.DROVER_DATA_DIR,
      env: { ...this.env, NO_COLOR: '1' },
    });
    this.child = child;
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (line.includes('drover is ready') && !child.killed) this.isReady = true;
        this.log(`${this.name}: ${/"msg":"(.*)"\}$/.exec(line)?.[1] ?? line}`);
      });
    }
    child.once('exit', (code, signal) => {
      if (this.isReady) this.crashes.push(`${this.name} ended by itself (${signal ?? `exit ${code}`})`);
      this.isReady = false;
      this.child = null;
      if (!this.isStopped) this.restart = setTimeout(() => this.start(), this.downForMs);
      this.downForMs = restartMs;
    });
  }
}
