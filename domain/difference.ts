export interface Difference {
  removed: string[];
  added: string[];
}

/** For items whose order means nothing. */
export const setDifference = (before: readonly string[], after: readonly string[]): Difference => ({
  removed: before.filter((item) => !after.includes(item)),
  added: after.filter((item) => !before.includes(item)),
});

/** All between the items that both lists begin and end with. */
export function spanDifference(before: readonly string[], after: readonly string[]): Difference {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head += 1;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  return { removed: before.slice(head, before.length - tail), added: after.slice(head, after.length - tail) };
}
