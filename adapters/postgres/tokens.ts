import { sql } from 'kysely';
import type { TokenView } from '../../domain/audit/entry.js';
import type { Db } from './database.js';

const columns = ['name', 'read_only', 'created_at'] as const;

/** False when the name is taken, in any case of its letters. */
export async function insertToken(db: Db, token: TokenView & { hash: string }): Promise<boolean> {
  const query = db.insertInto('tokens').values(token).returning('name');
  return (await query.onConflict((conflict) => conflict.doNothing()).executeTakeFirst()) !== undefined;
}

export const allTokens = (db: Db): Promise<TokenView[]> =>
  db.selectFrom('tokens').select(columns).orderBy('created_at').orderBy('name').execute();

export async function tokenByHash(db: Db, hash: string): Promise<TokenView | null> {
  return (await db.selectFrom('tokens').select(columns).where('hash', '=', hash).executeTakeFirst()) ?? null;
}

export async function deleteToken(db: Db, name: string): Promise<TokenView | null> {
  const query = db.deleteFrom('tokens').where(sql`lower(name)`, '=', name.toLowerCase());
  return (await query.returning(columns).executeTakeFirst()) ?? null;
}
