import { notificationsByIds, pendingIds } from '../../adapters/postgres/agent/inbox.js';
import { readAgentState } from '../../adapters/postgres/agent/state.js';
import { type AgentState, type Schedule, scheduleOf, shifted } from '../../domain/agent/state.js';
import type { NextRun } from '../../domain/agent/steps.js';
import { oneLine } from '../../domain/format.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** Enough for the workflow to know that something is pending, and to show what. */
const sampleSize = 10;

/** `ids` are the pending notifications, if the caller has them. */
export async function describeNextRun(
  ctx: Deps,
  state: AgentState,
  settings: Settings,
  ids?: readonly number[],
): Promise<NextRun> {
  const sample = await notificationsByIds(ctx.db, ids?.slice(0, sampleSize) ?? (await pendingIds(ctx.db, sampleSize)));
  return {
    pending: sample.map(({ id, text }) => ({ id, text: oneLine(text, 200) })),
    schedule: shifted(scheduleOf(state, settings), -ctx.clock.nowMs()),
  };
}

export async function readNextRun(ctx: Deps, ids?: readonly number[]): Promise<NextRun> {
  return describeNextRun(ctx, await readAgentState(ctx.db), await readSettings(ctx), ids);
}

export async function readSchedule(ctx: Deps): Promise<Schedule> {
  return (await readNextRun(ctx, [])).schedule;
}
