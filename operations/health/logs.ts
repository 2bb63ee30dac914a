import { readSettings } from '../../adapters/postgres/fleet.js';
import { appendLog, pruneLogs, readLog } from '../../adapters/postgres/instance-logs.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { keptLogBytes, logLinesOf, logSourceOf } from '../../domain/health/log-lines.js';
import type { InstanceLogLine, LogQuery } from '../../domain/health/vitals.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';

const keptAfterDestructionMs = 7 * dayMs;

/** About what the database needs for a line besides its text. */
const bytesPerRow = 100;

export interface LogPush {
  storedBytes: number;
  store(): Promise<void>;
}

/** Turns what a machine pushed into lines, and says what they take before they are stored. */
export async function readLogPush(
  ctx: Needs<'markets'>,
  { uuid }: InstanceRow,
  source: string | undefined,
  text: string,
): Promise<LogPush> {
  const { max_log_lines } = await readSettings(ctx.db);
  const src = logSourceOf(ctx.redact(source ?? ''));
  const lines = logLinesOf(ctx.redact(text), max_log_lines);
  const kept = { lines: max_log_lines, bytes: keptLogBytes(max_log_lines) };
  return {
    storedBytes: lines.reduce((bytes, line) => bytes + Buffer.byteLength(line) + bytesPerRow, 0),
    store: () => appendLog(ctx.db, { uuid, at: ctx.clock.now(), src, lines }, kept),
  };
}

/** An unknown instance has an empty log, as it had in vast-manager. */
export async function instanceLog(
  ctx: Needs<'markets'>,
  instance: string,
  query: LogQuery,
): Promise<InstanceLogLine[]> {
  try {
    return await readLog(ctx.db, (await findInstance(ctx, instance)).uuid, query);
  } catch (error) {
    if (error instanceof DroverError && error.kind === 'not_found') return [];
    throw error;
  }
}

export const pruneOldLogs = (ctx: Needs<'markets'>): Promise<void> =>
  pruneLogs(ctx.db, toIso(ctx.clock.nowMs() - keptAfterDestructionMs));
