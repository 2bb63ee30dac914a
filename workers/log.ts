import colors from 'picocolors';
import { pino } from 'pino';
import type { Db } from '../adapters/postgres/database.js';
import { appendOwnLog, type OwnLogEntry } from '../adapters/postgres/own-log.js';
import { oneLine } from '../domain/format.js';
import type { Log } from '../operations/context.js';

export type Level = keyof Log;
export type LogOutput = (level: Level, text: string, fields?: object) => void;

/** Lines kept for the database while it is away. */
const backlogLines = 1000;
const tints = { debug: colors.dim, info: String, warn: colors.yellow, error: colors.red };

/** Plain lines on a terminal, and JSON anywhere else. */
export function standardOutput(): LogOutput {
  if (process.stdout.isTTY) {
    return (level, text) => {
      if (level !== 'debug') console.log(`${colors.dim(new Date().toTimeString().slice(0, 8))} ${tints[level](text)}`);
    };
  }
  const logger = pino(
    { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    process.stdout,
  );
  return (level, text, fields = {}) => logger[level](fields, '%s', text);
}

export interface ProcessLog extends Log {
  /** Stores the lines since the last time, for the dashboard. */
  store(db: Db): Promise<void>;
  /** From now on all is `debug`: the work that a stop has cut short fails as its servers close, which is no news. */
  quieten(): void;
  /** A warning that is written even then. */
  farewell(text: string): void;
}

export function createLog(output: LogOutput, redact: (text: string) => string, fleet: string): ProcessLog {
  let unstored: OwnLogEntry[] = [];
  let isQuiet = false;
  const redactFields = (fields: object): object =>
    JSON.parse(JSON.stringify(fields), (_key, value: unknown) => (typeof value === 'string' ? redact(value) : value));
  const writer =
    (level: Level): Log[Level] =>
    (raw, fields) => {
      const text = oneLine(redact(raw), 4000);
      output(level, text, { fleet, ...(fields && redactFields(fields)) });
      if (level !== 'debug' && unstored.length < backlogLines)
        unstored.push({ at: new Date().toISOString(), level, text });
    };
  const unlessQuiet =
    (level: Level): Log[Level] =>
    (raw, fields) =>
      writer(isQuiet ? 'debug' : level)(raw, fields);
  return {
    debug: writer('debug'),
    info: unlessQuiet('info'),
    warn: unlessQuiet('warn'),
    error: unlessQuiet('error'),
    farewell: writer('warn'),
    quieten() {
      isQuiet = true;
    },
    async store(db) {
      const lines = unstored.slice();
      await appendOwnLog(db, lines);
      unstored = unstored.slice(lines.length);
    },
  };
}
