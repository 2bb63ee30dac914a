import { randomBytes } from 'node:crypto';
import { type Selectable, sql, type Updateable } from 'kysely';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import type { Db } from './database.js';
import type { FleetTable, MarketAccount } from './tables.js';

export type FleetRow = Selectable<FleetTable>;

export const fleetSettings = (fleet: FleetRow): Settings => ({ ...defaultSettings, ...fleet.settings });

/** The database's one fleet, made under this name if there is none yet. */
export async function ensureFleet(db: Db, name: string): Promise<FleetRow> {
  await db
    .insertInto('fleet')
    .values({ name, installation: randomBytes(4).toString('hex') })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return readFleet(db);
}

export function readFleet(db: Db): Promise<FleetRow> {
  return db.selectFrom('fleet').selectAll().executeTakeFirstOrThrow();
}

export async function readSettings(db: Db): Promise<Settings> {
  return fleetSettings(await readFleet(db));
}

/**
 * Serialises everything that checks a limit and then acts. Take it before any instance's lock, and as a transaction's
 * first statement, which waits without taking up a connection.
 */
export function lockFleet(db: Db): Promise<FleetRow> {
  return db.selectFrom('fleet').selectAll().forUpdate().executeTakeFirstOrThrow();
}

export async function updateFleet(db: Db, change: Updateable<FleetTable>): Promise<void> {
  await db.updateTable('fleet').set(change).execute();
}

/** Keeps the first value that it is given, and answers with that. */
export async function rememberAccount(
  db: Db,
  market: string,
  field: keyof MarketAccount,
  value: string,
): Promise<string> {
  const known = sql`jsonb_strip_nulls(coalesce(accounts -> ${market}::text, '{}'))`;
  const merged = sql`jsonb_build_object(${field}::text, ${value}::text) || ${known}`;
  const row = await db
    .updateTable('fleet')
    .set('accounts', sql<string>`accounts || jsonb_build_object(${market}::text, ${merged})`)
    .returning('accounts')
    .executeTakeFirstOrThrow();
  return row.accounts[market]?.[field] ?? value;
}
