import { sql } from 'kysely';
import { noVitals, type Vitals } from '../../domain/health/vitals.js';
import { type Db, json } from './database.js';
import type { HealthTables } from './health-tables.js';

export async function vitalsOf(db: Db, uuid: string): Promise<Vitals> {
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

/** Writes only the columns given, so a heartbeat and a reading of the queue never undo each other. */
export async function saveVitals(db: Db, uuid: string, { download, work, ...plain }: Partial<Vitals>): Promise<void> {
  const change = {
    ...plain,
    ...(download !== undefined && { download: json(download) }),
    ...(work !== undefined && { work: json(work) }),
  };
  await db
    .insertInto('vitals')
    .values({ uuid, ...change })
    .onConflict((conflict) => conflict.column('uuid').doUpdateSet(change))
    .execute();
}

type WorkerStatus = HealthTables['worker_statuses'];

export async function saveWorkerStatus(db: Db, status: WorkerStatus): Promise<void> {
  await db
    .insertInto('worker_statuses')
    .values(status)
    .onConflict((conflict) => conflict.column('uuid').doUpdateSet(status))
    .execute();
}

export async function workerStatusOf(db: Db, uuid: string): Promise<WorkerStatus | null> {
  return (await db.selectFrom('worker_statuses').selectAll().where('uuid', '=', uuid).executeTakeFirst()) ?? null;
}

/** Books proofs on the instance's last stretch in the ledger. Booking none says that they are being counted. */
export async function bookProofs(db: Db, uuid: string, proofs: number): Promise<void> {
  await sql`
    update ledger set proofs = coalesce(proofs, 0) + ${proofs}
    where id = (select max(id) from ledger where uuid = ${uuid})`.execute(db);
}
