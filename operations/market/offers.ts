import { readSettings } from '../../adapters/postgres/fleet.js';
import { readSearch, type Search, saveSearch, unavailableOffers } from '../../adapters/postgres/searches.js';
import { type OfferQuery, type Provider, ProviderError, type SearchAllowance } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs, hourMs } from '../../domain/time.js';
import { marketAlertKey } from '../../domain/views/released.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';

type Deps = Needs<'fleet' | 'webhook'>;

/** With fewer rows of a search quota left, they are kept for launches. */
const leastRows = 1000;
export const isQuotaLow = ({ remainingRows }: SearchAllowance): boolean =>
  remainingRows !== null && remainingRows < leastRows;

const quotaAlertKey = ({ name }: Provider): string => marketAlertKey(name, 'search_quota');
const underWay = new WeakMap<Provider, Map<string, Promise<Search>>>();

export const searchKey = (market: Provider, { filter, diskGb }: OfferQuery): string =>
  `${market.name} ${diskGb} ${filter}`;

export const fleetQuery = ({ offer_filter, disk_gb }: Settings): OfferQuery => ({
  filter: offer_filter,
  diskGb: disk_gb,
});

/** Checks a filter, unless it is the one in force: an earlier release may have accepted what is now refused. */
export async function filterCheck(ctx: Needs<'markets'>): Promise<(filter: string) => string | null> {
  const { offer_filter } = await readSettings(ctx.db);
  return (filter) => (filter === offer_filter ? null : ctx.markets.filterProblem(filter));
}

/** Makes a call that counts toward a search quota, and alerts when that is used up. */
export async function alertingOnQuota<T>(ctx: Deps, market: Provider, call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    if (error instanceof ProviderError && error.kind === 'quota') {
      const message = `${error.message} Machines are still watched and destroyed. See: drover status`;
      await raiseAlert(ctx, { key: quotaAlertKey(market), severity: 'warning', message, expiresInMs: dayMs });
    }
    throw error;
  }
}

async function searchNow(ctx: Deps, market: Provider, query: OfferQuery): Promise<Search> {
  const searched_at = ctx.clock.now();
  const search = { searched_at, ...(await alertingOnQuota(ctx, market, () => market.search(query))) };
  await saveSearch(ctx.db, searchKey(market, query), search);
  await resolveAlert(ctx, quotaAlertKey(market));
  return search;
}

/** Callers that ask at the same time share one search. */
function searchOnce(ctx: Deps, market: Provider, query: OfferQuery): Promise<Search> {
  const searches = underWay.get(market) ?? new Map<string, Promise<Search>>();
  const key = searchKey(market, query);
  const search = searches.get(key) ?? searchNow(ctx, market, query).finally(() => searches.delete(key));
  underWay.set(market, searches.set(key, search));
  return search;
}

/** `matched` counts the search's offers before those that are taken or refused were dropped. */
export type OfferSearch = Search & { matched: number };

async function stillOnOffer(ctx: Deps, market: Provider, search: Search): Promise<OfferSearch> {
  const isSingle = market.capabilities.sells === 'single_offers';
  const gone = await unavailableOffers(ctx.db, search.searched_at, ctx.clock.now(), isSingle);
  return {
    ...search,
    matched: search.offers.length,
    offers: search.offers.filter(({ offer }) => !gone.has(String(offer.offer_id))),
  };
}

/** The last search for this query, however old. It never calls the market. */
export async function storedOffers(ctx: Deps, market: Provider, query: OfferQuery): Promise<OfferSearch | null> {
  const search = await readSearch(ctx.db, searchKey(market, query));
  return search && stillOnOffer(ctx, market, search);
}

/** Asks the market, whatever the cache holds. */
export async function freshOffers(ctx: Deps, market: Provider, query: OfferQuery): Promise<OfferSearch> {
  return stillOnOffer(ctx, market, await searchOnce(ctx, market, query));
}

/**
 * From the cache that all processes share, for as long as the market wants a search to serve. One that only looks for
 * savings serves three times as long, which leaves the quota to the times when the fleet must grow.
 */
export async function findOffers(
  ctx: Deps,
  market: Provider,
  query: OfferQuery,
  isBrowsing = false,
): Promise<OfferSearch> {
  const usualMs = (await market.searchAllowance()).cacheMs;
  const cacheMs = isBrowsing ? Math.max(usualMs, Math.min(3 * usualMs, hourMs)) : usualMs;
  const stored = cacheMs > 0 ? await storedOffers(ctx, market, query) : null;
  if (stored !== null && ctx.clock.nowMs() - Date.parse(stored.searched_at) < cacheMs) return stored;
  return freshOffers(ctx, market, query);
}
