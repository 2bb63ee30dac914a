import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, instanceBy, lockInstance } from '../../adapters/postgres/instances.js';
import { saveVitals, withVitals } from '../../adapters/postgres/vitals.js';
import type { Cordon } from '../../domain/demand/workload.js';
import { messageOf } from '../../domain/errors.js';
import { formatDuration, plural } from '../../domain/format.js';
import type { Vitals } from '../../domain/health/vitals.js';
import { atWorkSince } from '../../domain/instance/instance.js';
import { wasInterrupted } from '../../domain/instance/interruptions.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { minuteMs } from '../../domain/time.js';
import { isTrial } from '../../domain/trial/trial.js';
import { keepAlerts, type NewAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { endDrain } from '../instance/end.js';
import { remark } from '../instance/transition.js';
import { transact } from '../transaction.js';

type Deps = Needs<'fleet' | 'webhook' | 'workload'>;

interface Watched {
  instance: InstanceRow;
  vitals: Vitals;
}

const unmatchedPrefix = 'prover:unmatched:';
const cordonAlertKey = 'prover:cordon';

/** A prover may take this long after `running` to show in the queue. */
const matchWaitMs = 5 * minuteMs;

/**
 * Cordons each draining machine and ends its drain once it holds no task, and lifts that cordon from one that is back
 * from parking. Alerts on those that this cannot be done for.
 */
export async function advanceDrains(ctx: Deps): Promise<void> {
  const { workload } = ctx;
  const alerts: NewAlert[] = [];
  if (workload !== null) {
    const settings = await readSettings(ctx.db);
    const working = (await billingInstances(ctx.db)).filter(
      (row) => (row.state === 'running' || row.state === 'draining') && !isTrial(row),
    );
    const watched = await withVitals(ctx.db, working);
    alerts.push(...watched.flatMap((each) => unmatchedAlert(each, workload.cordon !== null, ctx.clock.nowMs())));
    if (workload.cordon !== null) alerts.push(...(await drainAll(ctx, workload.cordon, watched, settings)));
  }
  await keepAlerts(ctx, 'prover:', alerts, (key) => outcomeOf(ctx, key));
}

/** Such an alert also goes when its machine does, or the queue, and then nothing was mended. */
async function outcomeOf(ctx: Deps, key: string): Promise<string | null> {
  if (ctx.workload === null) return 'the source of demand is no longer set';
  if (key === cordonAlertKey) {
    const hasWorked = (await billingInstances(ctx.db)).some(
      (row) => row.state === 'draining' || (row.state === 'running' && wasInterrupted(row)),
    );
    return hasWorked ? null : 'no machine is draining any more, and cordoning may still fail';
  }
  const row = await instanceBy(ctx.db, 'uuid', key.slice(unmatchedPrefix.length));
  return row === null || row.state === 'killed' ? 'the machine ended without a match' : null;
}

function unmatchedAlert({ instance, vitals }: Watched, canCordon: boolean, nowMs: number): NewAlert[] {
  const isDue = (canCordon && instance.state === 'draining') || nowMs - Date.parse(atWorkSince(instance)) > matchWaitMs;
  // A machine that counts its own tasks needs a match only to be cordoned.
  if (vitals.match_problem === null || !isDue || (vitals.counted_by === 'machine' && !canCordon)) return [];
  const loss = `Its tasks are not counted${canCordon ? ', and it cannot be cordoned, so a drain waits out drain_timeout' : ''}`;
  const message = `${instance.label} cannot be matched to the queue: ${vitals.match_problem}. ${loss}. Set the match with: drover match ${instance.label} ADDRESS`;
  return [{ key: unmatchedPrefix + instance.uuid, severity: 'warning', message }];
}

async function drainAll(ctx: Deps, cordon: Cordon, watched: Watched[], settings: Settings): Promise<NewAlert[]> {
  for (const { instance, vitals } of watched) {
    if (instance.state === 'running' && vitals.own_cordon !== null) {
      const failure = await liftCordon(ctx, cordon, { instance, vitals }).catch(messageOf);
      if (typeof failure !== 'string') continue;
      const message = `Cannot lift the cordon of ${instance.label}, so it bills and takes no tasks. ${failure} Check it with: drover doctor`;
      return [{ key: cordonAlertKey, severity: 'critical', message }];
    }
    if (instance.state !== 'draining' || vitals.prover_address === null || vitals.match_problem !== null) continue;
    const closed = await closeCordon(ctx, cordon, instance, vitals.prover_address).catch(messageOf);
    // The others would fail the same way, each after the same wait.
    if (typeof closed === 'string') {
      const message = `Cannot cordon ${instance.label}, so it takes tasks until drain_timeout. ${closed} Check it with: drover doctor`;
      return [{ key: cordonAlertKey, severity: 'warning', message }];
    }
    if (closed.wasOpen || vitals.cordoned_at === null) await noteCordon(ctx, { instance, vitals }, closed.tasks);
    else if (
      closed.tasks === 0 &&
      ctx.clock.nowMs() - Date.parse(vitals.cordoned_at) >= settings.cordon_settle * 1000
    ) {
      await finishDrain(ctx, instance);
    }
  }
  return [];
}

/** It is noted as drover's own before it is set, so that a crash in between cannot leave it in place for good. */
async function closeCordon(ctx: Deps, cordon: Cordon, row: InstanceRow, address: string): ReturnType<Cordon['close']> {
  if (row.parking && (await cordon.isOpen(address))) await saveVitals(ctx.db, row.uuid, { own_cordon: address });
  return cordon.close(address);
}

/** A node that is back at another address has left its cordon behind, and the old address may be another's by now. */
async function liftCordon(ctx: Deps, cordon: Cordon, { instance, vitals }: Watched): Promise<void> {
  const { own_cordon: address, prover_address, match_problem } = vitals;
  if (address === null || match_problem !== null) return;
  if (address === prover_address) await cordon.open(address);
  await transact(ctx, async (tx) => {
    await saveVitals(tx.db, instance.uuid, { own_cordon: null });
    if (address === prover_address) await remark(tx, instance, `lifted the cordon of ${address}`);
  });
}

function noteCordon(ctx: Deps, { instance, vitals }: Watched, tasks: number): Promise<void> {
  return transact(ctx, async (tx) => {
    await saveVitals(tx.db, instance.uuid, { cordoned_at: ctx.clock.now() });
    await remark(tx, instance, `cordoned ${vitals.prover_address}, which holds ${plural(tasks, 'task')}`);
  });
}

async function finishDrain(ctx: Deps, row: InstanceRow): Promise<void> {
  const took = formatDuration(Math.max(0, ctx.clock.nowMs() - Date.parse(row.state_since)) / 1000);
  await transact(ctx, async (tx) => endDrain(tx, await lockInstance(tx.db, row.uuid), `drained in ${took}`));
}
