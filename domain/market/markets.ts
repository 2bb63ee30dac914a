import { DroverError } from '../errors.js';
import { oneLine } from '../format.js';
import type { OfferId } from './offer.js';
import type { Provider } from './provider.js';

/** The markets that this process can reach. */
export class Markets {
  constructor(readonly all: readonly Provider[]) {}

  named(name: string): Provider {
    const market = this.all.find((each) => each.name === name);
    if (market !== undefined) return market;
    throw new DroverError('unavailable', `This process has no key for the market "${oneLine(name, 40)}".`);
  }

  selling(offerId: OfferId): Provider {
    const market = this.all.find((each) => each.ownsOffer(offerId));
    if (market !== undefined) return market;
    throw new DroverError('not_found', `No market has an offer "${oneLine(String(offerId), 60)}". See: drover offers`);
  }

  /** A filter must be one that every market can read. */
  readonly filterProblem = (filter: string): string | null =>
    this.all.map((market) => market.filterProblem(filter)).find((problem) => problem !== null) ?? null;
}
