import { formatDuration } from './format.js';

const unitSeconds: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 0.001],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
];

/**
 * A number as people type it: `8.5`, `$8.50`, `8,5`, `1 200`, `1,200.50`.
 * Null for anything else, and for `1,200`, which means two different things.
 */
export function readNumber(text: string): number | null {
  let plain = text.trim().replace(/^\$\s*/, '');
  if (/^\d{1,3}([\s_']\d{3})+([.,]\d+)?$/.test(plain)) plain = plain.replace(/[\s_']/g, '').replace(',', '.');
  else if (/^\d{1,3}(,\d{3})+\.\d+$|^\d{1,3}(,\d{3}){2,}$/.test(plain)) plain = plain.replaceAll(',', '');
  else if (!/^[1-9]\d{0,2},\d{3}$/.test(plain)) plain = plain.replace(',', '.');
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : Number.NaN;
  return Number.isFinite(value) ? value : null;
}

/** The seconds in `90m`, `1h30m`, `1 hour 30 min`, `500ms` or a bare number of seconds. Null for anything else. */
export function readDuration(text: string): number | null {
  if (text.length > 100) return null;
  const bare = readNumber(text);
  if (bare !== null) return bare;
  const spelt = text.trim().toLowerCase();
  const terms = [...spelt.matchAll(/([\d.,]+)\s*([a-z]+)\s*/gy)];
  if (terms.length === 0 || terms.map(([whole]) => whole).join('') !== spelt) return null;
  let seconds = 0;
  for (const [, amountText = '', unit = ''] of terms) {
    const amount = readNumber(amountText);
    const scale = unitSeconds.find(([pattern]) => pattern.test(unit))?.[1];
    if (amount === null || scale === undefined) return null;
    seconds += amount * scale;
  }
  return Math.round(seconds * 1000) / 1000;
}

/** A duration with its unit, never rounded, so that it reads back as the same value. */
export function spellDuration(seconds: number): string {
  const rounded = formatDuration(seconds);
  return readDuration(rounded) === seconds ? rounded : `${seconds}s`;
}
