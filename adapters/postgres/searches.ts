import { sql } from 'kysely';
import { type HostId, hostId, type OfferId } from '../../domain/market/offer.js';
import type { FoundOffers } from '../../domain/market/provider.js';
import { type Db, json } from './database.js';

export interface Search extends FoundOffers {
  searched_at: string;
}

export async function readSearch(db: Db, key: string): Promise<Search | null> {
  const query = db.selectFrom('searches').select(['searched_at', 'offers', 'cut']).where('key', '=', key);
  return (await query.executeTakeFirst()) ?? null;
}

export async function saveSearch(db: Db, key: string, search: Search): Promise<void> {
  const values = { ...search, offers: json(search.offers) };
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

/** Launches that a search made at `searchedAt` knows nothing of. */
const takenSince = (db: Db, searchedAt: string) =>
  db
    .selectFrom('instances')
    .where('destroyed_at', 'is', null)
    .where((where) => where.or([where('market_id', 'is', null), where('create_sent_at', '>=', searchedAt)]));

export async function hostsTakenSince(db: Db, searchedAt: string): Promise<Set<HostId>> {
  return new Set((await takenSince(db, searchedAt).select('offer').execute()).map(({ offer }) => hostId(offer)));
}

/** Offers that a search made at `searchedAt` may show wrongly: refused of late, or single and taken since. */
export async function unavailableOffers(
  db: Db,
  searchedAt: string,
  now: string,
  isSingle: boolean,
): Promise<Set<string>> {
  const taken = takenSince(db, searchedAt).select(sql<string>`offer ->> 'offer_id'`.as('offer_id'));
  const refused = db.selectFrom('refused_offers').select('offer_id').where('until', '>', now);
  const rows = await (isSingle ? refused.union(taken) : refused).execute();
  return new Set(rows.map((row) => row.offer_id));
}
