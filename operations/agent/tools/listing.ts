import { takeFitting, textTokens } from '../../../domain/agent/budget.js';

const mostRows = 40;

/** `facts`, and under `name` as many rows from `skip` on as the result has room for, with the way to the rest. */
export function listing<T>(
  facts: object,
  name: string,
  items: readonly T[],
  rowOf: (item: T) => object,
  { skip = 0, resultTokens }: { skip?: number | undefined; resultTokens: number },
): { result: object; shown: T[] } {
  const more = (shown: number): string => `${items.length - skip - shown} more: call again with skip=${skip + shown}`;
  const room = resultTokens - textTokens(JSON.stringify({ ...facts, [name]: [], more: more(mostRows) }));
  const rows = takeFitting(items.slice(skip, skip + mostRows).map(rowOf), room, (row) => JSON.stringify(row));
  const result = { ...facts, [name]: rows, ...(skip + rows.length < items.length && { more: more(rows.length) }) };
  return { result, shown: items.slice(skip, skip + rows.length) };
}

/** Three significant digits are all that a decision needs, and each further one costs a token. */
export function rounded(value: number | null): number | null {
  if (value === null || !Number.isFinite(value)) return null;
  return value >= 1000 ? Math.round(value) : Number(value.toPrecision(3));
}
