import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readFleet } from '../../adapters/postgres/fleet.js';
import { DroverClient } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { createClock } from '../../domain/time.js';
import type { Overview } from '../../domain/views/replies.js';
import { leavePanicMarker, panicMarkerPath } from '../../operations/budget/panic-marker.js';
import { storePanic } from '../../operations/budget/pauses.js';
import { embeddedDatabaseDir } from '../../workers/embedded/postgres.js';
import { isLoopback, type PanicEnvironment } from '../../workers/environment.js';
import { localUser } from '../../workers/local-user.js';
import { visitUrl } from '../../workers/visit-database.js';

// Each way resolves only when no process of the fleet, on any host, can claim another create.

const timeoutMs = 5000;

async function throughApi({ fleet, managerUrl, token }: PanicEnvironment): Promise<void> {
  const client = new DroverClient({ url: managerUrl(), token: token(), headers: { 'user-agent': 'drover-cli' } });
  const overview = await client.request<Overview>('GET', '/api/overview', { timeoutMs });
  if (overview.fleet !== fleet || overview.demo) {
    throw new Error(`it serves ${overview.demo ? 'the demo' : `the fleet "${overview.fleet}"`}`);
  }
  await client.request('POST', '/api/pause', { body: { panic: true }, timeoutMs });
}

async function throughDatabase({ fleet, databaseUrl }: PanicEnvironment): Promise<void> {
  const url = databaseUrl();
  if (url === null) throw new Error('DATABASE_URL is not set');
  const storing = visitUrl(url, async (db) => {
    const { name } = await readFleet(db);
    if (name !== fleet) throw new Error(`it holds the fleet "${name}"`);
    await storePanic({ db, clock: createClock(Date.now), redact: String, actor: { by: localUser(), via: 'cli' } });
  });
  const isStored = await Promise.race([storing.then(() => true), sleep(timeoutMs, false, { ref: false })]);
  if (!isStored) throw new Error('it did not answer in time');
}

/** The embedded database serves one process, which reads the marker beside it. */
async function throughMarker({ dataDir, databaseUrl, managerUrl }: PanicEnvironment): Promise<void> {
  await leavePanicMarker(dataDir).catch((error: unknown) => {
    throw new Error(`cannot write ${panicMarkerPath(dataDir)}: ${messageOf(error)}`);
  });
  const isLocal = databaseUrl() === null && isLoopback(new URL(managerUrl()).hostname);
  if (isLocal && existsSync(embeddedDatabaseDir(dataDir))) return;
  throw new Error(`only a drover with the data folder ${dataDir} sees it`);
}

/** Null once launching is paused on every host. Otherwise why that is not sure, a line for each way. */
export async function pauseEveryHost(environment: PanicEnvironment): Promise<string | null> {
  const attempt = (name: string, way: typeof throughApi): Promise<string | null> =>
    way(environment).then(
      () => null,
      (error: unknown) => `- ${name}: ${oneLine(messageOf(error).split('\n')[0] ?? '', 300)}`,
    );
  const marker = await attempt('The marker file', throughMarker);
  const api = await attempt('The operator API', throughApi);
  if (api === null || marker === null) return null;
  const database = await attempt('Postgres', throughDatabase);
  return database && [api, database, marker].join('\n');
}
