import type { SharedValue } from '../../domain/market/provider.js';
import { type Db, json } from './database.js';

/** One small value that every process needs, such as the last credit seen. */
export interface Fact<T> {
  read(db: Db): Promise<T | null>;
  write(db: Db, value: T | null): Promise<void>;
}

export function fact<T>(key: string): Fact<T> {
  return {
    async read(db) {
      const row = await db.selectFrom('facts').select('value').where('key', '=', key).executeTakeFirst();
      return (row?.value ?? null) as T | null;
    },
    async write(db, value) {
      await db
        .insertInto('facts')
        .values({ key, value: json(value) })
        .onConflict((conflict) => conflict.column('key').doUpdateSet({ value: json(value) }))
        .execute();
    },
  };
}

/** A fact that each market has for itself. */
export const marketFact =
  <T>(key: string) =>
  (market: string): Fact<T> =>
    fact(`${market}:${key}`);

/** The last whole listing, and since when listings have failed. */
export const listingFact = marketFact<{ listed_at: string | null; failing_since: string | null }>('listing');

export const creditFact = marketFact<{ credit_usd: number; at: string }>('credit');

/** Lets a market's adapter keep a value without knowing of the database. */
export function sharedValue<T>(db: Db, market: string, key: string): SharedValue<T> {
  const stored = marketFact<T>(key)(market);
  return { read: () => stored.read(db), write: (value) => stored.write(db, value) };
}
