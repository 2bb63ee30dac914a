import { scheduleAppliedFact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { scheduleActor } from '../../domain/audit/actor.js';
import { dueEntries } from '../../domain/schedule/times.js';
import { actingAs } from '../audit/record.js';
import type { Needs } from '../context.js';
import { applyDueEntries } from '../settings.js';
import { transact } from '../transaction.js';

/** Applies the entries that have come due. It takes the fleet's lock only when there are any. */
export async function followSchedule(ctx: Needs): Promise<void> {
  const { schedule } = await readSettings(ctx.db);
  if (schedule.length === 0) return;
  const appliedMs = await scheduleAppliedFact.read(ctx.db);
  if (appliedMs !== null && dueEntries(schedule, appliedMs, ctx.clock.nowMs()).length === 0) return;
  await transact(actingAs(ctx, scheduleActor), async (tx) => applyDueEntries(tx, await lockFleet(tx.db)));
}
