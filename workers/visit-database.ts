import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { connectDatabase, type Db, patientTimeouts } from '../adapters/postgres/database.js';
import { checkpoint } from '../adapters/postgres/dump.js';
import { DroverError } from '../domain/errors.js';
import { dataDirHolder, whileLocked } from './embedded/data-lock.js';
import { copyLiveDatabase } from './embedded/live-copy.js';
import { embeddedDatabaseDir, socketUrl, startEmbeddedPostgres } from './embedded/postgres.js';
import { openSocketDir } from './embedded/socket-dir.js';
import type { Environment } from './environment.js';
import { removeAbandonedScratch, withScratch } from './scratch.js';

type Work<T> = (db: Db) => Promise<T>;

/** For one-off commands: reaches the fleet's database, external or embedded, whether or not drover is running. */
export async function visitDatabase<T>(
  { databaseUrl, dataDir }: Pick<Environment, 'databaseUrl' | 'dataDir'>,
  work: Work<T>,
): Promise<T> {
  if (databaseUrl !== null) return visitUrl(databaseUrl, work);
  if (!existsSync(embeddedDatabaseDir(dataDir))) {
    throw new DroverError('not_found', `There is no database in ${dataDir}. Check DROVER_DATA_DIR and DATABASE_URL.`);
  }
  if ((await dataDirHolder(dataDir)) === null) return whileLocked(dataDir, () => visitEmbedded(dataDir, work));
  const socketDir = openSocketDir(dataDir);
  return visitUrl(socketUrl(socketDir.path), work).finally(socketDir.close);
}

/**
 * For long readings. A running drover's embedded database has one session, which its machines need, so `work` gets a
 * copy of that. Only where no copy can be made does it get the database itself.
 */
export async function visitSnapshot<T>(environment: Environment, work: Work<T>): Promise<T> {
  const { databaseUrl, dataDir } = environment;
  const live = embeddedDatabaseDir(dataDir);
  if (databaseUrl !== null || !existsSync(live) || (await dataDirHolder(dataDir)) === null) {
    return visitDatabase(environment, work);
  }
  await removeAbandonedScratch(dataDir);
  return withScratch(join(dataDir, 'snapshot'), async (copy) => {
    const isCopied = await copyLiveDatabase(live, embeddedDatabaseDir(copy), () =>
      visitDatabase(environment, checkpoint),
    );
    return isCopied ? visitEmbedded(copy, work) : visitDatabase(environment, work);
  });
}

export async function visitEmbedded<T>(dataDir: string, work: Work<T>): Promise<T> {
  const { url, stop } = await startEmbeddedPostgres({ dataDir });
  return visitUrl(url, work).finally(stop);
}

export function visitUrl<T>(url: string, work: Work<T>): Promise<T> {
  const db = connectDatabase(url, patientTimeouts);
  return work(db).finally(() => db.destroy());
}
