import { oneLine } from '../../domain/format.js';
import type { MarketFields } from '../../domain/market/provider.js';

/** An object in a market's reply. Any key may be absent, null or of another type than documented. */
export type Row = Readonly<Record<string, unknown>>;

export const isRow = (value: unknown): value is Row =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function numberIn(value: unknown): number | null {
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : null;
}

/** A market may write -1 for an amount that it does not know. */
export function amountIn(value: unknown): number | null {
  const number = numberIn(value);
  return number !== null && number >= 0 ? number : null;
}

export const textIn = (value: unknown, maxLength = 100): string =>
  typeof value === 'string' ? oneLine(value, maxLength) : '';

/** The named fields that hold plain values. A whitelist, because rows also carry a machine's secrets. */
export function pickFields(row: Row, names: readonly string[]): MarketFields {
  const fields: MarketFields = {};
  for (const name of names) {
    const value = row[name];
    if (typeof value === 'string') fields[name] = textIn(value, 300);
    else if (typeof value === 'boolean' || value === null) fields[name] = value;
    else if (typeof value === 'number') fields[name] = numberIn(value);
  }
  return fields;
}
