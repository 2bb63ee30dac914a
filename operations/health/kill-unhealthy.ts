import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import type { Demand } from '../../domain/demand/demand.js';
import { covers, examineFleet } from '../../domain/health/fleet-health.js';
import { workAround } from '../../domain/health/proof.js';
import { findSymptoms, type InstanceWithVitals } from '../../domain/health/symptoms.js';
import { isHeld } from '../../domain/instance/instance.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { isFrozen } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { currentDemand } from '../demand/current.js';
import { endInstance } from '../instance/end.js';
import { reachability } from '../monitor/presence.js';
import { transact } from '../transaction.js';
import { recordFindings } from './findings.js';
import { followFleetFault } from './fleet-fault.js';
import { warnOfIdle, warnOfSpared } from './spared.js';
import { beliefAfter, readWatched } from './watched.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** Kills the machines that are down, silent, short of a GPU, crashing, failing or slow, unless the fault may not be theirs. */
export async function killUnhealthy(ctx: Deps): Promise<void> {
  const [settings, reach] = [await readSettings(ctx.db), await reachability(ctx)];
  const watched = await readWatched(ctx, await billingInstances(ctx.db), reach);
  const nowMs = ctx.clock.nowMs();
  const { hasListened, isBelieved } = beliefAfter(reach, settings, nowMs);
  const health = examineFleet(watched, settings, nowMs, isBelieved);
  const demand = await currentDemand(ctx);
  const work = workAround(health.examined, demand);
  await recordFindings(ctx, health.examined, work, settings);
  await warnOfSpared(ctx, health.examined, settings);
  if (hasListened && !demand.stale) await warnOfIdle(ctx, health.examined, work, settings);
  const ruleOn = await followFleetFault(ctx, health, settings, hasListened);

  const fatal = watched
    .map((each) => ({
      ...each,
      symptoms: findSymptoms(each, settings, nowMs).filter((one) => one.fatal && isBelieved(one, each)),
    }))
    .filter(({ symptoms }) => symptoms.length > 0);
  if (fatal.length === 0) return;
  for (const each of fatal) {
    const { instance, symptoms } = each;
    if (demand.stale && wasSpared(each, demand, settings)) continue;
    const rule = ruleOn(instance.market);
    const isSuspended = rule === 'none' || (await isFrozen(ctx, instance.market));
    // One that never booted, or is draining, has no work ahead to be kept for. It goes once the market shows it down.
    const symptom =
      instance.state === 'loading' || instance.state === 'draining'
        ? symptoms.find(({ kind }) => kind === 'down')
        : symptoms.find(({ kind }) => !isSuspended && !(demand.stale && (kind === 'slow' || kind === 'failing')));
    if (symptom !== undefined)
      await kill(ctx, instance, symptom.text, rule === 'blameless' || covers(health.fault, instance.market));
  }
}

/** The queue's last word stands for as long as it cannot be read. */
const wasSpared = (watched: InstanceWithVitals, { read_at }: Demand, settings: Settings): boolean =>
  read_at !== undefined &&
  watched.instance.state === 'running' &&
  findSymptoms(watched, settings, Date.parse(read_at)).some(({ isOverruled }) => isOverruled);

/**
 * A hold or a report may have come since `seen` was read, so both are checked under the lock. The host is cleared only
 * with the kill, since until then the machine may recover.
 */
async function kill(ctx: Deps, seen: InstanceRow, reason: string, blameless: boolean): Promise<void> {
  await transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, seen.uuid);
    if (row.state !== seen.state || isHeld(row, tx.clock.nowMs())) return;
    const cause = row.drain_cause ?? 'unhealthy';
    await endInstance(tx, row.uuid, { cause, reason, drain: false, change: { blameless } });
  });
}
