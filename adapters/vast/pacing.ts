import { type PaceKeeper, ProviderError } from '../../domain/market/provider.js';
import { gapPacer, type Pacer } from '../market/pacing.js';

/** Vast's least gap between two calls of each endpoint, and a tenth more for the jitter of the network. */
export const gapsMs = {
  search: 6600,
  create: 4950,
  destroy: 3300,
  show: 2200,
  list: 1100,
  manage: 1100,
  charges: 1100,
  user: 1100,
} as const;
export type Endpoint = keyof typeof gapsMs;

/** About two minutes' worth. Only searches can pile up at a user's will. */
const maxWaitingSearches = 20;

export function createPacer(keeper: PaceKeeper): Pacer<Endpoint> {
  const pacer = gapPacer<Endpoint>(keeper, (endpoint) => gapsMs[endpoint]);
  return {
    ...pacer,
    async turn(endpoint, isUrgent = false) {
      if (endpoint === 'search' && !isUrgent && pacer.waiting(endpoint) >= maxWaitingSearches) {
        const message = `Cannot search offers: ${maxWaitingSearches} searches are waiting, and Vast allows 10 a minute.`;
        throw new ProviderError('throttled', message, Date.now() + gapsMs.search);
      }
      await pacer.turn(endpoint, isUrgent);
    },
  };
}
