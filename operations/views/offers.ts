import { bansByHost } from '../../adapters/postgres/hosts.js';
import { DroverError } from '../../domain/errors.js';
import { hostId } from '../../domain/market/offer.js';
import { appraiser } from '../../domain/planner/index.js';
import { completeOfferFields } from '../../domain/predecessor/views.js';
import { toIso } from '../../domain/time.js';
import { toReleasedOffer } from '../../domain/views/released.js';
import type { OfferList, OfferView } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { toHostPerf } from '../market/hosts.js';
import { whyNoOffers } from '../market/no-offers.js';
import { filterCheck, findOffers, storedOffers } from '../market/offers.js';
import { fleetSnapshot } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** Offers with what the planner makes of them, cheapest proofs first. Banned hosts are marked, not left out. */
export async function listOffers(
  ctx: Deps,
  request: { filter?: string | undefined; stored?: boolean | undefined; neverSearch?: boolean } = {},
): Promise<OfferList> {
  const snapshot = await fleetSnapshot(ctx);
  const query = { filter: request.filter || snapshot.config.offer_filter, diskGb: snapshot.config.disk_gb };
  const problem = (await filterCheck(ctx))(query.filter);
  if (problem !== null) throw new DroverError('invalid', `filter: ${problem}`);
  const searches = await Promise.all(
    ctx.markets.all.map(async (market) => {
      const stored = request.stored ? await storedOffers(ctx, market, query) : null;
      if (stored !== null || !request.neverSearch) return stored ?? findOffers(ctx, market, query);
      throw new DroverError(
        'not_found',
        'No search with this filter is stored, and a read-only token cannot make one.',
      );
    }),
  );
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
  const maySearch = !request.stored && !request.neverSearch;
  const why = maySearch && searches.every(({ matched }) => matched === 0) ? await whyNoOffers(ctx, query) : null;
  return {
    offers,
    ...(why !== null && { why_empty: why }),
    total: offers.length,
    filtered: offers.length,
    filter: query.filter,
    searched_at: toIso(Math.min(...searches.map((search) => Date.parse(search.searched_at)))),
  };
}
