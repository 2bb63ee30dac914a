import { fact } from '../../adapters/postgres/facts.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { refuseOffer } from '../../adapters/postgres/searches.js';
import { type AgreedPrice, refuseDownloadPrice, refusePrice, shownPrice } from '../../domain/budget/agreed-price.js';
import { exceeds } from '../../domain/budget/limits.js';
import { DroverError } from '../../domain/errors.js';
import { exactDph, formatDph, formatUsdEach } from '../../domain/format.js';
import { shunnedHosts } from '../../domain/health/failures.js';
import { hostId, hostName, lastDrainMs, msLeft, type Offer, type OfferId } from '../../domain/market/offer.js';
import type { OfferQuery, Quote } from '../../domain/market/provider.js';
import { appraiser } from '../../domain/planner/index.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { rateIn } from '../../domain/unit.js';
import type { Needs } from '../context.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { alertingOnQuota, findOffers, fleetQuery } from './offers.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** A create cannot name a highest price, so a price that is older than this is asked for again. */
const priceLifetimeMs = 5000;
const refusalMemoryMs = 30 * minuteMs;

/** The price at which the agent last saw each offer, newest last. */
const shownPrices = fact<[OfferId, number][]>('shown_prices');
const mostShownPrices = 300;

export interface PricedOffer {
  offer: Offer;
  agreed: AgreedPrice | null;
}

export const cannotLaunch = (offerId: OfferId, why: string): DroverError =>
  new DroverError('refused', `Cannot launch offer ${offerId}: ${why}`);

/** Drops an offer from every search for a while. */
export function forgetOffer(ctx: Deps, offerId: OfferId, forMs = refusalMemoryMs): Promise<void> {
  return refuseOffer(ctx.db, offerId, toIso(ctx.clock.nowMs() + forMs));
}

/** The cached search is wrong about this offer, and the planner would go on choosing it until the next search. */
async function dropFromCache(ctx: Deps, offerId: OfferId): Promise<void> {
  await forgetOffer(ctx, offerId, (await ctx.markets.selling(offerId).searchAllowance()).cacheMs);
}

/** Call it for each offer that is put before the agent, because that price bounds the agent's launch of it. */
export async function noteShownOffers(ctx: Deps, offers: readonly Offer[]): Promise<void> {
  if (offers.length === 0) return;
  const others = ((await shownPrices.read(ctx.db)) ?? []).filter(
    ([id]) => !offers.some((each) => each.offer_id === id),
  );
  const shown = offers.map(({ offer_id, dph }): [OfferId, number] => [offer_id, dph]);
  await shownPrices.write(ctx.db, [...others, ...shown].slice(-mostShownPrices));
}

/** Today's price, or null when the offer cannot be rented any more. */
function askPrice(ctx: Deps, offerId: OfferId, query: OfferQuery): Promise<Quote | null> {
  const market = ctx.markets.selling(offerId);
  return alertingOnQuota(ctx, market, () => market.quote(offerId, query));
}

/** What a launch asks of an offer. */
export interface Asking {
  agreed: AgreedPrice | null;
  bidDph: number | null;
}

function refuseBid({ min_bid_dph, dph }: Offer, bidDph: number): string | null {
  if (min_bid_dph == null) return 'it cannot be rented by bid';
  if (exceeds(min_bid_dph, bidDph))
    return `a bid of ${exactDph(bidDph)} would lose: the least is now ${exactDph(min_bid_dph)}, disk included`;
  return exceeds(bidDph, dph) ? `a bid of ${exactDph(bidDph)} is above its on-demand price of ${exactDph(dph)}` : null;
}

/** Why a quote may not be rented, or null when it may. The filter binds only the agent. */
function refuseQuote({ offer, passesFilter }: Quote, { agreed, bidDph }: Asking, isByAgent: boolean): string | null {
  const lost = bidDph === null ? null : refuseBid(offer, bidDph);
  const tooDear =
    agreed && (refusePrice(bidDph ?? offer.dph, agreed) ?? refuseDownloadPrice(offer.usd_per_gb_down, agreed));
  return (
    lost ??
    tooDear ??
    (isByAgent && !passesFilter ? `at ${formatDph(offer.dph)} it no longer passes offer_filter` : null)
  );
}

const notOnOffer = (offerId: OfferId, diskGb: number): DroverError =>
  new DroverError(
    'not_found',
    `Offer ${offerId} cannot be rented with ${diskGb} GB of disk: it is taken, too small or unknown. Choose another from: drover offers`,
  );

export async function quoteForOperator(
  ctx: Deps,
  offerId: OfferId,
  query: OfferQuery,
  asking: Asking,
): Promise<PricedOffer> {
  const quote = await askPrice(ctx, offerId, query);
  if (quote === null) throw notOnOffer(offerId, query.diskGb);
  const refusal = refuseQuote(quote, asking, false);
  if (refusal !== null) throw cannotLaunch(offerId, `${refusal}. See today's prices with: drover offers`);
  return { offer: quote.offer, agreed: asking.agreed };
}

/** An offer of the fleet's search, at today's price. Without `approved`, the price that the agent last saw bounds it. */
async function priceForAgent(
  ctx: Deps,
  offerId: OfferId,
  query: OfferQuery,
  { agreed: approved, bidDph }: Asking,
): Promise<PricedOffer> {
  const search = await findOffers(ctx, ctx.markets.selling(offerId), query);
  const listed = search.offers.find(({ offer }) => offer.offer_id === offerId);
  const shownDph = (await shownPrices.read(ctx.db))?.find(([id]) => id === offerId)?.[1] ?? listed?.offer.dph;
  const agreed = approved ?? (shownDph === undefined ? null : shownPrice(shownDph));
  const unlisted = cannotLaunch(offerId, 'it is taken, or is not among the offers that pass offer_filter.');
  if (agreed === null) throw unlisted;

  // An offer that has left the search is asked for too, so that a refusal can name its new price.
  const isFresh = listed !== undefined && ctx.clock.nowMs() - Date.parse(search.searched_at) < priceLifetimeMs;
  const quote = isFresh ? { ...listed, passesFilter: true } : await askPrice(ctx, offerId, query);
  const refusal = quote && refuseQuote(quote, { agreed, bidDph }, true);
  if (quote !== null && refusal === null && listed !== undefined) return { offer: quote.offer, agreed };
  if (listed !== undefined && !isFresh) await dropFromCache(ctx, offerId);
  throw refusal === null ? unlisted : cannotLaunch(offerId, `${refusal}.`);
}

/** The agent chooses among the offers that the operator's filter and prices allow. */
export async function quoteForAgent(
  ctx: Deps,
  offerId: OfferId,
  settings: Settings,
  asking: Asking,
): Promise<PricedOffer> {
  const priced = await priceForAgent(ctx, offerId, fleetQuery(settings), asking);
  const { offer } = priced;
  const snapshot = await fleetSnapshot(ctx);
  const shunnedUntilMs = shunnedHosts(snapshot.instances, settings, ctx.clock.nowMs()).get(hostId(offer));
  if (shunnedUntilMs !== undefined) {
    const host = hostName(hostId(offer));
    throw cannotLaunch(offerId, `host ${host} failed of late and is shunned until ${toIso(shunnedUntilMs)}.`);
  }
  if (msLeft(offer, ctx.clock.nowMs()) < lastDrainMs(settings)) {
    throw cannotLaunch(offerId, `its contract ends at ${offer.ends_at}, before it could do any work.`);
  }
  if (settings.max_usd_per_proof === null) return priced;
  const rate = appraiser({ ...snapshot, offers: [offer] }).offer(offer).expected_rate;
  if ((asking.bidDph ?? offer.dph) <= rate * settings.max_usd_per_proof) return priced;
  const limit = formatUsdEach(settings.max_usd_per_proof);
  throw cannotLaunch(
    offerId,
    `at an expected ${rateIn(settings.unit, rate)} it costs more than max_usd_per_proof ${limit}.`,
  );
}

export type PriceCheck = { offer: Offer } | { refusal: string };

/** The offer at today's price, or why it may no longer be rented, for a create that has waited for its turn. */
export async function recheckPrice(ctx: Deps, row: InstanceRow): Promise<PriceCheck> {
  const { agreed_price, launched_at, launched_by, offer, spec } = row;
  if (ctx.clock.nowMs() - Date.parse(launched_at) < priceLifetimeMs) return { offer };
  const { offer_filter } = await readSettings(ctx.db);
  const quote = await askPrice(ctx, offer.offer_id, { filter: offer_filter, diskGb: spec.disk_gb });
  const refusal = quote && refuseQuote(quote, { agreed: agreed_price, bidDph: row.bid_dph }, launched_by === 'agent');
  if (quote !== null && refusal === null) return { offer: quote.offer };
  await dropFromCache(ctx, offer.offer_id);
  return { refusal: refusal ?? 'the offer has been taken' };
}
