import { filterProblem, parseOfferFilter } from '../../adapters/market/filter.js';
import { matches } from '../../adapters/market/matching.js';
import { DroverError } from '../../domain/errors.js';

// For commands that check `offer_filter` without a key, and without loading a market's client.

export { filterProblem, syntaxProblem } from '../../adapters/market/filter.js';

/** Whether a row of a saved Vast search passes a filter. */
export function savedRowFilter(filter: string): (row: Record<string, unknown>) => boolean {
  const problem = filterProblem(filter);
  if (problem !== null) throw new DroverError('invalid', `offer_filter: ${problem}`);
  const conditions = parseOfferFilter(filter);
  return (row) => matches(row, conditions);
}
