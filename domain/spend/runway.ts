/** How long the credit lasts at this price. Null when the credit is not known or nothing is billing. */
export function runwayHours(creditUsd: number | null, dph: number): number | null {
  return creditUsd === null || dph <= 0 ? null : Math.max(0, creditUsd) / dph;
}

/** `marginal` is a quarter above the limit, where an alert stays as it is, so that one machine cannot make it flap. */
export type CreditLevel = 'empty' | 'low' | 'marginal' | 'ample';

export function creditLevel(creditUsd: number, dph: number, minRunwayHours: number): CreditLevel {
  if (creditUsd <= 0) return 'empty';
  const hours = runwayHours(creditUsd, dph) ?? Number.POSITIVE_INFINITY;
  if (hours < minRunwayHours) return 'low';
  return hours < minRunwayHours * 1.25 ? 'marginal' : 'ample';
}
