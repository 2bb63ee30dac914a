import { z } from 'zod';
import { failure, isRecord, Refusal } from './wire.js';

type Row = Record<string, unknown>;

/** Orders two values, reading a string as a number when the other is one. NaN when they have no order. */
function compare(left: unknown, right: unknown): number {
  if (left === null || right === null) return left === right ? 0 : Number.NaN;
  if (typeof left === 'number' || typeof right === 'number') return Number(left) - Number(right);
  const [a, b] = [String(left), String(right)];
  return a === b ? 0 : a < b ? -1 : 1;
}

const isAmong = (value: unknown, list: unknown): boolean =>
  Array.isArray(list) && list.some((item) => compare(value, item) === 0);

const operators = new Map<string, (value: unknown, operand: unknown) => boolean>([
  ['eq', (value, operand) => compare(value, operand) === 0],
  ['neq', (value, operand) => compare(value, operand) !== 0],
  ['gt', (value, operand) => compare(value, operand) > 0],
  ['gte', (value, operand) => compare(value, operand) >= 0],
  ['lt', (value, operand) => compare(value, operand) < 0],
  ['lte', (value, operand) => compare(value, operand) <= 0],
  ['in', isAmong],
  ['notin', (value, operand) => !isAmong(value, operand)],
]);

export const invalidRequest = (msg: string): Refusal => new Refusal(failure(400, 'invalid_request', msg));

/** Turns `{field: {operator: operand}}` into a test of a row. A missing field counts as null. */
export function readFilters(filters: Row): (row: Row) => boolean {
  const tests = Object.entries(filters).flatMap(([field, terms]) => {
    if (!isRecord(terms)) throw invalidRequest(`${field} needs an operator, as in {"eq": …}`);
    return Object.entries(terms).map(([name, operand]) => {
      const holds = operators.get(name);
      if (!holds) throw invalidRequest(`${name} is not an operator: use ${[...operators.keys()].join(', ')}`);
      if (name.endsWith('in') && !Array.isArray(operand)) throw invalidRequest(`${field} ${name} needs a list`);
      return (row: Row) => holds(row[field] ?? null, operand);
    });
  });
  return (row) => tests.every((test) => test(row));
}

export function inOrder(order: [field: string, direction: string][]): (left: Row, right: Row) => number {
  return (left, right) => {
    for (const [field, direction] of order) {
      const difference = compare(left[field] ?? null, right[field] ?? null);
      if (difference) return direction === 'desc' ? -difference : difference;
    }
    return 0;
  };
}

/** Checks a body or a parameter, and refuses the call if it does not fit. */
export function readAs<T>(schema: z.ZodType<T>, value: unknown, error = 'invalid_request'): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map((issue) => [...issue.path, issue.message].join(': '));
  throw new Refusal(failure(400, error, `Invalid args: ${faults.join('; ')}`));
}

/** A query parameter that holds JSON. */
export function jsonOf<T>(schema: z.ZodType<T>): z.ZodType<T, string> {
  return z
    .string()
    .transform((text, context): unknown => {
      try {
        return JSON.parse(text);
      } catch {
        context.addIssue('not JSON');
        return z.NEVER;
      }
    })
    .pipe(schema);
}

/** The cursor names the last id served, so a row that goes away between pages hides no other. */
export function pageOf<T extends { id: number }>(
  rows: T[],
  token: string | undefined,
  limit: number,
  isPast: (row: T, lastId: number) => boolean,
): { rows: T[]; nextToken: string | null } {
  const lastId = token === undefined ? null : /^after (\d+)$/.exec(Buffer.from(token, 'base64').toString())?.[1];
  if (lastId === undefined) throw new Refusal(failure(400, 'invalid_token', 'Invalid pagination token'));
  const rest = lastId === null ? rows : rows.filter((row) => isPast(row, Number(lastId)));
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { rows: rest.slice(0, limit), nextToken: last ? Buffer.from(`after ${last.id}`).toString('base64') : null };
}
