export function sumOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  let sum = 0;
  for (const item of items) sum += amountOf(item);
  return sum;
}

export function medianOf(values: readonly number[]): number | undefined {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));

/** The chance that a log-normal quantity exceeds `limit`, to within 0.01. */
export function chanceAbove(limit: number, median: number, spread: number): number {
  return limit <= 0 ? 1 : 1 / (1 + (limit / median) ** (1.702 / spread));
}
