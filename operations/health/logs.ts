import { readSettings } from '../../adapters/postgres/fleet.js';
import { appendLog, pruneLogs, readLog } from '../../adapters/postgres/instance-logs.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { logLinesOf, logSourceOf } from '../../domain/health/log-lines.js';
import type { InstanceLogLine, LogQuery } from '../../domain/health/vitals.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';

const keptAfterDestructionMs = 7 * dayMs;

export async function pushLog(
  ctx: Needs<'markets'>,
  row: InstanceRow,
  source: string | undefined,
  text: string,
): Promise<void> {
  const { max_log_lines } = await readSettings(ctx.db);
  const src = logSourceOf(ctx.redact(source ?? ''));
  const batch = { uuid: row.uuid, at: ctx.clock.now(), src, lines: logLinesOf(ctx.redact(text)) };
  await appendLog(ctx.db, batch, max_log_lines);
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
