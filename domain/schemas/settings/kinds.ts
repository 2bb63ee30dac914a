import { z } from 'zod';
import { durationIn, numberIn, textUpTo, wholeNumberIn } from '../values.js';

/** One setting. Its validation, type, help and docs all come from here. */
export interface Setting<T> {
  kind: 'number' | 'integer' | 'duration' | 'choice' | 'text' | 'script' | 'object';
  schema: z.ZodType<T>;
  default: T;
  help: string;
  choices?: readonly string[];
}

/** A setting whose default is null can be null. */
type Defaulted<T, D> = Setting<D extends null ? T | null : T>;

function setting<T, D extends T | null>(
  kind: Setting<T>['kind'],
  schema: z.ZodType<T>,
  fallback: D,
  help: string,
): Defaulted<T, D> {
  return { kind, schema, default: fallback, help } as Defaulted<T, D>;
}

const yearSeconds = 365 * 86_400;

export const amount = <D extends number | null>(fallback: D, help: string, { min = 0, max = 1_000_000 } = {}) =>
  setting<number, D>('number', numberIn({ min, max }), fallback, help);

export const count = <D extends number | null>(fallback: D, help: string, { min = 0, max = 1_000_000 } = {}) =>
  setting<number, D>('integer', wholeNumberIn({ min, max }), fallback, help);

export const duration = <D extends number | null>(fallback: D, help: string, { min = 0.05, max = yearSeconds } = {}) =>
  setting<number, D>('duration', durationIn({ min, max }), fallback, help);

export const text = <D extends string | null>(fallback: D, help: string, schema = textUpTo(1024)) =>
  setting<string, D>('text', schema, fallback, help);

export const script = (help: string, maxLength: number): Setting<string | null> =>
  setting<string, null>('script', textUpTo(maxLength), null, help);

export function object<T>(schema: z.ZodType<T>, fallback: T, help: string): Setting<T> {
  return { kind: 'object', schema, default: fallback, help };
}

/** The first choice is the default. */
export function choice<const T extends string>(choices: readonly [T, ...T[]], help: string): Setting<T> {
  const schema = z.preprocess(
    (value) => (typeof value === 'string' ? value.trim().toLowerCase() : value),
    z.enum(choices, { error: `must be one of ${choices.join(', ')}` }),
  );
  return { kind: 'choice', schema, default: choices[0], help, choices };
}

/** One or more of the choices, as a list, as its JSON, or as words with commas or spaces between them. */
export function choices<const T extends string>(all: readonly [T, ...T[]], fallback: T[], help: string): Setting<T[]> {
  const error = `must be one or more of ${all.join(', ')}, such as ${all.join(',')}`;
  const wordsOf = (value: unknown): unknown[] =>
    typeof value === 'string'
      ? value
          .toLowerCase()
          .split(/[\s,;[\]"'“”]+/)
          .filter((word) => word !== '')
      : [value];
  const schema = z
    .preprocess((value) => [value].flat().flatMap(wordsOf), z.array(z.unknown()))
    .refine((words) => words.length > 0 && words.every((word) => all.some((each) => each === word)), error)
    .transform((words) => all.filter((each) => words.includes(each)));
  // The released kinds are a closed list.
  return { kind: 'text', schema, default: fallback, help };
}

export const minutes = (n: number): number => n * 60;
export const hours = (n: number): number => n * 3600;
export const days = (n: number): number => n * 86_400;
