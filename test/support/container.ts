import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Container as PlainContainer } from '../../sim/container/container.js';

export { dfOutput } from '../../sim/container/container.js';

const gpus = Array.from({ length: 8 }, (_, index) => `${index}, 97, 20480, 183359, 64, 612.40, NVIDIA B200`).join('\n');

/**
 * The simulator's container, with more hardware than any offer's, no wait for a worker to count as started, and the means to
 * look inside and to do it harm. `tool` replaces `nvidia-smi` and `df`, and `write` the files under `host/`.
 */
export class Container extends PlainContainer {
  /** How often it has been started. */
  starts = 0;
  /** Commands can then reach `state/`, `bin/` and `host/`. */
  protected override readonly home = this.dir;

  constructor(script: string | string[], env: Record<string, string>) {
    super(script, { DROVER_START_SECONDS: '0', ...env });
    this.pretend({ gpus, memoryGb: 4000, diskGb: 4000 });
    this.tool('apt-get', 'echo "E: Unable to locate package curl"; exit 100');
  }

  override start(env: Record<string, string> = {}): this {
    this.starts += 1;
    return super.start(env);
  }

  /** Asks the first process to end, as a market does before it restarts a container. */
  terminate(): void {
    this.first.kill('SIGTERM');
  }

  get hasExited(): boolean {
    return this.first?.exitCode === 0;
  }

  /** As the kernel does when memory runs out: the command lives on. */
  killRunner(signal: NodeJS.Signals = 'SIGKILL'): void {
    const [pid, startTime] = this.read('state/saved/RUNNER_IDENTITY').trim().split(' ');
    const stat = `/proc/${pid}/stat`;
    if (!pid || !existsSync(stat) || !readFileSync(stat, 'utf8').includes(` ${startTime} `))
      throw new Error('The runner is not running.');
    process.kill(Number(pid), signal);
  }

  /** A file in the commands' working folder. Empty when there is none. */
  read(name: string): string {
    const path = join(this.dir, name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }
}

/** A line for a stand-in command, which blocks until the test writes that file. */
export const untilFile = (name: string): string => `until [ -e ${name} ]; do sleep 0.1; done`;
