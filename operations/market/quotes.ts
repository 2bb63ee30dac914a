import type { Search } from '../../adapters/postgres/searches.js';
import { refuseOffer } from '../../adapters/postgres/searches.js';
import { DroverError } from '../../domain/errors.js';
import { formatRate, formatUsd } from '../../domain/format.js';
import { shunnedHosts } from '../../domain/health/failures.js';
import type { Offer } from '../../domain/market/offer.js';
import { appraiser } from '../../domain/planner/index.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { minuteMs, toIso } from '../../domain/time.js';
import type { Context } from '../context.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { findOffers, type OfferQuery, storedOffers, withinQuota } from './offers.js';

/** Vast has no price ceiling on a create, so an older price is asked for again. */
const priceLifetimeMs = minuteMs;
const refusalMemoryMs = 30 * minuteMs;

const offerIn = (search: Search | null, offerId: number): Offer | undefined =>
  search?.offers.find(({ offer }) => offer.offer_id === offerId)?.offer;

const isFresh = (ctx: Context, search: Search | null): boolean =>
  search !== null && ctx.clock.nowMs() - Date.parse(search.searched_at) < priceLifetimeMs;

/** Drops an offer from every search for a while. */
export function forgetOffer(ctx: Context, offerId: number): Promise<void> {
  return refuseOffer(ctx.db, offerId, toIso(ctx.clock.nowMs() + refusalMemoryMs));
}

async function askPrice(ctx: Context, offerId: number, diskGb: number): Promise<Offer> {
  const quoted = await withinQuota(ctx, () => ctx.market.quote(offerId, diskGb));
  if (quoted !== null) return quoted.offer;
  throw new DroverError(
    'not_found',
    `Offer ${offerId} cannot be rented with ${diskGb} GB of disk: it is taken, too small or unknown. Choose another from: drover offers`,
  );
}

export async function quoteForOperator(ctx: Context, offerId: number, query: OfferQuery): Promise<Offer> {
  const search = ctx.cachesOffers ? await storedOffers(ctx, query) : null;
  return (isFresh(ctx, search) ? offerIn(search, offerId) : undefined) ?? askPrice(ctx, offerId, query.diskGb);
}

/** The agent chooses among the offers that the operator's filter and prices allow. */
export async function quoteForAgent(ctx: Context, offerId: number, settings: Settings): Promise<Offer> {
  const cannot = (why: string): DroverError => new DroverError('refused', `Cannot launch offer ${offerId}: ${why}.`);
  const search = await findOffers(ctx, { filter: settings.offer_filter, diskGb: settings.disk_gb });
  let offer = offerIn(search, offerId);
  if (offer === undefined) throw cannot('it is taken, or is not among the offers that pass offer_filter');
  if (!isFresh(ctx, search)) {
    offer = await askPrice(ctx, offerId, settings.disk_gb).catch(async (error: unknown) => {
      if (error instanceof DroverError) await forgetOffer(ctx, offerId);
      throw error;
    });
  }

  const snapshot = await fleetSnapshot(ctx);
  const shunnedUntilMs = shunnedHosts(snapshot.instances, settings, ctx.clock.nowMs()).get(offer.machine_id);
  if (shunnedUntilMs !== undefined) {
    throw cannot(`host ${offer.machine_id} failed of late and is shunned until ${toIso(shunnedUntilMs)}`);
  }
  if (settings.max_usd_per_proof === null) return offer;
  const rate = appraiser({ ...snapshot, offers: [offer] }).offer(offer).expected_rate;
  if (offer.dph <= rate * settings.max_usd_per_proof) return offer;
  const limit = formatUsd(settings.max_usd_per_proof);
  throw cannot(`at an expected ${formatRate(rate)} proofs/h it costs more than max_usd_per_proof ${limit}`);
}
