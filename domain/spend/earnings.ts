import { formatUsd, formatUsdEach } from '../format.js';
import { unitWords } from '../unit.js';

export interface Earnings {
  /** The completed tasks, each at the price of its day. Null, like the next two, when nothing counted them. */
  revenue_usd: number | null;
  /** The revenue less all that was spent, apart from `uncounted_usd`. */
  margin_usd: number | null;
  /** The price of a task at which the margin would be 0. Null without a completed task. */
  break_even_usd: number | null;
  /** Spent on machines that ran while nothing counted their tasks. */
  uncounted_usd: number;
}

/** `revenue_per_proof` from this UTC day on. */
export interface PriceChange {
  day: string;
  usd: number;
}

/** A day keeps only the last price that was set on it, so a typing mistake can be corrected. */
export function withPrice(changes: readonly PriceChange[], change: PriceChange): PriceChange[] {
  const earlier = changes.filter(({ day }) => day < change.day);
  return earlier.at(-1)?.usd === change.usd ? earlier : [...earlier, change];
}

/** The first price also stands for the days before it. */
export const priceOn = (changes: readonly PriceChange[], day: string): number =>
  (changes.findLast((change) => change.day <= day) ?? changes[0])?.usd ?? 0;

/** One line: `$12.00 revenue, $2.50 margin, break-even $0.00792 an image`. */
export function describeEarnings(earnings: Partial<Earnings>, unit: string): string {
  const { revenue_usd, margin_usd, break_even_usd, uncounted_usd } = earnings;
  const { many, each } = unitWords(unit);
  if (revenue_usd == null || margin_usd == null) return `revenue unknown: no ${many} were counted`;
  return [
    `${formatUsd(revenue_usd)} revenue`,
    `${formatUsd(margin_usd)} margin`,
    break_even_usd != null && `break-even ${formatUsdEach(break_even_usd)} ${each}`,
    uncounted_usd && `without ${formatUsd(uncounted_usd)} spent on machines whose ${many} were not counted`,
  ]
    .filter(Boolean)
    .join(', ');
}
