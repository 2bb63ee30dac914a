import { lockFleet } from '../../adapters/postgres/fleet.js';
import { bansByHost } from '../../adapters/postgres/hosts.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { DroverError } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import { toIso } from '../../domain/time.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { drainIfBanned } from '../market/bans.js';
import { type Transaction, transact } from '../transaction.js';
import { findInstance } from './find.js';
import { revise } from './transition.js';

async function setHold(tx: Transaction, row: InstanceRow, until: string | null, news: string): Promise<InstanceRow> {
  await audit(tx, until === null ? 'release' : 'hold', row, { reason: news });
  await tx.notify(fleetNotice(`${row.label}: ${news}`));
  return revise(tx, row, { held_until: until }, news);
}

/** Keeps a machine for debugging: only the operator or a spending limit ends it. */
export async function hold(ctx: Needs<'markets'>, instance: string, seconds: number): Promise<InstanceRow> {
  const { uuid } = await findInstance(ctx, instance);
  return transact(ctx, async (tx) => {
    // The agent's stops, bans and shedding decide under this lock, so none of them can miss the hold.
    await lockFleet(tx.db);
    const row = await lockInstance(tx.db, uuid);
    if (isLeaving(row.state)) throw new DroverError('refused', `Cannot hold ${row.label}: it is ${row.state} already.`);
    const news = `held by ${actorInProse(ctx.actor)} for ${formatDuration(seconds)}, and no longer counted as capacity`;
    return setHold(tx, row, toIso(ctx.clock.nowMs() + seconds * 1000), news);
  });
}

/** Timeouts, bans and health rules apply again at once. With `expiredBy`, only a hold that ran out by then is ended. */
export async function release(ctx: Needs<'markets'>, instance: string, expiredBy?: string): Promise<InstanceRow> {
  const { uuid } = await findInstance(ctx, instance);
  return transact(ctx, async (tx) => {
    // A ban that comes at the same moment must see the hold's end, or be seen by it.
    await lockFleet(tx.db);
    const row = await lockInstance(tx.db, uuid);
    if (row.held_until === null || (expiredBy !== undefined && row.held_until > expiredBy)) return row;
    const news = expiredBy === undefined ? `released by ${actorInProse(ctx.actor)}` : 'its hold expired';
    return drainIfBanned(tx, await setHold(tx, row, null, news), await bansByHost(tx.db));
  });
}
