import { sql } from 'kysely';
import type { OfferId } from '../../domain/market/offer.js';
import type { MarketOffer } from '../../domain/market/provider.js';
import { type Db, json } from './database.js';

export interface Search {
  searched_at: string;
  offers: MarketOffer[];
}

export async function readSearch(db: Db, key: string): Promise<Search | null> {
  const query = db.selectFrom('searches').select(['searched_at', 'offers']).where('key', '=', key);
  return (await query.executeTakeFirst()) ?? null;
}

export async function saveSearch(db: Db, key: string, search: Search): Promise<void> {
  const values = { searched_at: search.searched_at, offers: json(search.offers) };
  await db
    .insertInto('searches')
    .values({ key, ...values })
    .onConflict((conflict) => conflict.column('key').doUpdateSet(values))
    .execute();
}

export async function refuseOffer(db: Db, offerId: OfferId, until: string): Promise<void> {
  await db
    .insertInto('refused_offers')
    .values({ offer_id: String(offerId), until })
    .onConflict((conflict) => conflict.column('offer_id').doUpdateSet({ until }))
    .execute();
}

/** Offers that a search made at `searchedAt` may show wrongly: refused of late, or single and taken since. */
export async function unavailableOffers(
  db: Db,
  searchedAt: string,
  now: string,
  isSingle: boolean,
): Promise<Set<string>> {
  const taken = db
    .selectFrom('instances')
    .select(sql<string>`offer ->> 'offer_id'`.as('offer_id'))
    .where('destroyed_at', 'is', null)
    .where((where) => where.or([where('market_id', 'is', null), where('create_sent_at', '>=', searchedAt)]));
  const refused = db.selectFrom('refused_offers').select('offer_id').where('until', '>', now);
  const rows = await (isSingle ? refused.union(taken) : refused).execute();
  return new Set(rows.map((row) => row.offer_id));
}
