import { listingFact } from '../../adapters/postgres/facts.js';
import { NotYet } from '../../domain/errors.js';
import type { Instance } from '../../domain/instance/instance.js';
import { isStopped } from '../../domain/instance/lifecycle.js';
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

/** A row that says parked or outbid is not to be acted on until then. */
export async function mayHaveStarted(
  ctx: Needs<'markets' | 'temporal'>,
  { state, market }: Instance,
): Promise<boolean> {
  return isStopped(state) && !(await hasCaughtUp(ctx, ctx.markets.named(market)));
}

/**
 * Throws NotYet until a create may go to `target`. Machines that the database has lost count toward the limits on
 * whichever market they are, so it also waits for each other market, unless that one cannot be listed.
 */
export async function requireCaughtUp(ctx: Needs<'markets' | 'temporal'>, target: Provider): Promise<void> {
  for (const market of ctx.markets.all) {
    if (await hasCaughtUp(ctx, market)) continue;
    const [listing, sinceMs] = [await listingFact(market.name).read(ctx.db), await workerSinceMs(ctx)];
    const isFailing = listing?.failing_since != null;
    // A failure from before the outage, or in a backup, says nothing of the present.
    if (market !== target && sinceMs !== null && Date.parse(listing?.failed_at ?? '') >= sinceMs) continue;
    if (!isFailing) await ctx.singletons.wakeMonitor();
    throw new NotYet(`drover has been away, so it first lists the machines that ${market.words.title} has`);
  }
}
