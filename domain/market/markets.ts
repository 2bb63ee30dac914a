import { DroverError } from '../errors.js';
import { oneLine } from '../format.js';
import type { OfferId } from './offer.js';
import { type Provider, ProviderError, wrapCalls } from './provider.js';

/** The values of the setting `markets`. Each has an adapter in `workers/markets/`. */
export const marketNames = ['vast', 'runpod'] as const;
export type MarketName = (typeof marketNames)[number];

const marketTitles: Record<string, string> = { vast: 'Vast', runpod: 'RunPod' } satisfies Record<MarketName, string>;

/** For a client, which has only a market's name. */
export const marketTitle = (name: string): string => marketTitles[name] ?? oneLine(name, 40);

export const isRentedOn = ({ markets }: { markets: readonly string[] }, name: string): boolean =>
  markets.includes(name);

export const missingKey = ({ words }: Provider): string => `${words.keyVariable} is not set`;

/** The same market, whose every call fails for lack of a key. */
export function withoutKey(market: Provider): Provider {
  const refuse = (): Promise<never> =>
    Promise.reject(new ProviderError('bad_key', `${missingKey(market)}. Set it, and restart drover.`));
  return { ...wrapCalls(market, refuse), account: refuse, rent: refuse };
}

export class Markets {
  /** With those that this process has no key for, since the fleet may have had machines there, or still have. */
  readonly known: readonly Provider[];

  /** `all` are the markets that this process has a key for. */
  constructor(
    readonly all: readonly Provider[],
    readonly keyless: readonly Provider[] = [],
  ) {
    this.known = [...all, ...keyless];
  }

  named(name: string): Provider {
    const market = this.known.find((each) => each.name === name);
    if (market !== undefined) return market;
    throw new DroverError('unavailable', `This drover has no adapter for the market "${oneLine(name, 40)}".`);
  }

  selling(offerId: OfferId): Provider {
    const market = this.known.find((each) => each.ownsOffer(offerId));
    if (market !== undefined) return market;
    throw new DroverError('not_found', `No market has an offer "${oneLine(String(offerId), 60)}". See: drover offers`);
  }

  /** Where drover may rent: those that the setting `markets` names, and that have a key. */
  renting(settings: { markets: readonly string[] }): Provider[] {
    return this.all.filter(({ name }) => isRentedOn(settings, name));
  }

  /** A filter must be one that every market can read. */
  readonly filterProblem = (filter: string): string | null =>
    this.all.map((market) => market.filterProblem(filter)).find((problem) => problem !== null) ?? null;
}
