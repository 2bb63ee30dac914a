import { parseOfferFilter } from '../../adapters/vast/filter.js';
import { matches } from '../../adapters/vast/matching.js';

// For commands that check `offer_filter` without a key, and without loading a market's client.

export { filterProblem } from '../../adapters/vast/filter.js';

/** Whether a row of a saved Vast search passes a filter. */
export function savedRowFilter(filter: string): (row: Record<string, unknown>) => boolean {
  const conditions = parseOfferFilter(filter);
  return (row) => matches(row, conditions);
}
