import { InvalidArgumentError } from 'commander';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { textIdPattern } from '../../domain/market/text-id.js';
import { readDuration, readNumber } from '../../domain/quantities.js';

/** Parses an id or a count for commander. */
export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text.trim()) || Number(text) === 0) {
    throw new InvalidArgumentError('It must be a whole number above 0.');
  }
  return Number(text);
}

/** Parses an offer's or a host's id for commander. */
export function marketId(text: string): number | string {
  if (textIdPattern.test(text.trim())) return text.trim();
  if (/^\d+$/.test(text.trim())) return wholeNumber(text);
  throw new InvalidArgumentError('It must be a whole number above 0, or an id such as runpod:2xNVIDIA_L40:EU-RO-1.');
}

/** Parses dollars for commander. */
export function price(text: string): number {
  const usd = readNumber(text.replace(/\/h$/i, ''));
  if (usd === null || usd < 0) throw new InvalidArgumentError('It must be an amount of dollars, such as 0.45.');
  return usd;
}

/** Parses a duration into seconds for commander. */
export function duration(text: string): number {
  const seconds = readDuration(text);
  if (seconds === null || seconds < 0) throw new InvalidArgumentError('It must be a duration, such as 90m or 1h30m.');
  return seconds;
}

/** `KEY=VALUE` arguments. A key given twice is an error, because either value might be the one meant. */
export function assignments(args: readonly string[], example: string): Record<string, string> {
  const values = new Map<string, string>();
  for (const arg of args) {
    const at = arg.indexOf('=');
    const key = arg.slice(0, Math.max(0, at)).trim();
    if (key === '') {
      const hint = 'Quote a value that has spaces.';
      throw new DroverError('invalid', `"${oneLine(arg, 60)}" must be KEY=VALUE, such as ${example}. ${hint}`);
    }
    if (values.has(key)) throw new DroverError('invalid', `${oneLine(key, 60)} is given twice. Keep one.`);
    values.set(key, arg.slice(at + 1));
  }
  return Object.fromEntries(values);
}
