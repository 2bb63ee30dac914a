import { z } from 'zod';
import { formatDuration } from '../format.js';
import { readDuration, readNumber } from '../quantities.js';

interface Range {
  min: number;
  max: number;
}

const reading =
  (read: (text: string) => number | null) =>
  (value: unknown): unknown =>
    typeof value === 'string' ? (read(value) ?? value) : value;

/** A number, which may come as a string. */
export function numberIn({ min, max }: Range): z.ZodType<number> {
  const error = `must be a number from ${min} to ${max}`;
  return z.preprocess(reading(readNumber), z.number({ error }).min(min, { error }).max(max, { error }));
}

export function wholeNumberIn({ min, max }: Range): z.ZodType<number> {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.preprocess(reading(readNumber), z.int({ error, abort: true }).min(min, { error }).max(max, { error }));
}

/** Seconds, which may come as `"1h30m"`. */
export function durationIn({ min, max }: Range): z.ZodType<number> {
  const range = `from ${formatDuration(min)} to ${formatDuration(max)}`;
  const error = `must be a duration ${range}, such as "90m", "1h30m", "45s" or a number of seconds`;
  return z.preprocess(reading(readDuration), z.number({ error }).min(min, { error }).max(max, { error }));
}

/** Trimmed, with Unix line ends, and without what Postgres cannot store. */
export function textUpTo(maxLength: number): z.ZodType<string> {
  return z
    .string({ error: 'must be text' })
    .max(maxLength, { error: `must be at most ${maxLength} characters`, abort: true })
    .refine((text) => !/[\0\p{Cs}]/u.test(text), 'must not hold a NUL or a broken character')
    .overwrite((text) => text.replace(/\r\n?/g, '\n').trim());
}

/** An object, which may come as JSON text. */
export function jsonObject<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((value) => {
    try {
      return typeof value === 'string' ? (JSON.parse(value) as unknown) : value;
    } catch {
      return value;
    }
  }, schema);
}

const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$|^-p \d+:\d+(\/(tcp|udp))?$/)
  .refine((name) => !/^(DROVER_NODE_URL|DROVER_NODE_TOKEN|MIN_RATE)$/.test(name));

/** Variables for a machine. */
export const machineEnv: z.ZodType<Record<string, string>> = jsonObject(
  z
    .record(
      variableName,
      z.preprocess(
        (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
        textUpTo(8000),
      ),
      {
        error: (issue) =>
          issue.code === 'invalid_key'
            ? 'must be a variable name that drover does not set itself, or a port such as "-p 8080:8080"'
            : 'must be an object of variables, such as {"RUST_LOG":"info"}',
      },
    )
    .refine((env) => JSON.stringify(env).length <= 16_000, 'must be at most 16000 characters in all'),
);
