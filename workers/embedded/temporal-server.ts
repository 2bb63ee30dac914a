import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { isDiskFull } from '../../adapters/disk.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { findPorts } from './ports.js';
import { storageProblem } from './storage.js';
import type { Running } from './supervise.js';
import { damageIn, damageInLog } from './temporal-damage.js';
import { type Launch, spawnServer } from './temporal-process.js';

export interface ServerHooks {
  /** The server counts as started once this succeeds. It is tried again until then. */
  prepare(connection: Connection): Promise<void>;
  /** The file has proved damaged, during the start or later, and the server is being killed. */
  onDamage(damage: string): void;
}

const startTimeoutMs = 90_000;

export const cannotStart = (cause: string): DroverError =>
  new DroverError('unavailable', `The embedded Temporal server cannot start: ${cause}.`);

/** One run of the server. A failed start throws an error that names the cause. */
export async function startServer(launch: Launch, { prepare, onDamage }: ServerHooks): Promise<Running> {
  const { files } = launch;
  const firstLines: string[] = [];
  let damage: string | null = null;
  let isOutOfSpace = false;
  const server = spawnServer(launch, (line) => {
    if (firstLines.length < 200) firstLines.push(line);
    isOutOfSpace ||= line.includes('database or disk is full');
    suspect(damageInLog(line));
  });
  function suspect(words: string | null): void {
    // Errors on a full disk prove nothing about the file.
    if (words === null || damage !== null || isDiskFull(files.dir)) return;
    damage = words;
    onDamage(damage);
    server.kill();
  }

  let endReason: string | undefined;
  const ended = server.ended.then((reason) => {
    endReason = damage === null ? reason : `its file is damaged: ${damage}`;
    return endReason;
  });
  let refusal = '';
  for (
    const deadline = Date.now() + startTimeoutMs;
    endReason === undefined && !isOutOfSpace && Date.now() < deadline;
  ) {
    try {
      await withConnection(launch, prepare);
      rmSync(files.firstStart, { force: true });
      return { ended, stop: server.stop };
    } catch (error) {
      refusal = messageOf(error);
      suspect(damageIn(refusal));
      await sleep(50);
    }
  }
  const reason = endReason ?? `no answer in time: ${oneLine(refusal, 200)}`;
  await server.stop();
  throw await explain(launch, reason, firstLines);
}

async function explain({ cli, files, port, uiPort }: Launch, reason: string, lines: string[]): Promise<unknown> {
  const problem = storageProblem(files.dir, lines.join('\n'));
  if (problem !== null) return cannotStart(problem);
  const unknown = new DroverError(
    'unavailable',
    `The embedded Temporal server (${cli}) did not start (${reason}): ${lastWords(lines)}\nIts log is ${files.log}`,
  );
  return findPorts({ DROVER_TEMPORAL_PORT: port, DROVER_TEMPORAL_UI_PORT: uiPort }).then(
    () => unknown,
    (portTaken: unknown) => portTaken,
  );
}

/** The server's verdict, without its stack trace or the chain of Go functions that it puts before the cause. */
function lastWords(lines: string[]): string {
  const verdict =
    lines.find((line) => /^(Error|panic|fatal error): /.test(line)) ?? lines.findLast((line) => line.trim() !== '');
  return oneLine((verdict ?? 'it printed nothing').replace(/^.*\.go:\d+\): /, ''), 300);
}

/** A new connection each time: gRPC backs off for a second after a refusal, and the server starts in less. */
export async function withConnection(
  { port }: Launch,
  work: (connection: Connection) => Promise<void>,
  timeoutMs = 5000,
): Promise<void> {
  const connection = Connection.lazy({
    address: `127.0.0.1:${port}`,
    interceptors: [],
    channelArgs: { 'grpc.use_local_subchannel_pool': 1, 'grpc.enable_http_proxy': 0 },
  });
  try {
    await connection.withDeadline(Date.now() + timeoutMs, () => work(connection));
  } finally {
    await connection.close();
  }
}
