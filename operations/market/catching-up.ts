import { listingFact } from '../../adapters/postgres/facts.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Needs } from '../context.js';
import { workerSinceMs } from '../monitor/presence.js';

/**
 * Whether the market has been listed since the workers' last outage. Until then the database may know less than the
 * market: it may have been restored, by drover or by Postgres's own tools, or have failed over to a replica that lagged.
 */
export async function hasCaughtUp(ctx: Needs<'temporal'>, market: Provider): Promise<boolean> {
  const [sinceMs, listing] = [await workerSinceMs(ctx), await listingFact(market.name).read(ctx.db)];
  return sinceMs !== null && listing?.listed_at != null && Date.parse(listing.listed_at) >= sinceMs;
}
