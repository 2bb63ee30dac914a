import { numberIn } from '../market/rows.js';

export * from '../market/rows.js';

export function idIn(value: unknown): number | null {
  const number = numberIn(value);
  return number !== null && Number.isSafeInteger(number) && number > 0 ? number : null;
}
