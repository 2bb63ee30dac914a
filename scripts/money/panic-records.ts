import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fleetSettings, readFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { embeddedDatabaseDir } from '../../workers/embedded/postgres.js';
import type { PanicEnvironment } from '../../workers/environment.js';
import { visitDatabase } from '../../workers/visit-database.js';
import { fleetApi, timeoutMs } from './panic-pause.js';

/** What drover has on record, for judging a market that could not be looked at. */
export interface PanicRecords {
  /** The setting. */
  markets: readonly string[];
  /** Those not confirmed gone. */
  machines: { label: string; market?: string }[];
}

/** The embedded database may have to start first. */
const embeddedTimeoutMs = 30_000;

async function fromApi(environment: PanicEnvironment): Promise<PanicRecords> {
  const client = await fleetApi(environment);
  const [{ markets = [releasedMarket] }, machines] = await Promise.all([
    client.request<Partial<Settings>>('GET', '/api/config', { timeoutMs }),
    client.request<InstanceView[]>('GET', '/api/instances', { query: { live: true, limit: 10_000 }, timeoutMs }),
  ]);
  return { markets, machines };
}

/** Opened under sudo, another user's database would get files that its drover cannot write. */
function ownsEmbeddedDatabase(dataDir: string): boolean {
  const version = statSync(join(embeddedDatabaseDir(dataDir), 'PG_VERSION'), { throwIfNoEntry: false });
  return version !== undefined && version.uid === process.getuid?.();
}

async function fromDatabase(environment: PanicEnvironment): Promise<PanicRecords | null> {
  const [databaseUrl, { dataDir }] = [environment.databaseUrl(), environment];
  if (databaseUrl === null && !ownsEmbeddedDatabase(dataDir)) return null;
  const reading = visitDatabase({ databaseUrl, dataDir }, async (db) => {
    const fleet = await readFleet(db);
    if (fleet.name !== environment.fleet) return null;
    return { markets: fleetSettings(fleet).markets, machines: await billingInstances(db) };
  });
  return Promise.race([reading, sleep(databaseUrl === null ? embeddedTimeoutMs : timeoutMs, null, { ref: false })]);
}

/** Null when neither the API nor the database answers. */
export const readRecords = (environment: PanicEnvironment): Promise<PanicRecords | null> =>
  fromApi(environment)
    .catch(() => fromDatabase(environment))
    .catch(() => null);
