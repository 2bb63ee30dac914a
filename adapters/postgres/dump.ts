import { sql } from 'kysely';
import { DroverError } from '../../domain/errors.js';
import type { Db } from './database.js';
import { appliedMigrations, migrate } from './migrate.js';
import { migrations } from './migrations/index.js';

// A dump finds its tables in the catalogue, so that a new migration needs no change here. It holds no SQL: the schema
// comes from the migrations, and each row is in Postgres's own text form, which every version reads back exactly.

export type DumpRecord =
  | { kind: 'schema'; migrations: string[] }
  | { kind: 'rows'; table: string; rows: string[] }
  | { kind: 'sequence'; name: string; value: string };

const batchRows = 500;

/** Writes one consistent snapshot, the schema first. */
export function dumpDatabase(db: Db, write: (record: DumpRecord) => Promise<void>): Promise<void> {
  return db
    .transaction()
    .setIsolationLevel('repeatable read')
    .execute(async (tx) => {
      if (!(await hasFleet(tx))) throw new DroverError('not_found', 'The database holds no fleet to back up.');
      await sql`set local datestyle = iso`.execute(tx);
      await write({ kind: 'schema', migrations: await appliedMigrations(tx) });
      for (const table of await tableNames(tx)) {
        await sql`declare dump no scroll cursor for select (t.*)::text as row from ${sql.id(table)} t`.execute(tx);
        for (;;) {
          const { rows } = await sql<{ row: string }>`fetch ${sql.lit(batchRows)} from dump`.execute(tx);
          if (rows.length === 0) break;
          await write({ kind: 'rows', table, rows: rows.map(({ row }) => row) });
        }
        await sql`close dump`.execute(tx);
      }
      const sequences = await sql<{ name: string; value: string }>`
        select sequencename as name, last_value::text as value from pg_sequences
        where schemaname = current_schema() and last_value is not null order by 1`.execute(tx);
      for (const sequence of sequences.rows) await write({ kind: 'sequence', ...sequence });
    });
}

/** Fills a database that holds no fleet, with every row or none. `finish` sees the backup's schema: the next start applies any newer migrations. */
export async function loadDump(
  db: Db,
  applied: string[],
  records: AsyncIterable<DumpRecord>,
  finish?: (tx: Db) => Promise<void>,
): Promise<void> {
  const unknown = applied.filter((name) => !Object.hasOwn(migrations, name));
  if (unknown.length > 0) {
    throw new DroverError('refused', `The backup is from a newer drover (migration ${unknown[0]}). Upgrade drover.`);
  }
  if (await hasFleet(db)) {
    throw new DroverError('refused', 'The database already holds a fleet. Point DATABASE_URL at an empty database.');
  }
  await migrate(db, Object.fromEntries(Object.entries(migrations).filter(([name]) => applied.includes(name))));
  await db.transaction().execute(async (tx) => {
    const restoreForeignKeys = await liftForeignKeys(tx);
    for (const table of await tableNames(tx)) await sql`delete from ${sql.id(table)}`.execute(tx);
    for await (const record of records) {
      if (record.kind === 'rows') await insertRows(tx, record.table, record.rows);
      if (record.kind === 'sequence')
        await sql`select setval(quote_ident(${record.name}), ${record.value})`.execute(tx);
    }
    await restoreForeignKeys();
    await finish?.(tx);
  });
}

export async function checkpoint(db: Db): Promise<void> {
  await sql`checkpoint`.execute(db);
}

export async function hasFleet(db: Db): Promise<boolean> {
  if ((await appliedMigrations(db)).length === 0) return false;
  return (await db.selectFrom('fleet').select('name').executeTakeFirst()) !== undefined;
}

async function tableNames(db: Db): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    select tablename as name from pg_tables
    where schemaname = current_schema() and tablename not in ('migrations', 'migrations_lock') order by 1`.execute(db);
  return rows.map(({ name }) => name);
}

async function insertRows(db: Db, table: string, rows: string[]): Promise<void> {
  await sql`
    insert into ${sql.id(table)} overriding system value
    select * from unnest(${rows}::${sql.id(table)}[])`.execute(db);
}

/** Lets the tables be filled in any order. Putting the keys back checks them. */
async function liftForeignKeys(db: Db): Promise<() => Promise<void>> {
  const { rows: keys } = await sql<{ table: string; name: string; definition: string }>`
    select conrelid::regclass::text as "table", conname as name, pg_get_constraintdef(oid) as definition
    from pg_constraint where contype = 'f' and connamespace = to_regnamespace(quote_ident(current_schema()))`.execute(
    db,
  );
  for (const { table, name } of keys)
    await sql`alter table ${sql.raw(table)} drop constraint ${sql.id(name)}`.execute(db);
  return async () => {
    for (const { table, name, definition } of keys) {
      await sql`alter table ${sql.raw(table)} add constraint ${sql.id(name)} ${sql.raw(definition)}`.execute(db);
    }
  };
}
