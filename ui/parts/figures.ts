import { formatRate, formatUsd } from '../../domain/format.js';

/** Stands for a figure that is not known. */
export const unknown = '–';

export const shown = <T>(value: T | null | undefined, format: (value: T) => string): string =>
  value == null ? unknown : format(value);

export const formatCount = (count: number): string => Math.round(count).toLocaleString('en-US');

/** Tasks an hour. A few keep their fraction. */
export const formatPace = (rate: number): string => (rate < 10 ? formatRate(rate) : formatCount(rate));

export const formatGb = (gb: number): string => `${formatCount(gb)} GB`;

export const formatPercent = (share: number, digits = 0): string => `${(share * 100).toFixed(digits)}%`;

const dollars = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });

/** For sums, with their thousands grouped. A small one keeps its digits. */
export const formatCents = (usd: number): string => (Math.abs(usd) < 1 ? formatUsd(usd) : dollars.format(usd));
