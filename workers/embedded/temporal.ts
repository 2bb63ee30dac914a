import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { endLeftover } from './leftover.js';
import { findPorts } from './ports.js';
import { type Running, supervise } from './supervise.js';
import { findTemporalCli } from './temporal-cli.js';

export interface EmbeddedTemporalOptions {
  dataDir: string;
  /** 0 picks a free port. */
  port: number;
  uiPort: number;
  namespace?: string;
  cli?: string | null;
  onProgress?: (message: string) => void;
}

export interface EmbeddedTemporal {
  address: string;
  uiUrl: string;
  stop(): Promise<void>;
}

const startTimeoutMs = 90_000;
const stopTimeoutMs = 5000;

/** Together these cut a hop between workflows to a quarter, and let timers shorter than a second fire on time. */
const tuning = [
  ...['journal_mode=WAL', 'synchronous=NORMAL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
  ...[
    'history.timerProcessorMaxTimeShift="10ms"',
    'history.transferProcessorMaxPollRPS=200',
    'history.timerProcessorMaxPollRPS=200',
  ].flatMap((value) => ['--dynamic-config-value', value]),
];

export const embeddedTemporalDir = (dataDir: string): string => resolve(dataDir, 'temporal');

/** Temporal's dev server on loopback, kept running until `stop`. The caller holds the data lock. */
export async function startEmbeddedTemporal(options: EmbeddedTemporalOptions): Promise<EmbeddedTemporal> {
  const { dataDir, namespace = 'default', onProgress = () => {} } = options;
  const cli = await findTemporalCli({ cli: options.cli, onProgress });
  await endLeftoverTemporal(dataDir);
  const { DROVER_TEMPORAL_PORT: port, DROVER_TEMPORAL_UI_PORT: uiPort } = await findPorts({
    DROVER_TEMPORAL_PORT: options.port,
    DROVER_TEMPORAL_UI_PORT: options.uiPort,
  });
  const launch = { cli, files: filesIn(dataDir), port, uiPort, namespace };
  const { stop } = await supervise('The embedded Temporal server', () => startServer(launch), onProgress);
  return { address: `127.0.0.1:${port}`, uiUrl: `http://127.0.0.1:${uiPort}`, stop };
}

export async function endLeftoverTemporal(dataDir: string): Promise<void> {
  const { pid, database } = filesIn(dataDir);
  await endLeftover(pid, database);
}

type Files = Record<'database' | 'pid' | 'log', string>;
type Launch = { cli: string; files: Files; port: number; uiPort: number; namespace: string };

function filesIn(dataDir: string): Files {
  mkdirSync(embeddedTemporalDir(dataDir), { recursive: true, mode: 0o700 });
  const dir = realpathSync(embeddedTemporalDir(dataDir));
  return { database: join(dir, 'temporal.db'), pid: join(dir, 'server.pid'), log: join(dir, 'server.log') };
}

async function startServer(launch: Launch): Promise<Running> {
  const server = spawnServer(launch);
  let endReason: string | undefined;
  void server.ended.then((reason) => {
    endReason = reason;
  });
  for (const deadline = Date.now() + startTimeoutMs; endReason === undefined && Date.now() < deadline; ) {
    if (await isServing(launch)) return server;
    await sleep(50);
  }
  const reason = endReason ?? 'no answer in time';
  await server.stop();
  const lastWords = oneLine(readFileSync(launch.files.log, 'utf8').slice(-400));
  throw new DroverError(
    'unavailable',
    `The embedded Temporal server (${launch.cli}) did not start (${reason}): ${lastWords}\nIts log is ${launch.files.log}`,
  );
}

function spawnServer({ cli, files, port, uiPort, namespace }: Launch): Running {
  const listen = ['--ip', '127.0.0.1', '--port', String(port), '--ui-port', String(uiPort)];
  const storage = ['--db-filename', files.database, '--namespace', namespace];
  const log = openSync(files.log, 'w', 0o600);
  const child = spawn(cli, ['server', 'start-dev', ...listen, ...storage, ...tuning, '--log-level', 'error'], {
    // In its own process group a terminal's Ctrl-C passes it by, so that the worker can finish first.
    detached: true,
    stdio: ['ignore', log, log],
    env: { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: process.env.TMPDIR },
  });
  closeSync(log);
  if (child.pid !== undefined) writeFileSync(files.pid, String(child.pid));

  const killNow = (): void => void child.kill('SIGKILL');
  process.once('exit', killNow);
  const ended = new Promise<string>((end) => {
    child.on('error', (error) => end(messageOf(error)));
    child.on('exit', (code, signal) => end(signal ?? `exit code ${code}`));
  }).finally(() => {
    process.off('exit', killNow);
    rmSync(files.pid, { force: true });
  });
  return {
    ended,
    async stop() {
      child.kill('SIGTERM');
      const impatience = setTimeout(killNow, stopTimeoutMs);
      await ended;
      clearTimeout(impatience);
    },
  };
}

/** A new connection each time: gRPC backs off for a second after a refusal, and the server starts in less. */
async function isServing({ port, namespace }: Launch): Promise<boolean> {
  const connection = Connection.lazy({
    address: `127.0.0.1:${port}`,
    interceptors: [],
    channelArgs: { 'grpc.use_local_subchannel_pool': 1, 'grpc.enable_http_proxy': 0 },
  });
  try {
    await connection.withDeadline(Date.now() + 2000, () => connection.workflowService.describeNamespace({ namespace }));
    return true;
  } catch {
    return false;
  } finally {
    await connection.close();
  }
}
