import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet, updateFleet } from '../../adapters/postgres/fleet.js';
import { removePauses, savePause, storedPauses } from '../../adapters/postgres/pauses.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { freezeOn, type Pause, remedyFor } from '../../domain/budget/pauses.js';
import { DroverError } from '../../domain/errors.js';
import { formatDuration, oneLine } from '../../domain/format.js';
import { toIso } from '../../domain/time.js';
import { endAlert, resolveAlert } from '../alerts/alerts.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { forgiveRefusals } from '../market/refusals.js';
import { transact } from '../transaction.js';
import { panicMarkerPath, panicMarkerTime, removePanicMarker } from './panic-marker.js';
import { notePanicEnded } from './panic-victims.js';

type Deps = Needs<'dataDir' | 'fleet' | 'webhook'>;

/** A marker on another host cannot be removed by `resume`, so one older than this no longer counts. */
const resumedAt = fact<string>('resumed_at');

export const pauseAlertKey = (kind: Pause['kind']): string => `pause:fleet:${kind}`;

const panicPause = (since: string): Pause => ({ kind: 'panic', reason: 'drover panic was run', since, until: null });

/** The pause that this host's marker file calls for, unless it is stored or has been ended. */
async function markedPanic(ctx: Deps, db: Db, stored: readonly Pause[]): Promise<Pause | null> {
  const since = await panicMarkerTime(ctx.dataDir);
  if (since === null || stored.some((pause) => pause.kind === 'panic')) return null;
  return since < ((await resumedAt.read(db)) ?? '') ? null : panicPause(since);
}

/** The pauses in force, apart from `failed_launches`, which follows from the instances. */
export async function pausesInForce(ctx: Deps, db: Db = ctx.db): Promise<Pause[]> {
  const stored = await storedPauses(db, ctx.clock.now());
  const marked = await markedPanic(ctx, db, stored);
  return marked === null ? stored : [marked, ...stored];
}

/** A panic has one alert of its own, and what follows from it raises none. */
export async function isPanicking(ctx: Deps, db: Db = ctx.db): Promise<boolean> {
  return (await pausesInForce(ctx, db)).some(({ kind }) => kind === 'panic');
}

/** Whether the agent's stops and health kills are suspended on a market. */
export async function isFrozen(ctx: Deps, market: string, db: Db = ctx.db): Promise<boolean> {
  return freezeOn(await pausesInForce(ctx, db), market) !== null;
}

/** Answers with what it did. */
export async function pause(
  ctx: Deps,
  request: { seconds?: number | undefined; reason?: string | undefined },
): Promise<string> {
  const nowMs = ctx.clock.nowMs();
  const reason = oneLine(ctx.redact(request.reason || `paused by ${actorInProse(ctx.actor)}`));
  const until = request.seconds === undefined ? null : toIso(nowMs + request.seconds * 1000);
  const length = request.seconds === undefined ? 'until drover resume' : `for ${formatDuration(request.seconds)}`;
  const news = `Launches and stops are paused ${length}: ${reason}`;
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await savePause(tx.db, { kind: 'operator', reason, since: toIso(nowMs), until });
    await audit(tx, 'pause', 'fleet', { reason: `${length}: ${reason}` });
    await tx.notify(fleetNotice(news));
  });
  return news;
}

/** Stores the pause of `drover panic`, which every host then sees. Under the lock, no create is claimed after it. */
export async function storePanic(ctx: Pick<Deps, 'actor' | 'clock' | 'db' | 'redact'>): Promise<void> {
  await ctx.db.transaction().execute(async (db) => {
    await lockFleet(db);
    await savePause(db, panicPause(ctx.clock.now()));
    await audit({ ...ctx, db }, 'panic', 'fleet');
  });
}

/** Processes on other hosts cannot see a marker file, so whichever process sees one stores its pause. */
export async function shareMarkedPanic(ctx: Deps): Promise<void> {
  const unshared = async (db: Db): Promise<Pause | null> =>
    markedPanic(ctx, db, await storedPauses(db, ctx.clock.now()));
  if ((await panicMarkerTime(ctx.dataDir)) === null || (await unshared(ctx.db)) === null) return;
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const marked = await unshared(tx.db);
    if (marked === null) return;
    await savePause(tx.db, marked);
    await audit(tx, 'panic', 'fleet', { reason: `found ${panicMarkerPath(ctx.dataDir)}` });
  });
}

/**
 * Ends every pause that a person can, and forgives the failed launches so far. Answers with why launches still wait.
 * With `seenAt`, it is refused if a pause has begun since, of which the person cannot know.
 */
export async function resume(ctx: Deps, seenAt?: string): Promise<string | null> {
  const left = await transact(ctx, async (tx) => {
    const now = ctx.clock.now();
    await lockFleet(tx.db);
    const pauses = await pausesInForce(ctx, tx.db);
    const unseen = seenAt && pauses.find(({ since }) => Date.parse(since) > Date.parse(seenAt));
    if (unseen) throw new DroverError('refused', `Another pause has begun meanwhile: ${unseen.reason}`);
    await audit(tx, 'resume', 'fleet');
    if (pauses.some(({ kind }) => kind === 'panic')) await notePanicEnded(tx.db);
    await updateFleet(tx.db, { failures_forgiven_at: now });
    await resumedAt.write(tx.db, now);
    await removePauses(tx.db, { except: 'unadopted' });
    await forgiveRefusals(tx.db);
    await removePanicMarker(ctx.dataDir);
    const [left] = await storedPauses(tx.db, now);
    const outcome = left === undefined ? 'no pause is in force' : `launches still wait, because ${left.reason}`;
    await tx.notify(fleetNotice(`Resumed by ${actorInProse(tx.actor)}: ${outcome}`));
    // Those pauses were the whole trouble. Whether the cause of any other has gone, only new rentals can show.
    for (const kind of ['panic', 'operator'] as const) await resolveAlert(ctx, pauseAlertKey(kind), tx.db);
    const unproven = `Resumed by ${actorInProse(tx.actor)}. No new rental has shown yet that the cause is gone`;
    await endAlert(ctx, { prefix: 'pause:', except: [] }, unproven, tx.db);
    return left;
  });
  return left === undefined ? null : `${left.reason}. ${remedyFor(left)}`;
}
