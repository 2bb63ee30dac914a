import type { Db } from '../../adapters/postgres/database.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { beginDownload, bookDownload } from '../../adapters/postgres/ledger.js';
import { readVitals } from '../../adapters/postgres/vitals.js';
import { bytesWhenCut } from '../../domain/health/download.js';

/** The host writes `bytes`, so the estimate of the whole download is the most that they can cost. */
export function bookDownloadProgress(db: Db, row: InstanceRow, bytes: number): Promise<void> {
  return bookDownload(db, row.uuid, Math.min(row.download_usd, (bytes / 1e9) * row.offer.usd_per_gb_down));
}

/** Books the download's beginning, its end, or how far it had got when the machine was stopped. */
export async function bookDownloadOfMove(db: Db, before: InstanceRow, after: InstanceRow): Promise<void> {
  if (before.state === 'loading' && after.state === 'registered')
    await beginDownload(db, after.uuid, after.state_since);
  if (before.state !== 'registered') return;
  if (after.state === 'params_done') return bookDownload(db, after.uuid, after.download_usd);
  const { download } = await readVitals(db, after.uuid);
  const times = { startedMs: Date.parse(before.state_since), cutMs: Date.parse(after.state_since) };
  await bookDownloadProgress(db, after, bytesWhenCut(download, after.offer, times, await readSettings(db)));
}

/** For a machine that registered before the answer to its create arrived, and so before it had a ledger entry. */
export async function bookEarlyDownload(db: Db, row: InstanceRow): Promise<void> {
  if (row.state === 'loading' || row.state === 'killed') return;
  await beginDownload(db, row.uuid, row.state_since);
  if (row.state !== 'registered') await bookDownload(db, row.uuid, row.download_usd);
}
