import { sql } from 'kysely';
import { diskDphOf } from '../../domain/instance/instance.js';
import { isPoweredOff } from '../../domain/instance/interruptions.js';
import { hostId, priceOf } from '../../domain/market/offer.js';
import { hourlySaving, type Saving } from '../../domain/spend/savings.js';
import type { Db } from './database.js';
import type { InstanceRow } from './instances.js';

const pricesOf = (instance: InstanceRow) => ({
  gpu_dph: isPoweredOff(instance) ? 0 : priceOf(instance) - diskDphOf(instance),
  disk_dph: diskDphOf(instance),
  ...hourlySaving(instance),
});

/** Starts an entry at the instance's present price. */
export async function openLedgerEntry(db: Db, instance: InstanceRow, at: string): Promise<void> {
  const { offer } = instance;
  await db
    .insertInto('ledger')
    .values({
      uuid: instance.uuid,
      market: instance.market,
      label: instance.label,
      host: hostId(offer),
      gpu_name: offer.gpu_name,
      num_gpus: offer.num_gpus,
      started_at: at,
      ...pricesOf(instance),
      ran: instance.running_at !== null,
    })
    .execute();
}

export async function closeLedgerEntry(db: Db, uuid: string, at: string): Promise<void> {
  await db.updateTable('ledger').set({ ended_at: at }).where('uuid', '=', uuid).where('ended_at', 'is', null).execute();
}

/** For a change of price, a stop or a start. */
export async function renewLedgerEntry(db: Db, instance: InstanceRow, at: string): Promise<void> {
  await closeLedgerEntry(db, instance.uuid, at);
  await openLedgerEntry(db, instance, at);
}

export async function bookSaving(db: Db, uuid: string, { lever, usd }: Saving): Promise<void> {
  await db
    .updateTable('ledger')
    .set({ lever, saving_usd: sql`saving_usd + ${usd}::float8` })
    .where('uuid', '=', uuid)
    .where('ended_at', 'is', null)
    .execute();
}

/** Corrects the open entry from its start, for a price that was wrong all along. */
export async function repriceLedgerEntry(db: Db, instance: InstanceRow): Promise<void> {
  await db
    .updateTable('ledger')
    .set(pricesOf(instance))
    .where('uuid', '=', instance.uuid)
    .where('ended_at', 'is', null)
    .execute();
}

/** The download is dated by its beginning, and stays on that entry. */
export async function beginDownload(db: Db, uuid: string, at: string): Promise<void> {
  await db
    .updateTable('ledger')
    .set({ downloaded_at: at })
    .where('uuid', '=', uuid)
    .where('ended_at', 'is', null)
    .execute();
}

/** What the download has cost so far. It never falls, so a late heartbeat cannot undo a finished download. */
export async function bookDownload(db: Db, uuid: string, usd: number): Promise<void> {
  await db
    .updateTable('ledger')
    .set({ download_usd: usd })
    .where('uuid', '=', uuid)
    .where('downloaded_at', 'is not', null)
    .where('download_usd', '<', usd)
    .execute();
}

export async function markRan(db: Db, uuid: string): Promise<void> {
  await db.updateTable('ledger').set({ ran: true }).where('uuid', '=', uuid).execute();
}

export async function spentBetween(db: Db, from: string, to: string): Promise<number> {
  const { rows } = await sql<{ usd: number }>`
    select coalesce(sum(
      (gpu_dph + disk_dph) * greatest(0, extract(epoch from least(ended_at, ${to}) - greatest(started_at, ${from}))) / 3600
      + case when downloaded_at >= ${from} and downloaded_at <= ${to} then download_usd else 0 end
    ), 0) as usd
    from ledger where ended_at is null or ended_at > ${from}`.execute(db);
  return rows[0]?.usd ?? 0;
}

export interface Cost {
  usd: number;
  /** The part of `usd` that is the download's estimate. */
  download_usd: number;
  proofs: number | null;
}

export async function readCosts(db: Db, uuids: readonly string[], now: string): Promise<Map<string, Cost>> {
  const { rows } = await sql<Cost & { uuid: string }>`
    select uuid, sum(proofs) as proofs, sum(download_usd) as download_usd,
      sum((gpu_dph + disk_dph) * extract(epoch from coalesce(ended_at, ${now}) - started_at) / 3600 + download_usd) as usd
    from ledger where uuid = any(${uuids}::uuid[]) group by uuid`.execute(db);
  return new Map(rows.map((row) => [row.uuid, row]));
}
