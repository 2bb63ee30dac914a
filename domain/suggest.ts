import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean "x"?` when one of `known` is close to what was typed, otherwise nothing. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const word = typed.toLowerCase().slice(0, 100);
  const nearest = closest(word, known);
  const guess =
    distance(word, nearest) <= Math.max(2, word.length / 3)
      ? nearest
      : known.find((name) => word.length >= 3 && name.includes(word));
  return guess === undefined ? '' : ` Did you mean "${guess}"?`;
}
