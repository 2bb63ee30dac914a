import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { findOnPath } from '../../workers/embedded/temporal-cli.js';
import { freePort } from './free-port.js';

/** A server that one test owns. `start` brings it back on the same port with the same data. */
export interface PrivateServer {
  start(): Promise<void>;
  stop(): Promise<void>;
  /** Without warning, as a crash would. */
  kill(): Promise<void>;
  /** Stops it and deletes its data. */
  remove(): Promise<void>;
}

const debianRoot = '/usr/lib/postgresql';
const debianDirs = existsSync(debianRoot) ? readdirSync(debianRoot).map((name) => join(debianRoot, name, 'bin')) : [];
const postgresBinary = findOnPath('postgres', [process.env.PATH, ...debianDirs.reverse()].join(delimiter));

export const hasRealPostgres = postgresBinary !== undefined;

/** Postgres refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number =>
    Number(execFileSync('sh', ['-c', `id ${flag} postgres 2>/dev/null || id ${flag} nobody`]));
  return { uid: id('-u'), gid: id('-g') };
}

export interface PrivatePostgres extends PrivateServer {
  url: string;
  /** For the whole server and its open sessions, as a managed database does when its disk fills. */
  setReadOnly(readOnly: boolean): Promise<void>;
}

export async function privatePostgres(): Promise<PrivatePostgres> {
  if (postgresBinary === undefined) throw new Error('No Postgres server is installed.');
  const dir = mkdtempSync(join(tmpdir(), 'drover-test-postgres-'));
  const user = serverUser();
  if (user !== undefined) chownSync(dir, user.uid, user.gid);
  const asUser = { ...user, cwd: dir };
  const initArgs = ['-D', dir, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(join(dirname(postgresBinary), 'initdb'), initArgs, asUser);

  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off', 'max_connections=300'];
  const args = ['-D', dir, '-p', String(port), ...settings.flatMap((setting) => ['-c', setting])];
  let child: ChildProcess;
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  const quit = (): void => void child.kill('SIGQUIT');

  async function start(): Promise<void> {
    child = spawn(postgresBinary ?? '', args, { ...asUser, stdio: 'ignore' });
    process.once('exit', quit);
    while (!(await execute(url, 'select 1').then(Boolean, () => false))) {
      if (!isRunning()) throw new Error(`Postgres did not start in ${dir}.`);
      await sleep(50);
    }
  }
  async function end(signal: NodeJS.Signals): Promise<void> {
    process.off('exit', quit);
    if (isRunning() && child.kill(signal)) await once(child, 'exit');
  }

  async function setReadOnly(readOnly: boolean): Promise<void> {
    const value = readOnly ? 'on' : 'off';
    await execute(url, `alter system set default_transaction_read_only = ${value}`);
    await execute(url, 'select pg_reload_conf()');
    while ((await execute(url, 'show transaction_read_only'))[0]?.transaction_read_only !== value) await sleep(20);
  }

  await start();
  return {
    url,
    setReadOnly,
    start,
    stop: () => end('SIGINT'),
    kill: () => end('SIGQUIT'),
    remove: () => end('SIGQUIT').then(() => rmSync(dir, { recursive: true, force: true })),
  };
}

/** Runs one statement on a connection of its own. */
export async function execute(url: string, sql: string): Promise<pg.QueryResultRow[]> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}
