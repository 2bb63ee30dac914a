import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceChange, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { rolloutFact } from '../../adapters/postgres/rollout.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { type Refusal, refusePark, refuseUnpark } from '../../domain/budget/guard.js';
import { agentUsage, limitUsage } from '../../domain/budget/usage.js';
import { DroverError } from '../../domain/errors.js';
import { isBid, isHeld } from '../../domain/instance/instance.js';
import { isRentedOn } from '../../domain/market/markets.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { readFleetRecords } from '../planner/snapshot.js';
import { type Transaction, transact } from '../transaction.js';
import { findInstance } from './find.js';
import { orderStamps } from './power-orders.js';
import { transition } from './transition.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const withRemedy = (refusal: Refusal | null): string | null => refusal && `${refusal.reason}.\n${refusal.remedy}`;

const cannot = (verb: string, { label }: InstanceRow, why: string): DroverError =>
  new DroverError('refused', `Cannot ${verb} ${label}: ${why}`);

async function whyNotPark(ctx: Deps, tx: Transaction, row: InstanceRow): Promise<string | null> {
  const fleet = await lockFleet(tx.db);
  const { capabilities, words } = ctx.markets.named(row.market);
  if (!capabilities.parking) return `drover cannot stop a machine on ${words.title} and keep its disk.`;
  if (isBid(row)) return 'it is a bid, which may start again by itself. Only on-demand machines are parked.';
  if (row.state !== 'running') return `it is ${row.parking ? 'being parked' : row.state}, and not running.`;
  if (isHeld(row, tx.clock.nowMs())) return `it is held.\nEnd that with: drover release ${row.label}`;
  const rollout = await rolloutFact.read(tx.db);
  if (rollout?.state === 'active' && rollout.remaining.some(({ uuid }) => uuid === row.uuid || uuid === row.replaces))
    return 'it has a part in the rollout.\nEnd that with: drover replace --cancel';
  const settings = fleetSettings(fleet);
  return withRemedy(refusePark(limitUsage(await readFleetRecords(ctx, tx.db, fleet), settings), settings));
}

async function lock(tx: Transaction, uuid: string): Promise<InstanceRow> {
  await lockFleet(tx.db);
  return lockInstance(tx.db, uuid);
}

/** Answers with the locked instance, or throws why it may not be parked. */
export async function guardPark(ctx: Deps, tx: Transaction, uuid: string): Promise<InstanceRow> {
  const row = await lock(tx, uuid);
  const why = await whyNotPark(ctx, tx, row);
  if (why !== null) throw cannot('park', row, why);
  return row;
}

/** Begins the drain of a row from `guardPark`. Its end has the machine stopped, and the stop's confirmation makes it `parked`. */
export function park(tx: Transaction, row: InstanceRow, reason: string, change?: InstanceChange): Promise<InstanceRow> {
  return transition(tx, row, { to: 'draining', cause: null, reason, change });
}

/** What the guard has against a parked machine billing in full again. The fleet must be locked. */
export async function whyNotUnpark(
  ctx: Deps,
  tx: Transaction,
  row: InstanceRow,
  by: 'agent' | 'operator',
): Promise<string | null> {
  if (row.state === 'outbid') return 'it is outbid, and resumes by itself when its bid wins again.';
  if (row.state !== 'parked') return `it is ${row.parking ? 'still being parked' : `${row.state}, and not parked`}.`;
  if (by === 'agent' && isHeld(row, tx.clock.nowMs())) return `the operator holds it until ${row.held_until}.`;
  const fleet = await lockFleet(tx.db);
  const settings = fleetSettings(fleet);
  if (!isRentedOn(settings, row.market)) return `${row.market} has been taken off the setting markets.`;
  const usage = (by === 'agent' ? agentUsage : limitUsage)(await readFleetRecords(ctx, tx.db, fleet), settings);
  return withRemedy(refuseUnpark(usage, row, settings, by));
}

export async function guardUnpark(
  ctx: Deps,
  tx: Transaction,
  uuid: string,
  by: 'agent' | 'operator',
): Promise<InstanceRow> {
  const row = await lock(tx, uuid);
  const why = await whyNotUnpark(ctx, tx, row, by);
  if (why !== null) throw cannot('unpark', row, why);
  return row;
}

/** Reserves the machine's whole price. Its workflow then asks the market to start it. */
export function unpark(ctx: Deps, uuid: string, by: 'agent' | 'operator', reason: string): Promise<InstanceRow> {
  return transact(ctx, async (tx) => {
    const row = await guardUnpark(ctx, tx, uuid, by);
    await audit(tx, 'unpark', row, { reason });
    return transition(tx, row, { to: 'resuming', reason, change: orderStamps(tx, 'start') });
  });
}

/** A person's park or unpark. Without Temporal neither would be carried out, so it is refused. */
export async function switchForOperator(
  ctx: Deps & Needs<'temporal'>,
  verb: 'park' | 'unpark',
  instance: string,
  why?: string,
): Promise<InstanceRow> {
  const { uuid } = await findInstance(ctx, instance);
  await pingTemporal(ctx.temporal);
  const reason = `${verb}ed by ${actorInProse(ctx.actor)}${why ? `: ${why}` : ''}`;
  if (verb === 'unpark') return unpark(ctx, uuid, 'operator', reason);
  return transact(ctx, async (tx) => park(tx, await guardPark(ctx, tx, uuid), reason));
}
