import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageRoot } from '../../workers/package-files.js';

const restartMs = 300;

export type Env = Record<string, string | undefined> & { DROVER_DATA_DIR: string };

/** The real `drover` command. It ends with this process at the latest. */
export function spawnCommand(args: string[], env: Env, onLine: (line: string) => void): ChildProcessWithoutNullStreams {
  // Nothing is inherited and the folder has no .env, so no real key or server can be picked up.
  const child = spawn(process.execPath, [join(packageRoot, 'bin/drover.js'), ...args], {
    cwd: env.DROVER_DATA_DIR,
    env: { ...env, NO_COLOR: '1' },
  });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', onLine);
  const kill = (): void => void child.kill('SIGKILL');
  process.setMaxListeners(0).on('exit', kill);
  return child.once('exit', () => process.off('exit', kill));
}

/** A real `drover` process that comes back whenever it ends, as under systemd. */
export class Supervised {
  /** The times that it ended by itself after it had been ready. */
  readonly crashes: string[] = [];
  isReady = false;
  private child: ChildProcess | null = null;
  private restart: NodeJS.Timeout | undefined;
  private downForMs = restartMs;
  private isStopped = false;

  constructor(
    readonly name: string,
    private readonly command: 'api' | 'worker',
    readonly env: Env,
    private readonly log: (line: string) => void,
  ) {
    this.start();
  }

  /** `kill -9`. False if it was down already. */
  kill(downForMs = restartMs): boolean {
    this.downForMs = downForMs;
    this.isReady = false;
    return this.child?.kill('SIGKILL') ?? false;
  }

  /** SIGSTOP at once, and SIGCONT later. False if it did not live through that. */
  async freeze(forMs: number): Promise<boolean> {
    const { child } = this;
    if (!child?.kill('SIGSTOP')) return false;
    this.log(`chaos: ${this.name} is frozen`);
    await sleep(forMs);
    this.log(`chaos: ${this.name} thaws`);
    return child.kill('SIGCONT');
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.restart);
    const { child } = this;
    if (child && this.kill()) await once(child, 'exit');
  }

  start(): void {
    this.isStopped = false;
    const child = spawnCommand([this.command], this.env, (line) => {
      if (line.includes('drover is ready') && !child.killed) this.isReady = true;
      this.log(`${this.name}: ${/"msg":"(.*)"\}$/.exec(line)?.[1] ?? line}`);
    });
    this.child = child;
    child.once('exit', (code, signal) => {
      if (this.isReady) this.crashes.push(`${this.name} ended by itself (${signal ?? `exit ${code}`})`);
      this.isReady = false;
      this.child = null;
      if (!this.isStopped) this.restart = setTimeout(() => this.start(), this.downForMs);
      this.downForMs = restartMs;
    });
  }
}
