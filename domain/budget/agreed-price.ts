import { exactDph, formatDph, formatUsdEach } from '../format.js';
import { exceeds } from './limits.js';

/** The price that a launch was chosen at, and the most that the rental may cost because of that. */
export interface AgreedPrice {
  dph: number;
  ceilingDph: number;
  /** The price of a GB of download, if that was shown too. */
  usdPerGbDown?: number | undefined;
}

/** Prices drift by fractions of a cent, and a market rounds them differently in different replies. */
const tolerance = 1.02;

/** A price that the agent or the operator was shown. */
export const shownPrice = (dph: number, usdPerGbDown?: number): AgreedPrice => ({
  dph,
  ceilingDph: dph * tolerance,
  usdPerGbDown,
});

/** A price that the operator has named as the highest. */
export const highestPrice = (dph: number): AgreedPrice => ({ dph, ceilingDph: dph });

/** Why an offer may not be had at this price, or null when it may. */
export function refusePrice(dph: number, agreed: AgreedPrice): string | null {
  if (!exceeds(dph, agreed.ceilingDph)) return null;
  // Two prices that round to the same cents would make no sense side by side.
  const format = formatDph(dph) === formatDph(agreed.dph) ? exactDph : formatDph;
  return `it now costs ${format(dph)}, and the price agreed was ${format(agreed.dph)}`;
}

export function refuseDownloadPrice(usdPerGb: number, { usdPerGbDown: agreed }: AgreedPrice): string | null {
  if (agreed === undefined || !exceeds(usdPerGb, agreed * tolerance)) return null;
  return `its download now costs ${formatUsdEach(usdPerGb)} a GB, and the price agreed was ${formatUsdEach(agreed)}`;
}
