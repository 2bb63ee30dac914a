import { type Insertable, type Selectable, sql, type Updateable } from 'kysely';
import { DroverError } from '../../domain/errors.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { OfferId } from '../../domain/market/offer.js';
import type { Db } from './database.js';
import type { InstancesTable } from './tables.js';

export type InstanceRow = Selectable<InstancesTable>;
export type NewInstance = Insertable<InstancesTable>;
/** The state is not here: only `transition()` changes it. */
export type InstanceChange = Omit<Updateable<InstancesTable>, 'state' | 'state_since' | 'revision'>;

const nextRevision = {
  revision: sql<number>`revision + 1`,
  unacknowledged_since: sql<string>`coalesce(unacknowledged_since, now())`,
};

/** The part of a row that may leave the process. */
export function toInstance(row: InstanceRow): Instance {
  return {
    uuid: row.uuid,
    label: row.label,
    market: row.market,
    market_id: row.market_id,
    state: row.state,
    offer: row.offer,
    bid_dph: row.bid_dph,
    interruptions: row.interruptions,
    ...(row.parking && { parking: true }),
    ...(row.unpark_refused_at !== null && { unpark_refused_at: row.unpark_refused_at }),
    launched_at: row.launched_at,
    state_since: row.state_since,
    running_at: row.running_at,
    killed_at: row.killed_at,
    destroyed_at: row.destroyed_at,
    bench_rate: row.bench_rate,
    kill_reason: row.kill_reason,
    kill_cause: row.kill_cause,
    observed_rate: row.observed_rate,
    download_usd: row.download_usd,
    held_until: row.held_until,
    blameless: row.blameless,
    short_stop_at: row.short_stop_at,
    replaces: row.replaces,
    symptom: row.symptom,
    unproven: row.unproven,
  };
}

export async function insertInstance(db: Db, values: NewInstance): Promise<InstanceRow> {
  return await db.insertInto('instances').values(values).returningAll().executeTakeFirstOrThrow();
}

export async function instanceBy(
  db: Db,
  column: 'uuid' | 'launch_key' | 'token_hash',
  value: string,
): Promise<InstanceRow | null> {
  const row = await db.selectFrom('instances').selectAll().where(column, '=', value).executeTakeFirst();
  return row ?? null;
}

export async function instanceOfMachine(db: Db, market: string, id: string): Promise<InstanceRow | null> {
  const query = db.selectFrom('instances').selectAll().where('market', '=', market).where('market_id', '=', id);
  return (await query.executeTakeFirst()) ?? null;
}

/** Whether a launch of this offer is still waiting for its machine. */
export async function isBeingRented(db: Db, offerId: OfferId): Promise<boolean> {
  const query = db
    .selectFrom('instances')
    .select('uuid')
    .where('destroyed_at', 'is', null)
    .where('killed_at', 'is', null)
    .where('market_id', 'is', null)
    .where(sql`offer ->> 'offer_id'`, '=', String(offerId));
  return (await query.executeTakeFirst()) !== undefined;
}

export async function lockInstance(db: Db, uuid: string): Promise<InstanceRow> {
  const query = db.selectFrom('instances').selectAll().where('uuid', '=', uuid).forNoKeyUpdate();
  return await query.executeTakeFirstOrThrow(() => new DroverError('not_found', `No instance ${uuid}.`));
}

/** Every instance whose machine is not confirmed gone, oldest first. */
export async function billingInstances(db: Db): Promise<InstanceRow[]> {
  return db.selectFrom('instances').selectAll().where('destroyed_at', 'is', null).orderBy('seq').execute();
}

/** Those billing, those gone since `since`, and the last `older` rentals before that. Oldest first, from one query. */
export async function recentInstances(db: Db, since: string, older: number): Promise<InstanceRow[]> {
  const past = db
    .selectFrom('instances')
    .select('uuid')
    .where('destroyed_at', '<', since)
    .where('market_id', 'is not', null)
    .orderBy('destroyed_at', 'desc')
    .limit(older);
  return db
    .selectFrom('instances')
    .selectAll()
    .where((where) =>
      where.or([where('destroyed_at', 'is', null), where('destroyed_at', '>=', since), where('uuid', 'in', past)]),
    )
    .orderBy('seq')
    .execute();
}

export async function pageOfInstances(
  db: Db,
  page: { limit: number; beforeSeq?: number | undefined; live?: boolean | undefined },
): Promise<InstanceRow[]> {
  let query = db.selectFrom('instances').selectAll().orderBy('seq', 'desc').limit(page.limit);
  if (page.beforeSeq !== undefined) query = query.where('seq', '<', page.beforeSeq);
  if (page.live) query = query.where('destroyed_at', 'is', null);
  return (await query.execute()).reverse();
}

async function write(db: Db, uuid: string, change: Updateable<InstancesTable>, revise: boolean): Promise<InstanceRow> {
  const values = revise ? { ...change, ...nextRevision } : change;
  const query = db.updateTable('instances').set(values).where('uuid', '=', uuid).returningAll();
  return await query.executeTakeFirstOrThrow();
}

export const updateInstance = (db: Db, uuid: string, change: InstanceChange): Promise<InstanceRow> =>
  write(db, uuid, change, false);

/** An update that the instance's workflow must hear of. */
export const reviseInstance = (db: Db, uuid: string, change: InstanceChange): Promise<InstanceRow> =>
  write(db, uuid, change, true);

/** For `transition()` alone. */
export const writeState = (
  db: Db,
  uuid: string,
  state: State,
  at: string,
  change: InstanceChange,
): Promise<InstanceRow> => write(db, uuid, { ...change, state, state_since: at }, true);

export async function reviseAllIn(db: Db, states: readonly State[]): Promise<InstanceRow[]> {
  if (states.length === 0) return [];
  const query = db.updateTable('instances').set(nextRevision).where('state', 'in', states);
  return await query.returningAll().execute();
}

/** Records that the instance's workflow has read this revision. */
export async function acknowledge(db: Db, uuid: string, revision: number): Promise<void> {
  const since = sql<string | null>`case when revision > ${revision} then now() end`;
  await db
    .updateTable('instances')
    .set({ acknowledged_revision: revision, unacknowledged_since: since })
    .where('uuid', '=', uuid)
    .where('acknowledged_revision', '<', revision)
    .execute();
}

/** The billing instances whose workflow has left a change unread for this long, the killed ones first. */
export async function unacknowledgedInstances(db: Db, forMs: number): Promise<InstanceRow[]> {
  return db
    .selectFrom('instances')
    .selectAll()
    .where('destroyed_at', 'is', null)
    .where('unacknowledged_since', '<=', sql<string>`now() - ${forMs}::float8 * interval '1 ms'`)
    .orderBy('killed_at')
    .execute();
}

/** For instances that have ended. A live one is judged when it ends. */
export async function markBlameless(db: Db, uuids: readonly string[]): Promise<void> {
  if (uuids.length === 0) return;
  const ended = db.updateTable('instances').where('uuid', 'in', uuids).where('killed_at', 'is not', null);
  await ended.set({ blameless: true }).execute();
}

/** Takes every create that has not been sent for one that may have been. Its columns are in every release's schema. */
export async function doubtUnsentCreates(db: Db, now: string): Promise<void> {
  const unsent = db.updateTable('instances').where('create_sent_at', 'is', null).where('destroyed_at', 'is', null);
  await unsent.set({ create_sent_at: now, revision: nextRevision.revision }).execute();
}

export async function hasTokenless(db: Db): Promise<boolean> {
  const query = db
    .selectFrom('instances')
    .select('uuid')
    .where('destroyed_at', 'is', null)
    .where('tokenless', '=', true);
  return (await query.limit(1).executeTakeFirst()) !== undefined;
}
