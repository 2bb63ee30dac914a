import { creditFact, listingFact } from '../../adapters/postgres/facts.js';
import { currentDph, type Instance, isBilling } from '../../domain/instance/instance.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { runwayHours } from '../../domain/spend/runway.js';
import type { MarketOverview } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';

/** What drover last learned of each market that it rents on or has machines on. From the database alone. */
export function marketOverviews(
  ctx: Needs<'markets'>,
  settings: Settings,
  instances: readonly Instance[],
): Promise<MarketOverview[]> {
  const staleBeforeMs = ctx.clock.nowMs() - Math.max(120, 3 * settings.monitor_interval) * 1000;
  const inUse = ctx.markets.known
    .map((market) => ({
      market,
      renting: ctx.markets.renting(settings).includes(market),
      billing: instances.filter((each) => each.market === market.name && isBilling(each)),
    }))
    .filter(({ renting, billing }) => renting || billing.length > 0);
  return Promise.all(
    inUse.map(async ({ market, renting, billing }) => {
      const [credit, listing, allowance] = await Promise.all([
        creditFact(market.name).read(ctx.db),
        listingFact(market.name).read(ctx.db),
        market.searchAllowance(),
      ]);
      const dph = billing.reduce((sum, each) => sum + currentDph(each), 0);
      const credit_usd = credit?.credit_usd ?? null;
      const listed_at = listing?.listed_at ?? null;
      return {
        name: market.name,
        title: market.words.title,
        renting,
        machines: billing.length,
        dph,
        credit_usd,
        runway_hours: runwayHours(credit_usd, dph),
        listed_at,
        stale: listing?.failing_since != null || (listed_at !== null && Date.parse(listed_at) < staleBeforeMs),
        offers_problem: renting ? allowance.problem : null,
      };
    }),
  );
}
