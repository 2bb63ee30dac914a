import { creditFact, listingFact } from '../../adapters/postgres/facts.js';
import type { Provider, SearchAllowance } from '../../domain/market/provider.js';
import type { Needs } from '../context.js';

/** What drover last learned of one market. */
export interface MarketStatus {
  market: Provider;
  creditUsd: number | null;
  /** The last whole listing. */
  listedAt: string | null;
  isListingFailing: boolean;
  allowance: SearchAllowance;
}

/** From the database alone. */
export function marketStatuses(ctx: Needs<'markets'>): Promise<MarketStatus[]> {
  return Promise.all(
    ctx.markets.all.map(async (market) => {
      const [credit, listing, allowance] = await Promise.all([
        creditFact(market.name).read(ctx.db),
        listingFact(market.name).read(ctx.db),
        market.searchAllowance(),
      ]);
      return {
        market,
        creditUsd: credit?.credit_usd ?? null,
        listedAt: listing?.listed_at ?? null,
        isListingFailing: listing?.failing_since != null,
        allowance,
      };
    }),
  );
}
