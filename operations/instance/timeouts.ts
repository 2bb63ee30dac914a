import { readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance, reviseInstance } from '../../adapters/postgres/instances.js';
import { formatDuration } from '../../domain/format.js';
import { deadlineMs, graceAfterOutageMs } from '../../domain/instance/deadline.js';
import { isStopped, isTimed, timers } from '../../domain/instance/lifecycle.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { downloadExtension } from '../health/heartbeat.js';
import { mayHaveStarted } from '../market/catching-up.js';
import { reachability } from '../monitor/presence.js';
import { transact } from '../transaction.js';
import { endDrain, endInstance } from './end.js';
import { findInstance } from './find.js';
import { remark } from './transition.js';

type Deps = Needs<'markets' | 'temporal' | 'workload'>;

export interface Extension {
  untilMs: number;
  why: string;
}

/** A timer kills only if the machine could have reported. */
async function outageExtension(ctx: Deps, row: InstanceRow, timeoutSeconds: number): Promise<Extension | null> {
  const { absent, sinceMs } = await reachability(ctx);
  const graceMs = graceAfterOutageMs(timeoutSeconds);
  // A draining machine is going anyway, so it does not wait out an outage that may never end.
  if (absent.length > 0 && row.state !== 'draining') {
    return { untilMs: ctx.clock.nowMs() + Math.max(graceMs, 1000), why: 'machines cannot reach drover' };
  }
  return sinceMs + graceMs > ctx.clock.nowMs() ? { untilMs: sinceMs + graceMs, why: 'drover was unreachable' } : null;
}

async function extensionFor(ctx: Deps, row: InstanceRow, settings: Settings): Promise<Extension | null> {
  if (!isTimed(row.state)) return null;
  if (isStopped(row.state)) {
    const untilMs = ctx.clock.nowMs() + settings.monitor_interval * 1000;
    return (await mayHaveStarted(ctx, row)) ? { untilMs, why: 'it may have started while drover was away' } : null;
  }
  return (
    (await outageExtension(ctx, row, settings[timers[row.state].timeout])) ?? downloadExtension(ctx, row, settings)
  );
}

export interface TimeoutReview {
  overdue: boolean;
  row: InstanceRow;
  /** Why it gets more time. */
  why?: string;
}

/** What an expired timer asks: is the instance overdue, or does it get more time? */
export async function reviewTimeout(ctx: Deps, uuid: string): Promise<TimeoutReview> {
  const row = await findInstance(ctx, uuid);
  const settings = await readSettings(ctx.db);
  const dueMs = deadlineMs(row, settings);
  if (dueMs === null || dueMs > ctx.clock.nowMs()) return { overdue: false, row };
  const extension = await extensionFor(ctx, row, settings);
  if (extension === null) return { overdue: true, row };

  return transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, uuid);
    if (locked.state !== row.state) return { overdue: false, row: locked };
    if (locked.extended_until === null) await remark(tx, locked, `its timeout is put off: ${extension.why}`);
    const extended = await reviseInstance(tx.db, uuid, { extended_until: toIso(extension.untilMs) });
    return { overdue: false, row: extended, why: extension.why };
  });
}

/** Kills an overdue instance or ends its drain, unless anything has happened to it since `revision` was reviewed. */
export function killOverdue(ctx: Deps, uuid: string, revision: number): Promise<InstanceRow> {
  return transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, uuid);
    if (row.revision !== revision || !isTimed(row.state)) return row;
    const { timeout, awaited } = timers[row.state];
    const limit = `${timeout} (${formatDuration((await readSettings(tx.db))[timeout])})`;
    if (row.state === 'draining') return endDrain(tx, row, `${limit} passed`);
    return endInstance(tx, uuid, { cause: 'timeout', reason: `no ${awaited} within ${limit}`, drain: false });
  });
}
