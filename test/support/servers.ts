import { randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync } from 'node:fs';
import { cp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { inject } from 'vitest';
import { embeddedDatabaseDir, startEmbeddedPostgres } from '../../workers/embedded/postgres.js';
import { execute, hasRealPostgres } from './real-postgres.js';

export { freePort } from './free-port.js';
export { privateTemporal } from './private-temporal.js';
export { execute, hasRealPostgres, type PrivateServer, privatePostgres } from './real-postgres.js';

export type DatabaseEngine = 'postgres' | 'pglite';

export interface TestDatabase {
  url: string;
  drop(): Promise<void>;
}

/** The engines that this machine has, for `describe.each`. */
export const databaseEngines: DatabaseEngine[] = hasRealPostgres ? ['postgres', 'pglite'] : ['pglite'];

/** The Temporal server that all system tests share. Keep them apart by fleet name. */
export const temporalAddress = (): string => inject('temporalAddress');

/** A new folder, which is deleted when the test run ends. */
export const scratchDir = (): string => mkdtempSync(join(inject('scratchDir'), 'd'));

export async function freshDatabase(engine = databaseEngines[0]): Promise<TestDatabase> {
  if (engine === 'pglite') {
    const dataDir = await dataDirWithDatabase();
    const { url, stop } = await startEmbeddedPostgres({ dataDir });
    return { url, drop: () => stop().then(() => rm(dataDir, { recursive: true, force: true })) };
  }
  const serverUrl = inject('postgresUrl');
  if (serverUrl === null) throw new Error('No Postgres server is installed. Skip this test unless hasRealPostgres.');
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await execute(serverUrl, `create database ${name}`);
  return {
    url: new URL(`/${name}`, serverUrl).href,
    drop: async () => void (await execute(serverUrl, `drop database if exists ${name} with (force)`)),
  };
}

/** A new data folder with an empty embedded database: a copy, because creating one takes seconds. */
export async function dataDirWithDatabase(): Promise<string> {
  const template = join(inject('scratchDir'), 'empty-database');
  if (!existsSync(template)) {
    const dataDir = scratchDir();
    await (await startEmbeddedPostgres({ dataDir })).stop();
    await rename(embeddedDatabaseDir(dataDir), template).catch((error) => {
      if (!existsSync(template)) throw error;
    });
  }
  const dataDir = scratchDir();
  await cp(template, embeddedDatabaseDir(dataDir), { recursive: true });
  return dataDir;
}
