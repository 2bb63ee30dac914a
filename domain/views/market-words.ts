import { marketTitle } from '../market/markets.js';
import { hostId } from '../market/offer.js';
import { type ReleasedOffer, releasedMachineId, releasedMarket } from './released.js';

/** The title of the market of an instance or an offer, as the API gives them. */
export const marketTitleOf = ({ market = releasedMarket }: { market?: string }): string => marketTitle(market);

/** The `machine_id` under which the record of this offer's host is kept, and by which it is banned. */
export const hostKeyOf = (offer: ReleasedOffer): number =>
  releasedMachineId(hostId({ ...offer, market: offer.market ?? releasedMarket }));

/** For a pause: " on RunPod", or nothing when it is about the whole fleet. */
export const onMarket = ({ market }: { market?: string }): string =>
  market === undefined ? '' : ` on ${marketTitle(market)}`;
