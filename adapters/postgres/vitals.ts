import { sql } from 'kysely';
import type { HardwareCheck } from '../../domain/health/hardware.js';
import { noVitals, type Vitals } from '../../domain/health/vitals.js';
import type { Suspicion } from '../../domain/instance/instance.js';
import type { Offer } from '../../domain/market/offer.js';
import { type Db, json } from './database.js';
import { type HealthTables, type JsonColumn, jsonColumns } from './health-tables.js';
import { billingInstances, type InstanceRow } from './instances.js';

export async function readVitals(db: Db, uuid: string): Promise<Vitals> {
  return (await db.selectFrom('vitals').selectAll().where('uuid', '=', uuid).executeTakeFirst()) ?? noVitals;
}

/** Each instance with its vitals, from one query. */
export async function withVitals<T extends { uuid: string }>(
  db: Db,
  instances: readonly T[],
): Promise<{ instance: T; vitals: Vitals }[]> {
  const uuids = instances.map((instance) => instance.uuid);
  const rows = await db.selectFrom('vitals').selectAll().where(sql<boolean>`uuid = any(${uuids}::uuid[])`).execute();
  const byUuid = new Map(rows.map((row) => [row.uuid, row]));
  return instances.map((instance) => ({ instance, vitals: byUuid.get(instance.uuid) ?? noVitals }));
}

/** The instances that have not been killed. */
export async function liveWithVitals(db: Db): Promise<{ instance: InstanceRow; vitals: Vitals }[]> {
  return withVitals(
    db,
    (await billingInstances(db)).filter(({ state }) => state !== 'killed'),
  );
}

/** Writes only the columns given, so a heartbeat and a reading of the queue never undo each other. */
export async function saveVitals(db: Db, uuid: string, given: Partial<Vitals>): Promise<void> {
  const change: Partial<Omit<Vitals, JsonColumn> & Record<JsonColumn, string>> = Object.fromEntries(
    Object.entries(given).map(([column, value]) => [
      column,
      value !== null && jsonColumns.some((each) => each === column) ? json(value) : value,
    ]),
  );
  await db
    .insertInto('vitals')
    .values({ uuid, ...change })
    .onConflict((conflict) => conflict.column('uuid').doUpdateSet(change))
    .execute();
}

/** The machines that were launched last, of those whose hardware has been checked. The newest comes first. */
export async function latestHardwareChecks(
  db: Db,
  count: number,
): Promise<{ uuid: string; offer: Offer; hardware: HardwareCheck }[]> {
  const { rows } = await sql<{ uuid: string; offer: Offer; hardware: HardwareCheck }>`
    select uuid, offer, hardware from vitals join instances using (uuid)
    where hardware is not null order by runner_id desc limit ${count}`.execute(db);
  return rows;
}

type WorkerStatus = HealthTables['worker_statuses'];

export async function saveWorkerStatus(db: Db, status: WorkerStatus): Promise<void> {
  await db
    .insertInto('worker_statuses')
    .values(status)
    .onConflict((conflict) => conflict.column('uuid').doUpdateSet(status))
    .execute();
}

export async function readWorkerStatus(db: Db, uuid: string): Promise<WorkerStatus | null> {
  return (await db.selectFrom('worker_statuses').selectAll().where('uuid', '=', uuid).executeTakeFirst()) ?? null;
}

/** Writes the columns that a counting of tasks changes, in one statement however large the fleet. */
export async function saveQueueVitals(db: Db, all: readonly (Vitals & { uuid: string })[]): Promise<void> {
  await sql`
    insert into vitals select * from jsonb_populate_recordset(null::vitals, ${json(all)}::jsonb)
    on conflict (uuid) do update set
      prover_address = excluded.prover_address, match_problem = excluded.match_problem,
      proofs_completed = excluded.proofs_completed, proofs_failed = excluded.proofs_failed,
      work_waiting_since = excluded.work_waiting_since, work = excluded.work, counted_by = excluded.counted_by,
      completed_at = excluded.completed_at, attempts = excluded.attempts, tasks_due = excluded.tasks_due,
      own_counts_booked = excluded.own_counts_booked, trusted_rate = excluded.trusted_rate`.execute(db);
}

/** Adds proofs to each instance's last entry in the ledger. Adding none says that they are being counted. */
export async function addProofs(
  db: Db,
  all: readonly { uuid: string; proofs: number; days?: Record<string, number> }[],
): Promise<void> {
  await sql`
    update ledger set proofs = coalesce(ledger.proofs, 0) + booked.proofs,
      proofs_by_day = proofs_by_day || coalesce((
        select jsonb_object_agg(key, value::bigint + coalesce((proofs_by_day ->> key)::bigint, 0))
        from jsonb_each_text(booked.days)
      ), '{}')
    from jsonb_to_recordset(${json(all)}::jsonb) as booked (uuid uuid, proofs bigint, days jsonb)
    where ledger.id = (select max(id) from ledger entry where entry.uuid = booked.uuid)`.execute(db);
}

/** When any live machine last sent a heartbeat. */
export async function lastHeartbeatAt(db: Db): Promise<string | null> {
  const { rows } = await sql<{ at: string | null }>`
    select max(heartbeat_at) as at from vitals join instances using (uuid) where destroyed_at is null`.execute(db);
  return rows[0]?.at ?? null;
}

/** Stores what health has found. An instance that has ended keeps what it had at its kill. */
export async function saveFindings(
  db: Db,
  all: readonly { uuid: string; symptom: Suspicion | null; proved: boolean }[],
): Promise<void> {
  if (all.length === 0) return;
  await sql`
    update instances set symptom = found.symptom, unproven = unproven and not found.proved
    from jsonb_to_recordset(${json(all)}::jsonb) as found (uuid uuid, symptom jsonb, proved boolean)
    where instances.uuid = found.uuid and killed_at is null`.execute(db);
}

export async function saveObservedRates(db: Db, all: readonly { uuid: string; rate: number | null }[]): Promise<void> {
  await sql`
    update instances set observed_rate = seen.rate
    from jsonb_to_recordset(${json(all)}::jsonb) as seen (uuid uuid, rate float8)
    where instances.uuid = seen.uuid and observed_rate is distinct from seen.rate`.execute(db);
}
