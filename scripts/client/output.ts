import type { Command } from 'commander';
import { formatDuration } from '../../domain/format.js';

export interface JsonOption {
  json?: boolean;
}

/** A subcommand that takes `--json`. */
export function clientCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).option('--json', "print the API's reply as JSON");
}

/** Whatever could move the cursor, recolour or reorder a terminal's text. Line feeds and tabs cannot. */
const steering = /[^\P{Cc}\n\t]|[\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu;

/** Outside text of several lines, made safe to print. For one line there is `oneLine`. */
export const plainLines = (text: string): string => text.replace(/\r\n/g, '\n').replace(steering, ' ');

/** JSON that is safe to print too: `JSON.stringify` leaves C1 controls and direction marks as they are. */
export function jsonText(value: unknown, indent = 2): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(steering, escaped);
}

/** Prints `reply` as JSON when that was asked for, and otherwise what `describe` makes of it. */
export function print<T>(options: JsonOption, reply: T, describe: (reply: T) => string): void {
  console.log(options.json ? jsonText(reply) : describe(reply));
}

/** The time from or to `at`, without its direction: `1h5m`. */
export const distanceTo = (at: string, nowMs = Date.now()): string =>
  formatDuration(Math.round(Math.abs(Date.parse(at) - nowMs) / 1000));

/** `5m ago` or `in 2h`. */
export const relativeTime = (at: string, nowMs = Date.now()): string =>
  Date.parse(at) > nowMs ? `in ${distanceTo(at, nowMs)}` : `${distanceTo(at, nowMs)} ago`;

/** `2026-01-31 14:05:09Z` */
export const utcTime = (at: string): string => `${new Date(at).toISOString().slice(0, 19).replace('T', ' ')}Z`;
