import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readFleet } from '../../adapters/postgres/fleet.js';
import { ApiError, DroverClient } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { createClock } from '../../domain/time.js';
import type { Overview } from '../../domain/views/replies.js';
import { leavePanicMarker, panicMarkerPath } from '../../operations/budget/panic-marker.js';
import { storePanic } from '../../operations/budget/pauses.js';
import { dataDirHolder } from '../../workers/embedded/data-lock.js';
import { embeddedDatabaseDir } from '../../workers/embedded/postgres.js';
import { isLoopback, type PanicEnvironment } from '../../workers/environment.js';
import { localUser } from '../../workers/local-user.js';
import { visitUrl } from '../../workers/visit-database.js';

// Each way resolves only when no process of the fleet, on any host, can claim another create.

export const timeoutMs = 5000;

/** A token that cannot be read is left out, so that the request still shows whether an API is there. */
function ifReadable(token: PanicEnvironment['token']): string | null {
  try {
    return token();
  } catch {
    return null;
  }
}

/** The operator API, if it serves this fleet. */
export async function fleetApi({ fleet, managerUrl, token }: PanicEnvironment): Promise<DroverClient> {
  const client = new DroverClient({
    url: managerUrl(),
    token: ifReadable(token),
    headers: { 'user-agent': 'drover-cli' },
  });
  const overview = await client.request<Overview>('GET', '/api/overview', { timeoutMs });
  if (overview.fleet !== fleet || overview.demo) {
    throw new Error(`it serves ${overview.demo ? 'the demo' : `the fleet "${overview.fleet}"`}`);
  }
  return client;
}

async function throughApi(environment: PanicEnvironment): Promise<void> {
  const client = await fleetApi(environment);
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

/**
 * The embedded database serves one process, which reads the marker beside it. But the folder may be left over from an
 * earlier drover, so unless a process holds it, no other drover may have answered.
 */
async function throughMarker(
  { dataDir, databaseUrl, managerUrl }: PanicEnvironment,
  apiFailure: unknown,
): Promise<void> {
  const isLocal = databaseUrl() === null && isLoopback(new URL(managerUrl()).hostname);
  const isSilent = apiFailure instanceof ApiError && apiFailure.status === 0;
  if (isLocal && existsSync(embeddedDatabaseDir(dataDir)) && (isSilent || (await dataDirHolder(dataDir)) !== null))
    return;
  throw new Error(`only a drover with the data folder ${dataDir} sees it`);
}

/** `where` completes "Launching is paused". `doubt` has a line for each way that failed. */
export type PanicPause = { where: string } | { doubt: string };

export async function pauseEveryHost(environment: PanicEnvironment): Promise<PanicPause> {
  const { dataDir } = environment;
  const failureOf = (way: Promise<void>): Promise<unknown> =>
    way.then(
      () => null,
      (error: unknown) => error,
    );
  const unwritten = await failureOf(leavePanicMarker(dataDir));
  const api = await failureOf(throughApi(environment));
  const database = api && (await failureOf(throughDatabase(environment)));
  if (database === null) return { where: 'on every host' };
  const marker = unwritten ?? (await failureOf(throughMarker(environment, api)));
  if (marker === null) return { where: `for the drover of ${dataDir}` };
  const lines = Object.entries({ 'The operator API': api, Postgres: database, [panicMarkerPath(dataDir)]: marker }).map(
    ([way, error]) => `- ${way}: ${oneLine(messageOf(error).split('\n')[0] ?? '', 300)}`,
  );
  return { doubt: lines.join('\n') };
}
