import type { Db } from './database.js';
import type { Role } from './presence.js';

/** What a running process last said of itself. */
export interface ProcessRow {
  /** Its roles, host name and pid, as an alert gives them. */
  name: string;
  roles: Role[];
  seen_at: string;
  reaches_temporal: boolean;
}

export interface ProcessTables {
  processes: ProcessRow;
}

export async function saveProcess(db: Db, row: ProcessRow): Promise<void> {
  await db
    .insertInto('processes')
    .values(row)
    .onConflict((conflict) => conflict.column('name').doUpdateSet(row))
    .execute();
}

export function listProcesses(db: Db): Promise<ProcessRow[]> {
  return db.selectFrom('processes').selectAll().orderBy('name').execute();
}

export async function deleteProcess(db: Db, name: string): Promise<void> {
  await db.deleteFrom('processes').where('name', '=', name).execute();
}

export async function pruneProcesses(db: Db, cutoff: string): Promise<void> {
  await db.deleteFrom('processes').where('seen_at', '<', cutoff).execute();
}
