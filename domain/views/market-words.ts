import { marketTitle } from '../market/markets.js';
import { hostId } from '../market/offer.js';
import { type ReleasedOffer, releasedMachineId, releasedMarket } from './released.js';

/** The title of the market of an instance or an offer, as the API gives them. */
export const marketTitleOf = ({ market = releasedMarket }: { market?: string }): string => marketTitle(market);

/** Without a host, an offer's link speed and reliability are assumptions, which are not shown. */
export const namesHost = ({ machine_id }: { machine_id: number | null }): boolean => machine_id !== null;

/** The `machine_id` under which the record of this offer's host is kept, and by which it is banned. */
export const hostKeyOf = (offer: ReleasedOffer): number =>
  releasedMachineId(hostId({ ...offer, market: offer.market ?? releasedMarket }));
