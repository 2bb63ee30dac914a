import { bansByHost } from '../../adapters/postgres/hosts.js';
import { hostsTakenSince } from '../../adapters/postgres/searches.js';
import { DroverError } from '../../domain/errors.js';
import { missingKey } from '../../domain/market/markets.js';
import { hostId, isStock } from '../../domain/market/offer.js';
import { type OfferQuery, type Provider, ProviderError } from '../../domain/market/provider.js';
import { appraiser } from '../../domain/planner/index.js';
import { completeOfferFields } from '../../domain/predecessor/views.js';
import { toIso } from '../../domain/time.js';
import { toReleasedOffer } from '../../domain/views/released.js';
import type { MarketSearch, OfferList, OfferView } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { toHostPerf } from '../market/hosts.js';
import { narrowedTo } from '../market/narrowed.js';
import { whyNoOffers } from '../market/no-offers.js';
import { filterCheck, findOffers, freshOffers, isQuotaLow, type OfferSearch, storedOffers } from '../market/offers.js';
import { fleetSnapshot } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

interface OffersRequest {
  filter?: string | undefined;
  stored?: boolean | undefined;
  fresh?: boolean | undefined;
  neverSearch?: boolean;
}

interface Answer {
  market: Provider;
  search?: OfferSearch;
  whyEmpty?: string | null;
  /** Why a fresh search was not made. */
  whyOld?: string | undefined;
  error?: Error;
}

const quotaKept = "No new search was made, because the rest of the day's search quota is kept for launches.";
const allTaken = 'Every offer that the search found has been refused since, or its host rented. Search again.';

async function answerOf(ctx: Deps, market: Provider, query: OfferQuery, request: OffersRequest): Promise<Answer> {
  if (!ctx.markets.all.includes(market))
    return { market, error: new DroverError('unavailable', `${missingKey(market)}.`) };
  const stored = request.stored ? await storedOffers(ctx, market, query) : null;
  if (stored !== null) return { market, search: stored };
  if (request.neverSearch) {
    const refusal = 'No search with this filter is stored, and a read-only token cannot make one.';
    return { market, error: new DroverError('not_found', refusal) };
  }
  try {
    const askedAt = ctx.clock.now();
    const isFresh = request.fresh && !isQuotaLow(await market.searchAllowance());
    const search = await (isFresh ? freshOffers : findOffers)(ctx, market, query);
    const whyOld = request.fresh && !isFresh && search.searched_at < askedAt ? quotaKept : undefined;
    if (request.stored || search.matched > 0) return { market, search, whyOld };
    return { market, search, whyOld, whyEmpty: await whyNoOffers(narrowedTo(ctx, market), query) };
  } catch (error) {
    if (error instanceof ProviderError) return { market, error };
    throw error;
  }
}

/** A host's offers share its GPUs, so after a rental there only a new search can tell which are left. */
async function withoutTakenHosts(ctx: Deps, answer: Answer): Promise<Answer> {
  const { search } = answer;
  if (search === undefined || search.matched === 0) return answer;
  const taken = await hostsTakenSince(ctx.db, search.searched_at);
  const offers = search.offers.filter(({ offer }) => isStock(offer) || !taken.has(hostId(offer)));
  return { ...answer, search: { ...search, offers }, whyEmpty: offers.length === 0 ? allTaken : null };
}

/** Offers with what the planner makes of them, cheapest proofs first. Banned hosts are marked, not left out. */
export async function listOffers(ctx: Deps, request: OffersRequest = {}): Promise<OfferList> {
  const snapshot = await fleetSnapshot(ctx);
  const query = { filter: request.filter || snapshot.config.offer_filter, diskGb: snapshot.config.disk_gb };
  const problem = (await filterCheck(ctx))(query.filter);
  if (problem !== null) throw new DroverError('invalid', `filter: ${problem}`);
  const named: readonly string[] = snapshot.config.markets;
  // Someone whose only key is not in `markets` yet can still see what it would rent.
  const isRenting = ctx.markets.renting(snapshot.config).length > 0;
  const asked = ctx.markets.known.filter(
    (each) => named.includes(each.name) || (!isRenting && ctx.markets.all.includes(each)),
  );
  const answers = await Promise.all(
    asked.map(async (market) => withoutTakenHosts(ctx, await answerOf(ctx, market, query, request))),
  );
  const searches = answers.flatMap(({ search }) => search ?? []);
  if (searches.length === 0) throw answers[0]?.error;
  const found = searches.flatMap((search) => search.offers);
  const appraise = appraiser({ ...snapshot, offers: found.map(({ offer }) => offer) });
  const bans = await bansByHost(ctx.db);
  const offers = found.map(({ offer, fields }): OfferView => {
    const ban = bans.get(hostId(offer));
    const known = snapshot.host_rates?.find(
      (rate) => rate.host === hostId(offer) && rate.gpu_name === offer.gpu_name && rate.num_gpus === offer.num_gpus,
    );
    const shown = toReleasedOffer(offer);
    return {
      ...offer,
      ...completeOfferFields(fields),
      id: shown.offer_id,
      offer: shown,
      appraisal: appraise.offer(offer),
      is_bad_host: ban !== undefined,
      ...(ban && { bad_reason: ban }),
      ...(known && { known_perf: toHostPerf(known) }),
    };
  });
  offers.sort((a, b) => a.appraisal.usd_per_proof - b.appraisal.usd_per_proof);
  const markets = answers.map(
    ({ market, search, error, whyEmpty, whyOld }): MarketSearch => ({
      market: market.name,
      offers: search?.offers.length ?? 0,
      searched_at: search?.searched_at,
      cut: search?.cut ?? undefined,
      unjudged_terms: search === undefined ? [] : market.unjudgedTerms(query.filter),
      problem:
        (error && ctx.redact(error.message)) ??
        whyOld ??
        whyEmpty ??
        (named.includes(market.name)
          ? null
          : `The setting markets leaves it out. To rent there: drover config set markets=${market.name}`),
    }),
  );
  const why = offers.length === 0 ? answers.flatMap(({ whyEmpty }) => whyEmpty ?? []).join(' ') : '';
  return {
    offers,
    ...(why !== '' && { why_empty: why }),
    markets,
    total: offers.length,
    filtered: offers.length,
    filter: query.filter,
    searched_at: toIso(Math.min(...searches.map((search) => Date.parse(search.searched_at)))),
  };
}
