import { quotaFact } from '../../adapters/postgres/facts.js';
import { readSearch, type Search, saveSearch, unavailableOffers } from '../../adapters/postgres/searches.js';
import { dailyRows, nextMidnightMs, searchLifetimeMs } from '../../adapters/vast/search-quota.js';
import { ProviderError } from '../../domain/market/provider.js';
import { toIso } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';

export interface OfferQuery {
  filter: string;
  diskGb: number;
}

type Quota = NonNullable<Awaited<ReturnType<typeof quotaFact.read>>>;

export const quotaAlertKey = 'search_quota';
const keyOf = ({ filter, diskGb }: OfferQuery): string => `${diskGb} ${filter}`;
const underWay = new WeakMap<Context, Map<string, Promise<Search>>>();

async function readQuota(ctx: Context): Promise<Quota> {
  const quota = await quotaFact.read(ctx.db);
  if (quota !== null && Date.parse(quota.resets_at) > ctx.clock.nowMs()) return quota;
  return { remaining_rows: dailyRows, resets_at: toIso(nextMidnightMs(ctx.clock.nowMs())), exhausted: false };
}

const exhaustedText = (resetsAt: string): string =>
  `Vast's daily search quota is used up, so nothing can be rented. Offers return at ${resetsAt}.`;

/** Why there are no offers, if the quota is the cause. */
export async function quotaProblem(ctx: Context): Promise<string | null> {
  const quota = await readQuota(ctx);
  return quota.exhausted ? exhaustedText(quota.resets_at) : null;
}

/** Makes a call that counts toward the search quota, unless that is known to be used up. */
export async function withinQuota<T>(ctx: Context, call: () => Promise<T>): Promise<T> {
  const problem = await quotaProblem(ctx);
  if (problem !== null) throw new ProviderError('quota', problem);
  try {
    return await call();
  } catch (error) {
    if (!(error instanceof ProviderError) || error.kind !== 'quota') throw error;
    const resets_at = toIso(error.retryAtMs ?? nextMidnightMs(ctx.clock.nowMs()));
    await quotaFact.write(ctx.db, { remaining_rows: 0, resets_at, exhausted: true });
    const message = `${exhaustedText(resets_at)} Machines are still watched and destroyed. See: drover status`;
    await raiseAlert(ctx, { key: quotaAlertKey, severity: 'warning', message });
    throw new ProviderError('quota', exhaustedText(resets_at));
  }
}

async function searchNow(ctx: Context, query: OfferQuery): Promise<Search> {
  const searched_at = ctx.clock.now();
  const { offers, quota, rowsUsed } = await withinQuota(ctx, () => ctx.market.search(query.filter, query.diskGb));
  const counted = await readQuota(ctx);
  await quotaFact.write(ctx.db, {
    remaining_rows: quota?.remainingRows ?? Math.max(0, counted.remaining_rows - rowsUsed),
    resets_at: quota === null ? counted.resets_at : toIso(quota.resetsAtMs),
    exhausted: false,
  });
  await saveSearch(ctx.db, keyOf(query), { searched_at, offers });
  await resolveAlert(ctx, quotaAlertKey);
  return { searched_at, offers };
}

/** Callers that ask at the same time share one search. */
function searchOnce(ctx: Context, query: OfferQuery): Promise<Search> {
  const searches = underWay.get(ctx) ?? new Map<string, Promise<Search>>();
  const key = keyOf(query);
  const search = searches.get(key) ?? searchNow(ctx, query).finally(() => searches.delete(key));
  underWay.set(ctx, searches.set(key, search));
  return search;
}

async function stillOnOffer(ctx: Context, search: Search): Promise<Search> {
  const gone = await unavailableOffers(ctx.db, search.searched_at, ctx.clock.now());
  return { ...search, offers: search.offers.filter(({ offer }) => !gone.has(offer.offer_id)) };
}

/** The last search for this query, however old. It never calls the market. */
export async function storedOffers(ctx: Context, query: OfferQuery): Promise<Search | null> {
  const search = await readSearch(ctx.db, keyOf(query));
  return search && stillOnOffer(ctx, search);
}

/** From the cache that all processes share, which lives as long as the day's quota requires. */
export async function findOffers(ctx: Context, query: OfferQuery): Promise<Search> {
  const stored = ctx.cachesOffers ? await storedOffers(ctx, query) : null;
  if (stored !== null) {
    const quota = await readQuota(ctx);
    const lifetimeMs = searchLifetimeMs(quota.remaining_rows, Date.parse(quota.resets_at) - ctx.clock.nowMs());
    if (!quota.exhausted && ctx.clock.nowMs() - Date.parse(stored.searched_at) < lifetimeMs) return stored;
  }
  return stillOnOffer(ctx, await searchOnce(ctx, query));
}
