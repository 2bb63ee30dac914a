import { countryCodeOf, isStock, type Offer, shownHost } from '../market/offer.js';

const names = new Intl.DisplayNames('en', { type: 'region' });

export const countryName = (code: string): string => names.of(code) ?? code;

/** `Norway, NO`: people say the name, and `offer_filter` takes the code. */
export function countryOf(offer: Offer): string {
  const code = countryCodeOf(offer);
  return code === undefined ? 'an unknown country' : `${countryName(code)}, ${code}`;
}

/** `on host 512 in Norway, NO`. */
export const whereIs = (offer: Offer): string =>
  `${isStock(offer) ? '' : `on host ${shownHost(offer)} `}in ${countryOf(offer)}`;
