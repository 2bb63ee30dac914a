import { randomUUID } from 'node:crypto';
import { openAlerts } from '../../adapters/postgres/alerts.js';
import type { Db } from '../../adapters/postgres/database.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, instanceBy } from '../../adapters/postgres/instances.js';
import { launchesWithKey, rolloutFact } from '../../adapters/postgres/rollout.js';
import { rolloutStart } from '../../adapters/temporal/rollouts.js';
import { readFate, startRun } from '../../adapters/temporal/runs.js';
import { readEnder } from '../../adapters/temporal/unseen.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { plural } from '../../domain/format.js';
import { isHeld } from '../../domain/instance/instance.js';
import { isLeaving, isStopped } from '../../domain/instance/lifecycle.js';
import { isOutdated, needsReplacing } from '../../domain/instance/spec.js';
import { cannotReplace, chooseReplacements } from '../../domain/rollout/choice.js';
import { labelsOf } from '../../domain/rollout/moves.js';
import {
  type Rollout,
  type RolloutProgress,
  type RolloutRequest,
  replacementPrefix,
  roomFor,
} from '../../domain/rollout/rollout.js';
import { endAlert } from '../alerts/alerts.js';
import { actingAs, audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';
import { takeSnapshot } from '../planner/snapshot.js';
import { readSettings } from '../settings.js';
import { transact } from '../transaction.js';
import { haltedAlertKey, namedOf, RolloutReview } from './review.js';
import { readRollout } from './steps.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** The rollout that is under way, or the last one. */
export const currentRollout = (ctx: Deps): Promise<Rollout | null> => rolloutFact.read(ctx.db);

async function machinesFor(ctx: Deps, request: RolloutRequest): Promise<InstanceRow[]> {
  if ('outdated' in request) {
    const settings = await readSettings(ctx);
    const rows = await billingInstances(ctx.db);
    const outdated = rows.filter((row) => needsReplacing(row, settings) && !isHeld(row, ctx.clock.nowMs()));
    // Stopped ones go last, when the new settings have proved themselves.
    return outdated.sort((a, b) => Number(isStopped(a.state)) - Number(isStopped(b.state)));
  }
  const row = await findInstance(ctx, request.instance);
  const cannot = (why: string): DroverError => new DroverError('refused', `Cannot replace ${row.label}: ${why}`);
  if (isLeaving(row.state)) throw cannot(`it is ${row.state} already.`);
  if (isHeld(row, ctx.clock.nowMs())) throw cannot(`it is held. End that with: drover release ${row.label}`);
  return [row];
}

async function refuseSecond(db: Db): Promise<void> {
  if ((await rolloutFact.read(db))?.state !== 'active') return;
  const message = 'A rollout is under way. See it with "drover replace", or end it with: drover replace --cancel';
  throw new DroverError('refused', message);
}

/** Refuses when not even one machine could be rented, so that the operator learns of it while still there. */
async function roomToStart(ctx: Deps, old: InstanceRow): Promise<Rollout['reserved']> {
  if (isStopped(old.state)) return undefined;
  const snapshot = await takeSnapshot(ctx);
  const choice = chooseReplacements(old, snapshot);
  // With no goal to keep, any one machine will do.
  const anyOne = chooseReplacements(old, {
    ...snapshot,
    config: { ...snapshot.config, target_proofs_hr: 0, min_proofs_hr: 0 },
    scheduled_changes: [],
  });
  if ('obstacle' in choice && 'obstacle' in anyOne)
    throw new DroverError('refused', cannotReplace(old, choice.obstacle));
  return roomFor('obstacle' in choice ? choice.wanted : choice.offers);
}

/** The rollout that `startRollout` would begin now, or what it would throw. It changes nothing. */
export async function planRollout(ctx: Deps, request: RolloutRequest): Promise<Rollout> {
  await refuseSecond(ctx.db);
  const machines = await machinesFor(ctx, request);
  const rollout: Rollout = {
    id: randomUUID(),
    scope: 'outdated' in request ? 'outdated' : 'instance',
    state: 'active',
    started_at: ctx.clock.now(),
    ended_at: null,
    note: 'the first replacement is being chosen',
    remaining: machines.map(namedOf),
    replaced: [],
    skipped: [],
    refusals: 0,
  };
  if (machines[0] === undefined) {
    return { ...rollout, state: 'done', ended_at: rollout.started_at, note: 'no machine in service is outdated' };
  }
  return { ...rollout, reserved: await roomToStart(ctx, machines[0]) };
}

export async function startRollout(ctx: Deps, request: RolloutRequest): Promise<Rollout> {
  const rollout = await planRollout(ctx, request);
  if (rollout.state === 'done') return rollout;
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await refuseSecond(tx.db);
    await rolloutFact.write(tx.db, rollout);
    await audit(tx, 'replace', labelsOf(rollout.remaining));
  });
  await endAlert(ctx, haltedAlertKey, 'another rollout has begun');
  await startRun(ctx.temporal, rolloutStart(ctx.temporal, rollout.id)).catch((error: unknown) =>
    ctx.log.warn(`The monitor will start the rollout's workflow: ${messageOf(error)}`),
  );
  return rollout;
}

/** Null when no rollout is under way, or when it is not the one with this `id`. */
function cancel(ctx: Deps, id?: string): Promise<Rollout | null> {
  return transact(ctx, async (tx) => {
    const locked = await RolloutReview.lock(ctx, tx);
    if (locked?.rollout.state !== 'active' || locked.rollout.id !== (id ?? locked.rollout.id)) return null;
    await audit(tx, 'cancel_replace', `rollout ${locked.rollout.id}`);
    await locked.finish('cancelled', `${plural(locked.rollout.replaced.length, 'machine')} replaced before that`);
    await locked.review();
    return locked.rollout;
  });
}

/** Kills a replacement that is still starting. A machine that is draining goes on draining. */
export async function cancelRollout(ctx: Deps): Promise<Rollout> {
  const cancelled = await cancel(ctx);
  if (cancelled === null) throw new DroverError('refused', 'No rollout is under way.');
  return cancelled;
}

/** For a rollout whose workflow was cancelled or terminated. */
export async function cancelRolloutById(ctx: Deps, id: string): Promise<RolloutProgress> {
  await cancel(actingAs(ctx, await readEnder(ctx.temporal, ctx.temporal.names.rollout(id))), id);
  return readRollout(ctx, id);
}

/** Why a halted rollout needs the operator no longer, or null while it does. */
async function whyMoot(ctx: Deps, { id, scope, remaining: [first] }: Rollout): Promise<string | null> {
  if (scope === 'outdated') {
    const isAnyLeft = (await machinesFor(ctx, { outdated: true })).length > 0;
    return isAnyLeft ? null : 'no machine in service is outdated any more';
  }
  const old = first && (await instanceBy(ctx.db, 'uuid', first.uuid));
  if (!old) return null;
  const uuid = (await launchesWithKey(ctx.db, replacementPrefix(id, old))).at(-1);
  const tried = uuid === undefined ? null : await instanceBy(ctx.db, 'uuid', uuid);
  const isTakenBack = tried !== null && isOutdated(tried.spec, await readSettings(ctx));
  return isTakenBack ? 'new machines no longer get the settings that failed' : null;
}

/** Gives a rollout that is under way a workflow again. A terminated one means "end this"; a missing one means nothing. */
export async function superviseRollout(ctx: Deps): Promise<void> {
  const rollout = await rolloutFact.read(ctx.db);
  if (rollout?.state === 'halted' && (await openAlerts(ctx.db, { key: haltedAlertKey })).length > 0) {
    const outcome = await whyMoot(ctx, rollout);
    if (outcome !== null) await endAlert(ctx, haltedAlertKey, outcome);
  }
  if (rollout?.state !== 'active') return;
  const start = rolloutStart(ctx.temporal, rollout.id);
  const fate = await readFate(ctx.temporal, start.workflowId);
  if (fate === 'terminated') await cancelRolloutById(ctx, rollout.id);
  else if (fate !== 'running') await startRun(ctx.temporal, start);
}
