import { DroverError } from '../errors.js';
import { readDuration, readNumber } from '../quantities.js';

// What people type in the dashboard, which takes whatever it shows and asks about what could mean two things.

const ambiguous = (typed: string, readings: string): DroverError =>
  new DroverError('invalid', `“${typed}” could mean ${readings}. Type the one that you mean.`);

/** Null for no duration. Unlike the API, it takes no bare number for seconds, except 0. */
export function readTypedDuration(text: string): number | null {
  const [typed, bare] = [text.trim(), readNumber(text)];
  if (bare !== null && bare > 0) {
    throw new DroverError('invalid', `“${typed}” needs a unit: ${bare}s, ${bare}m, ${bare}h or ${bare}d.`);
  }
  return readDuration(typed);
}

/** Drops a unit as the page writes it: `/h`, or ` proofs/h`. */
const withoutUnit = (text: string): string => text.trim().replace(/(\s\p{L}[^/]{0,60})?\/h$/u, '');

/** Null for no number. The page groups a count's thousands with commas, and never ends its decimals with a 0. */
export function readTypedCount(text: string): number | null {
  const typed = withoutUnit(text).trim();
  if (/^[1-9]\d{0,2}\.\d\d0$/.test(typed)) throw ambiguous(typed, `${typed.replace('.', '')} or ${Number(typed)}`);
  return readNumber(/^[1-9]\d{0,2},\d{3}$/.test(typed) ? typed.replace(',', '') : typed);
}

/** Null for no number. The page shows dollars with their cents, so `1,200` may be somebody's $1.20. */
export function readTypedUsd(text: string): number | null {
  const typed = withoutUnit(text).trim();
  const [, whole, rest] = /^\$?\s*([1-9]\d{0,2}),(\d{3})$/.exec(typed) ?? [];
  if (whole !== undefined) throw ambiguous(typed, `${whole}${rest} or ${Number(`${whole}.${rest}`)}`);
  return readNumber(typed);
}
