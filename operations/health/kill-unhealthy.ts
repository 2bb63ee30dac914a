import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, lockInstance } from '../../adapters/postgres/instances.js';
import { withVitals } from '../../adapters/postgres/vitals.js';
import { examineFleet } from '../../domain/health/symptoms.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import { isHeld } from '../../domain/instance/instance.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import { isFrozen } from '../budget/pauses.js';
import type { Context } from '../context.js';
import { currentDemand } from '../demand/poll.js';
import { endInstance } from '../instance/end.js';
import { reachability } from '../monitor/presence.js';
import { transact } from '../transaction.js';
import { followFleetFault } from './fleet-fault.js';

/** Kills the machines that are silent, crashing or slow, unless the fault may be drover's own. */
export async function killUnhealthy(ctx: Context): Promise<void> {
  const settings = await readSettings(ctx.db);
  const watchedInstances = await withVitals(ctx.db, await billingInstances(ctx.db));
  const health = examineFleet(watchedInstances, settings, ctx.clock.nowMs());
  const { absent, sinceMs } = await reachability(ctx);
  if (absent.length > 0 || ctx.clock.nowMs() < sinceMs + graceAfterOutageMs(settings.heartbeat_timeout)) return;

  const rule = await followFleetFault(ctx, health, settings);
  const doomed = health.examined.filter(({ symptoms }) => symptoms[0]?.fatal);
  if (rule === 'none' || doomed.length === 0 || (await isFrozen(ctx))) return;
  const { stale } = await currentDemand(ctx);
  for (const { instance, symptoms } of doomed) {
    const symptom = symptoms.find(({ fatal, kind }) => fatal && !(stale && kind === 'slow'));
    if (symptom !== undefined) await kill(ctx, instance.uuid, symptom.text, rule === 'blameless');
  }
}

async function kill(ctx: Context, uuid: string, reason: string, blameless: boolean): Promise<void> {
  await transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, uuid);
    if (isLeaving(row.state) || isHeld(row, ctx.clock.nowMs())) return row;
    return endInstance(tx, uuid, { cause: 'unhealthy', reason, drain: false, change: { blameless } });
  });
}
