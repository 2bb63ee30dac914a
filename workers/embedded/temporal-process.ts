import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import type { Running } from './supervise.js';
import type { TemporalFiles } from './temporal-files.js';

export interface Launch {
  cli: string;
  files: TemporalFiles;
  port: number;
  uiPort: number;
  namespace: string;
  flags: string[];
}

export interface ServerProcess extends Running {
  kill(): void;
}

const stopTimeoutMs = 5000;
const longestLog = 10_000_000;

/** Together these cut a hop between workflows to a quarter, and let timers shorter than a second fire on time. */
const tuning = [
  ...['journal_mode=WAL', 'synchronous=NORMAL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
  ...[
    'history.timerProcessorMaxTimeShift="10ms"',
    'history.transferProcessorMaxPollRPS=200',
    'history.timerProcessorMaxPollRPS=200',
  ].flatMap((value) => ['--dynamic-config-value', value]),
];

/** By default the server gives up on a timer or task that has failed for about an hour, as all do on a full disk. */
const neverGiveUp = ['--dynamic-config-value', 'history.TaskDLQEnabled=false'];

/** Its output passes through drover on the way to the log file, so that it is heard on a full disk too. */
export function spawnServer(launch: Launch, onLine: (line: string) => void): ServerProcess {
  const { cli, files, port, uiPort, namespace, flags } = launch;
  const listen = ['--ip', '127.0.0.1', '--port', String(port), '--ui-port', String(uiPort)];
  const storage = ['--db-filename', files.database, '--namespace', namespace, ...neverGiveUp];
  const writeLog = openLog(files.log);
  if (!existsSync(files.database)) writeFileSync(files.firstStart, '');
  const child = spawn(
    cli,
    ['server', 'start-dev', ...listen, ...storage, ...tuning, ...flags, '--log-level', 'error'],
    {
      // In its own process group a terminal's Ctrl-C passes it by, so that the worker can finish first.
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: process.env.TMPDIR },
    },
  );
  const outputs = [child.stdout, child.stderr];
  for (const input of outputs) createInterface({ input }).on('line', writeLog).on('line', onLine);

  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  const isRead = new Promise((read) => child.on('close', read));
  const ended = new Promise<string>((end) => {
    child.on('error', (error) => end(messageOf(error)));
    child.on('exit', (code, signal) => end(signal ?? `exit code ${code}`));
    try {
      if (child.pid !== undefined) writeFileSync(files.pid, String(child.pid));
    } catch (error) {
      // Without its pid file, nothing would end it after a crash of drover.
      kill();
      end(messageOf(error));
    }
  }).finally(async () => {
    // A wrapper script's own children can hold the pipes open.
    await Promise.race([isRead, sleep(1000, null, { ref: false })]);
    for (const output of outputs) output.destroy();
    process.off('exit', kill);
    await rm(files.pid, { force: true }).catch(() => {});
  });
  return {
    ended,
    kill,
    async stop() {
      child.kill('SIGTERM');
      const impatience = setTimeout(kill, stopTimeoutMs);
      await ended;
      clearTimeout(impatience);
    },
  };
}

/** A failing server logs many lines a second, so a long log begins again. */
function openLog(path: string): (line: string) => void {
  writeFileSync(path, '', { mode: 0o600 });
  let length = 0;
  return (line) => {
    length += line.length;
    try {
      writeFileSync(path, `${line}\n`, { flag: length > longestLog ? 'w' : 'a', mode: 0o600 });
    } catch {
      // A full disk loses the line, and must not stop drover.
    }
    if (length > longestLog) length = 0;
  };
}
