import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet, updateFleet } from '../../adapters/postgres/fleet.js';
import { removePauses, savePause, storedPauses } from '../../adapters/postgres/pauses.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { freezesFleet, type Pause } from '../../domain/budget/pauses.js';
import { formatDuration, oneLine } from '../../domain/format.js';
import { toIso } from '../../domain/time.js';
import { resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { forgiveRefusals } from '../market/refusals.js';
import { transact } from '../transaction.js';
import { panicMarkerTime, removePanicMarker } from './panic-marker.js';

type Deps = Needs<'dataDir' | 'fleet' | 'webhook'>;

/** A marker on another host cannot be removed by `resume`, so one older than this no longer counts. */
const resumedAt = fact<string>('resumed_at');

/** The pauses in force, apart from `failed_launches`, which follows from the instances. */
export async function pausesInForce(ctx: Deps, db: Db = ctx.db): Promise<Pause[]> {
  const pauses = await storedPauses(db, ctx.clock.now());
  const since = await panicMarkerTime(ctx.dataDir);
  if (since === null || pauses.some((pause) => pause.kind === 'panic')) return pauses;
  if (since < ((await resumedAt.read(db)) ?? '')) return pauses;
  return [{ kind: 'panic', reason: 'drover panic was run', since, until: null }, ...pauses];
}

/** Whether the agent's stops and health kills are suspended. */
export async function isFrozen(ctx: Deps, db: Db = ctx.db): Promise<boolean> {
  return (await pausesInForce(ctx, db)).some(freezesFleet);
}

export async function pause(
  ctx: Deps,
  request: { seconds?: number | undefined; reason?: string | undefined },
): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  const reason = oneLine(ctx.redact(request.reason || 'paused by the operator'));
  const until = request.seconds === undefined ? null : toIso(nowMs + request.seconds * 1000);
  const length = request.seconds === undefined ? 'until drover resume' : `for ${formatDuration(request.seconds)}`;
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await savePause(tx.db, { kind: 'operator', reason, since: toIso(nowMs), until });
    await tx.notify(fleetNotice(`Launches and stops are paused ${length}: ${reason}`));
  });
}

/** Ends every pause, and forgives the failed launches so far. */
export async function resume(ctx: Deps): Promise<void> {
  await transact(ctx, async (tx) => {
    const now = ctx.clock.now();
    await lockFleet(tx.db);
    await updateFleet(tx.db, { failures_forgiven_at: now });
    await resumedAt.write(tx.db, now);
    await removePauses(tx.db, 'all');
    await forgiveRefusals(tx.db);
    await removePanicMarker(ctx.dataDir);
    await tx.notify(fleetNotice('The operator resumed the fleet: no pause is in force'));
  });
  await resolveAlert(ctx, { prefix: 'pause:', except: [] });
}
