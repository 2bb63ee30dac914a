// How long a calm machine's heartbeats wait on the embedded database, while something else is heavy.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { request } from 'undici';
import type { Db } from '../../adapters/postgres/database.js';
import type { Closers } from '../../workers/closers.js';
import { readEnvironment } from '../../workers/environment.js';
import { visitDatabase } from '../../workers/visit-database.js';
import { type DroverSubject, startSubject } from './drover.js';
import { addEndedInstances } from './history.js';
import { runCommand, startDrover, stopDrover } from './processes.js';
import { percentile, show, transitionsPerSecond } from './subject.js';

const [calm, ...flooders] = [1, 2, 3, 4, 5, 6] as const;
const floodMs = 15_000;
const floodWidth = 60;
const endedInstances = 20_000;

const routes = [
  ...['/api/spend?limit=100', '/api/spend', '/api/dashboard', '/api/overview', '/api/instances', '/api/hosts'],
  ...['/api/agent/snapshot', '/api/agent/notifications', '/api/offers', '/metrics', '/status'],
];

async function startFleet(closers: Closers): Promise<DroverSubject> {
  const drover = await startSubject(null, closers);
  await transitionsPerSecond(drover, await drover.grow(1 + flooders.length), 4);
  return drover;
}

const inDatabase = <T>({ env }: DroverSubject, work: (db: Db) => Promise<T>): Promise<T> =>
  visitDatabase(readEnvironment(env, env.DROVER_DATA_DIR), work);

async function databaseMb(db: Db): Promise<number> {
  const { rows } = await sql<{ bytes: number }>`select pg_database_size(current_database()) as bytes`.execute(db);
  return (rows[0]?.bytes ?? 0) / 1e6;
}

async function showHeartbeatsDuring(drover: DroverSubject, name: string, work: () => Promise<unknown>): Promise<void> {
  const startMs = performance.now();
  let isOver = false;
  const working = work().finally(() => {
    isOver = true;
  });
  const waits: number[] = [];
  while (!isOver) {
    const sentMs = performance.now();
    await drover.heartbeat(calm).catch((error: Error) => console.error(error.message));
    waits.push(performance.now() - sentMs);
    await sleep(50);
  }
  await working;
  show(
    `${name} (${((performance.now() - startMs) / 1000).toFixed(1)} s): slowest heartbeat`,
    percentile(waits, 1),
    'ms',
  );
}

const noise = (length: number): string => randomBytes(length).toString('base64').slice(0, length);

export async function measureFloods(closers: Closers): Promise<void> {
  const drover = await startFleet(closers);
  const longLines = Array.from({ length: 260 }, () => noise(999)).join('\n');
  const floods: [string, string, (uuid: string) => string][] = [
    ['260 KB of logs', '/api/log-push', () => longLines],
    ['260 KB of one-letter lines', '/api/log-push', () => 'a\n'.repeat(130_000)],
    ['8 KB of one-letter lines', '/api/log-push', () => 'a\n'.repeat(4000)],
    ['250 KB statuses', '/heartbeat', (uuid) => JSON.stringify({ uuid, status: longLines.slice(0, 250_000) })],
    ['small heartbeats', '/heartbeat', (uuid) => JSON.stringify({ uuid })],
  ];
  await showHeartbeatsDuring(drover, 'no flood', () => sleep(5000));
  for (const [index, [name, path, bodyOf]] of floods.entries()) {
    const { uuid, headers } = drover.identity(flooders[index] ?? calm);
    const options = { method: 'POST', headers, body: Buffer.from(bodyOf(uuid)) } as const;
    const beforeMb = await inDatabase(drover, databaseMb);
    const untilMs = performance.now() + floodMs;
    const flood = async (): Promise<void> => {
      while (performance.now() < untilMs)
        await (await request(`${drover.env.DROVER_NODE_URL}${path}`, options)).body.dump();
    };
    await showHeartbeatsDuring(drover, name, () => Promise.all(Array.from({ length: floodWidth }, flood)));
    show(`${name}: growth of the database`, (await inDatabase(drover, databaseMb)) - beforeMb, 'MB');
  }
}

export async function measureHistory(closers: Closers): Promise<void> {
  const drover = await startFleet(closers);
  const { api, env } = drover;
  await Promise.all(drover.processes.map(stopDrover));
  await inDatabase(drover, (db) => addEndedInstances(db, endedInstances));
  drover.processes.push(await startDrover('up', env));
  show(`the database with ${endedInstances} ended instances`, await inDatabase(drover, databaseMb), 'MB');

  await api.setConfig({ monitor_interval: 2 });
  await sleep(5000);
  await showHeartbeatsDuring(drover, 'the monitor every 2 s', () => sleep(10_000));
  await api.setConfig({ monitor_interval: 20 });
  await showHeartbeatsDuring(drover, 'drover backup', () => runCommand(['backup'], env));
  for (const route of routes) {
    let bytes = 0;
    await showHeartbeatsDuring(drover, route, async () => {
      bytes = (await (await fetch(`${env.VAST_MANAGER_URL}${route}`)).arrayBuffer()).byteLength;
    });
    if (route.startsWith('/api/spend')) show(`${route}: the reply`, bytes / 1000, 'kB');
  }

  await api.setConfig({ retention: '1d', monitor_interval: 2 });
  await showHeartbeatsDuring(drover, 'pruning four days of five', async () => {
    await inDatabase(drover, (db) => db.deleteFrom('facts').where('key', '=', 'pruned_at').execute());
    const isPruned = (db: Db) => db.selectFrom('facts').select('key').where('key', '=', 'pruned_at').executeTakeFirst();
    while ((await inDatabase(drover, isPruned)) === undefined) await sleep(500);
  });
}
