import { type Migration, Migrator, sql } from 'kysely';
import { DroverError } from '../../domain/errors.js';
import type { Db } from './database.js';
import { migrations } from './migrations/index.js';

function migrationOf(statements: readonly string[]): Migration {
  return {
    async up(db) {
      for (const statement of statements) await sql.raw(statement).execute(db);
    },
  };
}

export async function appliedMigrations(db: Db): Promise<string[]> {
  const table = await sql<{ oid: unknown }>`select to_regclass('migrations') as oid`.execute(db);
  if (table.rows[0]?.oid == null) return [];
  const { rows } = await sql<{ name: string }>`select name from migrations`.execute(db);
  return rows.map((row) => row.name);
}

/** Brings the schema up to date under a lock, so any number of processes may start at once. */
export async function migrate(db: Db, known = migrations): Promise<void> {
  const applied = await appliedMigrations(db);
  const unknown = applied.filter((name) => !Object.hasOwn(known, name));
  if (unknown.length > 0) {
    throw new DroverError(
      'refused',
      `The database was written by a newer drover (migration ${unknown.join(', ')}). Upgrade drover to open it.`,
    );
  }
  if (applied.length === Object.keys(known).length) return;

  const all = Object.fromEntries(Object.entries(known).map(([name, each]) => [name, migrationOf(each)]));
  const { error } = await new Migrator({
    db,
    provider: { getMigrations: () => Promise.resolve(all) },
    migrationTableName: 'migrations',
    migrationLockTableName: 'migrations_lock',
  }).migrateToLatest();
  if (error !== undefined) throw error;
}
