import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { parseSettingsPatch } from '../../domain/schemas/settings/index.js';
import { findOnPath } from '../../workers/embedded/temporal-cli.js';
import { tempDir } from './temp-dir.js';

const fleet = parseSettingsPatch(parse(readFileSync('deploy/fleet.curio.yaml', 'utf8')));
const realTools = 'bash awk cat curl grep head mkdir psql tail timeout tr wc'.split(' ');
const real = (tool: string): string => findOnPath(tool, process.env.PATH ?? '') ?? `/usr/bin/${tool}`;

/** Each notes its calls in $CALLS. Like the real ones, Curio takes a moment to stop, and cuzk does not handle SIGTERM. */
const standIns = {
  aria2c: '',
  // The two loops that never end go slowly, to leave the processor to other tests.
  sleep: `case $1 in 1 | 300) exec ${real('sleep')} 0.2 ;; *) exec ${real('sleep')} 0.01 ;; esac`,
  'cuzk-bench': 'echo "throughput:    1.132 proofs/min (53.0s/proof)"',
  cuzk: `echo $$ >"$PROVER_DIR/cuzk.pid"; echo 'out of memory'; exec ${real('sleep')} 60`,
  curio: `echo "curio $*" >>"$CALLS"
    [[ $1 == run ]] || exit 0
    stop() {
      trap '' TERM
      ${real('sleep')} 0.2
      kill -0 "$(<"$PROVER_DIR/cuzk.pid")" && echo 'stopped before cuzk' >>"$CALLS" || echo stopped >>"$CALLS"
      exit
    }
    trap stop TERM
    until [[ -s $PROVER_DIR/cuzk.pid ]]; do sleep; done
    echo "joined as $CURIO_NODE_NAME at $CURIO_LISTEN" >>"$CALLS"
    while :; do sleep 1; done`,
};

/** A loopback port whose connections are handled as the test says. */
export async function listener(onData: (socket: Socket, data: Buffer) => void): Promise<string> {
  const server = createServer((socket) => socket.on('error', () => {}).on('data', (data) => onData(socket, data)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return String((server.address() as AddressInfo).port);
}

/** Runs the commands of deploy/fleet.curio.yaml as the runner does, with stand-ins for Curio and cuzk and no waits. */
export class CurioMachine {
  private readonly bin = tempDir();
  readonly dir = tempDir({ calls: '', 'c1.json': '{}' });
  readonly env: Record<string, string>;

  constructor(env: Record<string, string>) {
    for (const tool of realTools) symlinkSync(real(tool), join(this.bin, tool));
    for (const [tool, script] of Object.entries(standIns)) this.install(tool, script);
    this.env = {
      ...fleet.env,
      PATH: this.bin,
      CALLS: join(this.dir, 'calls'),
      BENCH_INPUT: join(this.dir, 'c1.json'),
      PROVER_DIR: this.dir,
      DROVER_LOG_DIR: this.dir,
      DROVER_LABEL: 'C.7',
      DROVER_RUNNER_ID: '7',
      ...env,
    };
  }

  install(tool: string, script: string): void {
    this.uninstall(tool);
    writeFileSync(join(this.bin, tool), `#!${real('bash')}\n${script}\n`);
    chmodSync(join(this.bin, tool), 0o755);
  }

  uninstall(tool: string): void {
    rmSync(join(this.bin, tool), { force: true });
  }

  /** Notes the command line of each call of a real tool in the file `commands`. */
  watch(tool: string): void {
    this.install(tool, `echo "${tool} $*" >>"$PROVER_DIR/commands"; exec ${real(tool)} "$@"`);
  }

  read = (file: string): string => readFileSync(join(this.dir, file), 'utf8');
  calls = (): string[] => this.read('calls').split('\n').filter(Boolean);

  /** `tunnel` is what the operator puts into `start_tunnel`. */
  start(step: 'params' | 'bench' | 'run', tunnel = ':') {
    const file = join(this.dir, `${step}.command`);
    writeFileSync(file, (fleet[`${step}_command`] ?? '').replace(/: # Start your tunnel.*/, tunnel));
    const child = spawn(real('bash'), ['-ec', 'exec bash -e "$0" 2>&1', file], {
      env: this.env,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const signalGroup = (signal: NodeJS.Signals): void => {
      try {
        if (child.pid !== undefined) process.kill(-child.pid, signal);
      } catch {
        // Every process of the group has ended.
      }
    };
    onTestFinished(() => signalGroup('SIGKILL'));
    let output = '';
    child.stdout.on('data', (data) => {
      output += data;
    });
    const ended = once(child, 'close').then(([code]) => ({ code, output, lastLine: output.trim().split('\n').at(-1) }));
    return { ended, signalGroup };
  }
}
