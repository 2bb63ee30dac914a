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

/** The last whole listing, and since when listings have failed. */
export const listingFact = fact<{ listed_at: string | null; failing_since: string | null }>('listing');

/** The day's search quota, as Vast last gave it or as we count it. */
export const quotaFact = fact<{ remaining_rows: number; resets_at: string; exhausted: boolean }>('search_quota');

export const creditFact = fact<{ credit_usd: number; at: string }>('credit');
