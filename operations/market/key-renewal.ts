import type { Db } from '../../adapters/postgres/database.js';
import { type Provider, wrapCalls } from '../../domain/market/provider.js';
import { forgiveRefusals } from './refusals.js';

/**
 * A market that takes up a renewed key with its next call. `adapterNow` gives another adapter whenever the key has
 * changed, and `prepare` puts each through the same checks. A call ends under the key that it was checked with.
 */
export async function followKey(
  db: Db,
  adapterNow: () => Provider,
  prepare: (adapter: Provider) => Promise<Provider>,
): Promise<Provider> {
  const first = adapterNow();
  let current = { adapter: first, market: await prepare(first) };

  async function marketNow(): Promise<Provider> {
    const adapter = adapterNow();
    if (adapter === current.adapter) return current.market;
    const market = await prepare(adapter);
    // The wait after a create that was refused for the old key has lost its cause.
    await forgiveRefusals(db, adapter.name);
    if (adapter !== current.adapter) current = { adapter, market };
    return current.market;
  }

  return {
    ...wrapCalls(current.market, async (call) => call(await marketNow())),
    account: async () => (await marketNow()).account(),
    rent: async (order, mayStillSend) => (await marketNow()).rent(order, mayStillSend),
  };
}
