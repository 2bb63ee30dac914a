import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';

export interface TemporalFiles {
  dir: string;
  database: string;
  pid: string;
  log: string;
  /** Exists from before the server creates its database until it first serves. */
  firstStart: string;
}

const databaseName = 'temporal.db';
const asidePrefix = 'set-aside-';
const keptAside = 3;

export const embeddedTemporalDir = (dataDir: string): string => resolve(dataDir, 'temporal');

export const embeddedTemporalFile = (dataDir: string): string => join(embeddedTemporalDir(dataDir), databaseName);

export function temporalFilesIn(dataDir: string): TemporalFiles {
  mkdirSync(embeddedTemporalDir(dataDir), { recursive: true, mode: 0o700 });
  const dir = realpathSync(embeddedTemporalDir(dataDir));
  return {
    dir,
    database: join(dir, databaseName),
    pid: join(dir, 'server.pid'),
    log: join(dir, 'server.log'),
    firstStart: join(dir, 'first-start'),
  };
}

/** The server makes its tables one by one, and would later run on however many of them it finds. */
export const isHalfMade = (files: TemporalFiles): boolean => existsSync(files.firstStart) && existsSync(files.database);

/** Moves the database and the log into a new folder, which it returns, and deletes the oldest such folders. */
export function setDatabaseAside({ dir, database, log }: TemporalFiles): string {
  const earlier = readdirSync(dir).filter((name) => name.startsWith(asidePrefix));
  const aside = join(dir, asidePrefix + new Date().toISOString().replace(/[-:.]/g, ''));
  mkdirSync(aside, { mode: 0o700 });
  const paths = [database, `${database}-wal`, `${database}-shm`, `${database}-journal`, log];
  for (const path of paths.filter(existsSync)) renameSync(path, join(aside, basename(path)));
  for (const name of earlier
    .sort()
    .reverse()
    .slice(keptAside - 1))
    rmSync(join(dir, name), { recursive: true, force: true });
  return aside;
}
