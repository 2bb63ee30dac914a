import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { plural } from '../../domain/format.js';
import { contradictsMarket, examineFleet, findSymptoms, type Symptom } from '../../domain/health/symptoms.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import { isHeld } from '../../domain/instance/instance.js';
import { keepAlerts, type NewAlert } from '../alerts/alerts.js';
import { isFrozen } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { currentDemand } from '../demand/poll.js';
import { endInstance } from '../instance/end.js';
import { reachability } from '../monitor/presence.js';
import { transact } from '../transaction.js';
import { followFleetFault } from './fleet-fault.js';
import { readWatched, type Watched } from './watched.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'temporal' | 'webhook' | 'workload'>;

const contradictionAlertKey = 'health:shown_down';

/** Kills the machines that are down, silent, short of a GPU, crashing or slow, unless the fault may not be theirs. */
export async function killUnhealthy(ctx: Deps): Promise<void> {
  const [settings, reach] = [await readSettings(ctx.db), await reachability(ctx)];
  const watched = await readWatched(ctx, await billingInstances(ctx.db), reach);
  const nowMs = ctx.clock.nowMs();
  const contradicted = watched.filter((each) => contradictsMarket(each, settings, nowMs));
  await keepAlerts(ctx, contradictionAlertKey, describeContradiction(contradicted));

  // During drover's own outage, and soon after it, only what the market says of a machine can be believed.
  const hasListened =
    reach.absent.length === 0 && nowMs >= reach.sinceMs + graceAfterOutageMs(settings.heartbeat_timeout);
  const isBelieved = ({ kind }: Symptom): boolean => hasListened || kind === 'down';
  const health = examineFleet(watched, settings, nowMs, isBelieved);
  const rule = await followFleetFault(ctx, health, settings, hasListened);

  const fatal = watched
    .map((each) => ({
      ...each,
      symptoms: findSymptoms(each, settings, nowMs).filter((one) => one.fatal && isBelieved(one)),
    }))
    .filter(({ symptoms }) => symptoms.length > 0);
  if (fatal.length === 0) return;
  const isSuspended = rule === 'none' || (await isFrozen(ctx));
  const { stale } = await currentDemand(ctx);
  for (const { instance, symptoms } of fatal) {
    // One that never booted, or is draining, has no work ahead to be kept for. It goes once the market shows it down.
    const symptom =
      instance.state === 'loading' || instance.state === 'draining'
        ? symptoms.find(({ kind }) => kind === 'down')
        : symptoms.find(({ kind }) => !isSuspended && !(stale && kind === 'slow'));
    if (symptom !== undefined) await kill(ctx, instance, symptom.text, rule === 'blameless' || health.fault !== null);
  }
}

function describeContradiction(machines: readonly Watched[]): NewAlert[] {
  const [first] = machines;
  if (first === undefined) return [];
  const example = `${first.instance.label}: ${first.down?.text}`;
  const message = `Heartbeats still come from ${plural(machines.length, 'machine')} that the market shows as down (${example}). They are kept while the heartbeats last. See: drover health ${first.instance.label}`;
  return [{ key: contradictionAlertKey, severity: 'warning', message }];
}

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
