import { oneLine } from '../../domain/format.js';
import type { OfferQuery } from '../../domain/market/provider.js';
import { conditionsIn, defaultTerms, type FilterTerm } from '../market/filter.js';
import type { Client } from './client.js';
import { find } from './offers.js';

/** More than one, because Vast ignores some conditions, and a row may then fail them here. */
const rowsPerSearch = 8;
/** Vast's least disk. */
const leastDiskGb = 8;

/**
 * Finds the first term at which the offers run out, by halving: 15 terms take 4 small searches. The disk comes first
 * and the defaults last, so that a default is blamed only where lifting it would help.
 */
export async function whyNoOffers(client: Client, { filter, diskGb }: OfferQuery): Promise<string | null> {
  const all = conditionsIn(filter);
  const always = all.filter(({ field }) => field === 'rentable');
  const own = all.filter((term) => !always.includes(term) && !defaultTerms.includes(term));
  const disk: FilterTerm = { field: 'disk_space', op: 'gte', value: diskGb, text: `disk_gb=${diskGb}` };
  const terms = [disk, ...own, ...all.filter((term) => !always.includes(term) && defaultTerms.includes(term))];

  let [mostPassed, leastFailed] = [-1, terms.length];
  while (leastFailed - mostPassed > 1) {
    const count = Math.floor((mostPassed + leastFailed) / 2);
    const options = { task: 'search offers', limit: rowsPerSearch };
    const found = await find(
      client,
      [...always, ...terms.slice(1, Math.max(1, count))],
      count > 0 ? diskGb : leastDiskGb,
      options,
    );
    if (found.length > 0) mostPassed = count;
    else leastFailed = count;
  }

  const culprit = terms[mostPassed];
  if (culprit === undefined) return null;
  if (culprit === disk) return `No offer has the ${diskGb} GB of disk_gb.`;
  if (defaultTerms.includes(culprit)) {
    return `The default ${culprit.text} excludes every offer that passes the filter. ${culprit.field}=any lifts it.`;
  }
  const passing = mostPassed > 1 ? ' that passes the terms before it' : '';
  return `"${oneLine(culprit.text, 120)}" excludes every offer${passing}.`;
}
