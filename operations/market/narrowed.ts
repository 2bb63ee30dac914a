import { Markets } from '../../domain/market/markets.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Needs } from '../context.js';

/** The same context, in which only one market is searched. The others can still be named. */
export const narrowedTo = <C extends Needs<'markets'>>(ctx: C, market: Provider): C => ({
  ...ctx,
  markets: new Markets(
    [market],
    ctx.markets.known.filter((each) => each !== market),
  ),
});
