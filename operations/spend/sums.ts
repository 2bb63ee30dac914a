import type { Db } from '../../adapters/postgres/database.js';
import { fleetCharges, labelsWithSpend, ledgerEntriesTouching } from '../../adapters/postgres/spend.js';
import { type SpendRecords, splitByRentalDay } from '../../domain/spend/ledger.js';
import type { Period } from '../../domain/spend/period.js';
import type { SpendSums } from '../../domain/spend/sums.js';

/** The ledger is read and summed in parts, so that neither the database nor this process keeps a machine waiting. */
const rentalsAtOnce = 250;

/** Adds the period's part of the ledger to `sums`. */
export async function addLedger(
  db: Db,
  sums: SpendSums,
  period: Period,
  nowMs: number,
  readDays: SpendRecords['readDays'] = new Map(),
): Promise<SpendSums> {
  const labels = await labelsWithSpend(db, period);
  for (let start = 0; start < labels.length; start += rentalsAtOnce) {
    const part = labels.slice(start, start + rentalsAtOnce);
    const ledgerEntries = await ledgerEntriesTouching(db, period, part);
    const charges = await fleetCharges(db, period, part);
    sums.add(splitByRentalDay({ ledgerEntries, charges, readDays }, period, nowMs));
  }
  return sums;
}
