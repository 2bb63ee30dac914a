/** Less than this is the noise of floating point. */
const noiseUsd = 1e-13;

/** In cents or, where `digitsBelow` says that those are too coarse, to three significant digits. */
function dollars(usd: number, digitsBelow: number): string {
  const size = Math.abs(usd) < noiseUsd ? 0 : Math.abs(usd);
  const exponent = Number(size.toExponential(2).split('e')[1]);
  return `${usd <= -noiseUsd ? '-' : ''}$${size.toFixed(size < digitsBelow ? 2 - exponent : 2)}`;
}

/** A sum or an hourly price: `$1.50`, `$0.46`, `$0.0000123`. */
export const formatUsd = (usd: number): string => dollars(usd, 0.1);

/** The cost or price of one task, which always has three significant digits: `$0.457`. */
export const formatUsdEach = (usd: number): string => dollars(usd, 1);

/** For replies: to a millionth, or to three significant digits if that is finer. */
export const roundedUsd = (usd: number): number =>
  Math.abs(usd) < 1e-4 && Math.abs(usd) >= noiseUsd ? Number(usd.toPrecision(3)) : Math.round(usd * 1e6) / 1e6 + 0;

export const formatDph = (dph: number): string => `${formatUsd(dph)}/h`;

/** To the four decimals that a market keeps. Up, so that the rounding cannot take a bid under its floor. */
export const roundedUpDph = (dph: number): number => Math.ceil(dph * 1e4 - 1e-6) / 1e4;

/** For prices that may differ by less than a cent. */
export const exactDph = (dph: number): string => `$${roundedUpDph(dph).toFixed(4)}/h`;

/** To a tenth or, below 1, to two digits. */
export const formatRate = (proofsPerHour: number): string =>
  String(
    Math.abs(proofsPerHour) < 1
      ? Number(Number(proofsPerHour.toFixed(6)).toPrecision(2))
      : Math.round(proofsPerHour * 10) / 10,
  );

/** The two largest units, spelt as a setting takes them: `1h30m`, `45s`, `500ms`. */
export function formatDuration(seconds: number): string {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10) return `${Math.round(seconds * 10) / 10}s`;
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86_400), 'd'],
    [Math.floor(whole / 3600) % 24, 'h'],
    [Math.floor(whole / 60) % 60, 'm'],
    [whole % 60, 's'],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  return parts
    .slice(first, first + 2)
    .map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : ''))
    .join('');
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Makes outside text safe to store and to print on one line: no control characters, and a bounded length. */
export function oneLine(text: string, maxLength = 500): string {
  const flat = text.replace(/[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]+/gu, ' ').trim();
  const cut = flat.length > maxLength ? `${flat.slice(0, maxLength - 1)}…` : flat;
  return cut.replace(/\p{Cs}/gu, '\ufffd');
}

/**
 * Keeps outside text from becoming a link, an image or markup where Markdown is shown. The Web UI's timeline shows the
 * escapes themselves, so what means nothing is left alone: a colon outside a URL, an underscore inside a word, an @ before no domain.
 */
export const markdownText = (text: string): string =>
  text.replace(/[\\`*[\]<>|~]|@(?=[\w-]+\.[\w-])|:(?=\/\/)|(?<=www)\.|(?<![a-z\d])_|_(?![a-z\d])/gi, '\\$&');
