import { creditFact, listingFact } from '../../adapters/postgres/facts.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { hourMs } from '../../domain/time.js';
import type { Needs } from '../context.js';

async function isInTrouble(ctx: Needs, { name }: Provider): Promise<boolean> {
  const [listing, credit] = [await listingFact(name).read(ctx.db), await creditFact(name).read(ctx.db)];
  // A credit that can no longer be read is unknown, however it last stood.
  const isEmpty = credit !== null && credit.credit_usd <= 0 && ctx.clock.nowMs() - Date.parse(credit.at) < hourMs;
  return listing?.failing_since != null || isEmpty;
}

/**
 * Where the agent rents now. A market that cannot be listed, or has no credit, is passed over while another is sound.
 * With no other it is still tried, since that is how its recovery shows first.
 */
export async function usableMarkets(ctx: Needs<'markets'>, settings: Settings): Promise<Provider[]> {
  const renting = ctx.markets.renting(settings);
  if (renting.length < 2) return renting;
  const sound: Provider[] = [];
  for (const market of renting) if (!(await isInTrouble(ctx, market))) sound.push(market);
  return sound.length > 0 ? sound : renting;
}
