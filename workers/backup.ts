import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Db } from '../adapters/postgres/database.js';
import { dumpDatabase, loadDump } from '../adapters/postgres/dump.js';
import { readFleet } from '../adapters/postgres/fleet.js';
import { DroverError } from '../domain/errors.js';
import { markRestored } from '../operations/takeover/restored.js';
import { openBackupFile, writeBackupFile } from './backup-file.js';
import { whileLocked } from './embedded/data-lock.js';
import { embeddedDatabaseDir } from './embedded/postgres.js';
import { embeddedTemporalDir, endLeftoverTemporal } from './embedded/temporal.js';
import type { Environment } from './environment.js';
import { localUser } from './local-user.js';
import { withScratch } from './scratch.js';
import { visitEmbedded, visitSnapshot, visitUrl } from './visit-database.js';

export interface Restored {
  fleet: string;
  takenAt: string;
  /** Where the embedded data that it replaced now is. */
  setAsideIn: string | null;
}

/** Temporal's state is left out: workflows are started again from their rows. */
export function backUp(environment: Environment, path: string): Promise<void> {
  return writeBackupFile(path, (write) => visitSnapshot(environment, (db) => dumpDatabase(db, write)));
}

/** A restore that fails changes nothing, and one that succeeds deletes nothing. */
export async function restore(environment: Environment, path: string, replace: boolean): Promise<Restored> {
  const { dataDir, databaseUrl, temporal } = environment;
  const { takenAt, migrations, records } = await openBackupFile(path);
  const load = async (db: Db): Promise<string> => {
    await loadDump(db, migrations, records, (tx) => markRestored(tx, localUser(), takenAt, new Date().toISOString()));
    return (await readFleet(db)).name;
  };
  if (databaseUrl !== null && temporal.address !== null && !existsSync(dataDir)) {
    return { fleet: await visitUrl(databaseUrl, load), takenAt, setAsideIn: null };
  }
  // The lock also proves that the drover that a fleet is moving away from has stopped.
  return whileLocked(dataDir, async () => {
    if (databaseUrl !== null) {
      return { fleet: await visitUrl(databaseUrl, load), takenAt, setAsideIn: await setAside(dataDir) };
    }
    if (!replace && existsSync(embeddedDatabaseDir(dataDir))) {
      throw new DroverError('refused', `${dataDir} already holds a database. Add --replace to set it aside.`);
    }
    return withScratch(join(dataDir, 'restoring'), async (staging) => {
      const fleet = await visitEmbedded(staging, load);
      const setAsideIn = await setAside(dataDir);
      await rename(embeddedDatabaseDir(staging), embeddedDatabaseDir(dataDir));
      return { fleet, takenAt, setAsideIn };
    });
  });
}

/** Temporal's folder goes too, because its workflows belong to the rows that are being replaced. */
async function setAside(dataDir: string): Promise<string | null> {
  const dirs = [embeddedTemporalDir(dataDir), embeddedDatabaseDir(dataDir)].filter(existsSync);
  if (dirs.length === 0) return null;
  if (dirs.includes(embeddedTemporalDir(dataDir))) await endLeftoverTemporal(dataDir);
  const aside = join(dataDir, `before-restore-${timeForFileName()}`);
  await mkdir(aside, { mode: 0o700 });
  for (const dir of dirs) await rename(dir, join(aside, basename(dir)));
  return aside;
}

export const timeForFileName = (): string => new Date().toISOString().replace(/[-:]|\.\d+/g, '');
