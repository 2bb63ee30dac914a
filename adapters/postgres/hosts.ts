import type { HostId } from '../../domain/market/offer.js';
import type { HostRate } from '../../domain/planner/snapshot.js';
import type { Db } from './database.js';
import type { FleetTables } from './tables.js';

type BadHostRow = FleetTables['bad_hosts'];

/** Newest first. */
export function badHosts(db: Db): Promise<BadHostRow[]> {
  return db.selectFrom('bad_hosts').selectAll().orderBy('added_at', 'desc').execute();
}

/** The operator's reason for each banned host. */
export async function bansByHost(db: Db): Promise<Map<HostId, string>> {
  return new Map((await badHosts(db)).map(({ host, reason }) => [host, reason]));
}

export async function saveBadHost(db: Db, host: BadHostRow): Promise<void> {
  await db
    .insertInto('bad_hosts')
    .values(host)
    .onConflict((conflict) => conflict.column('host').doUpdateSet({ reason: host.reason }))
    .execute();
}

/** False if it was not banned. */
export async function removeBadHost(db: Db, host: HostId): Promise<boolean> {
  return (await db.deleteFrom('bad_hosts').where('host', '=', host).returning('host').execute()).length > 0;
}

/** Keeps the latest benchmark of each GPU configuration of a host, not the best. */
export async function saveHostRate(db: Db, rate: HostRate): Promise<void> {
  await db
    .insertInto('host_rates')
    .values(rate)
    .onConflict((conflict) =>
      conflict
        .columns(['host', 'gpu_name', 'num_gpus'])
        .doUpdateSet(rate)
        .where('host_rates.measured_at', '<=', rate.measured_at),
    )
    .execute();
}

/** The latest 2,000, newest first. */
export async function hostRates(db: Db): Promise<HostRate[]> {
  const rows = await db.selectFrom('host_rates').selectAll().orderBy('measured_at', 'desc').limit(2000).execute();
  return rows.map(({ cpu_ram_gb, ...rate }) => (cpu_ram_gb === null ? rate : { ...rate, cpu_ram_gb }));
}
