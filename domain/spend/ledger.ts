import { type HostId, hostMarket } from '../market/offer.js';
import { dayMs, hourMs } from '../time.js';
import { countsWithin, type DayCounts } from './counts.js';
import { dayOf, overlapMs, type Period, startOfDayMs } from './period.js';
import type { MarketSpend } from './report.js';

export interface Rental {
  /** The instance's. */
  label: string;
  host: HostId;
  gpu_name: string;
  num_gpus: number;
}

/** A line of the ledger: part of one rental, at one price. */
export interface LedgerEntry extends Rental {
  started_at: string;
  ended_at: string | null;
  gpu_dph: number;
  disk_dph: number;
  download_usd: number;
  downloaded_at: string | null;
  /** The whole rental has ended without ever running. */
  wasted: boolean;
  ran: boolean;
  proofs: number | null;
  proofs_by_day: DayCounts;
}

/** What the market charged for one of the fleet's rentals on one UTC day. */
export interface DayCharge extends Rental {
  day: string;
  usd: number;
}

/** One rental on one day: the finest grain at which the ledger and the market's charges can be compared. */
export interface RentalDay extends Rental {
  day: string;
  hours: number;
  gpuUsd: number;
  diskUsd: number;
  downloadUsd: number;
  chargedUsd: number | null;
  wasted: boolean;
  /** The rental has run, and was switched on in this day. */
  mayHaveWorked: boolean;
  proofs: number | null;
}

export interface SpendRecords {
  /** Every entry that touches a day of the period. */
  ledgerEntries: readonly LedgerEntry[];
  charges: readonly DayCharge[];
  /** By market, the days whose charges have been read. On those, a rental without a charge was charged nothing. */
  readDays: ReadonlyMap<string, ReadonlySet<string>>;
}

/** Adds what `ledgerEntry` cost inside `part`. */
function addCost(entry: RentalDay, ledgerEntry: LedgerEntry, life: Period, part: Period): void {
  const ms = overlapMs(life, part);
  entry.hours += ms / hourMs;
  entry.gpuUsd += (ledgerEntry.gpu_dph * ms) / hourMs;
  entry.diskUsd += (ledgerEntry.disk_dph * ms) / hourMs;
  entry.wasted = ledgerEntry.wasted;
  const downloadedMs = Date.parse(ledgerEntry.downloaded_at ?? ledgerEntry.started_at);
  const bookedMs = Math.max(life.fromMs, Math.min(downloadedMs, life.toMs - 1));
  if (bookedMs >= part.fromMs && bookedMs < part.toMs) entry.downloadUsd += ledgerEntry.download_usd;
  entry.mayHaveWorked ||= ledgerEntry.ran && ledgerEntry.gpu_dph > 0;
}

export function splitByRentalDay(records: SpendRecords, period: Period, nowMs: number): RentalDay[] {
  const entries = new Map<string, RentalDay>();
  const keyOf = (rental: Rental, day: string): string => `${rental.label} ${day}`;
  const entryOf = (rental: Rental, day: string): RentalDay => {
    const { label, host, gpu_name, num_gpus } = rental;
    const isRead = records.readDays.get(hostMarket(host))?.has(day);
    const entry = entries.get(keyOf(rental, day)) ?? {
      ...{ label, host, gpu_name, num_gpus, day, wasted: false, mayHaveWorked: false, proofs: null },
      ...{ hours: 0, gpuUsd: 0, diskUsd: 0, downloadUsd: 0, chargedUsd: isRead ? 0 : null },
    };
    entries.set(keyOf(rental, day), entry);
    return entry;
  };

  const cut = new Set<string>();
  for (const ledgerEntry of records.ledgerEntries) {
    const fromMs = Date.parse(ledgerEntry.started_at);
    const life = {
      fromMs,
      toMs: Math.max(fromMs + 1, ledgerEntry.ended_at ? Date.parse(ledgerEntry.ended_at) : nowMs),
    };
    const counts = countsWithin(life, ledgerEntry.proofs, ledgerEntry.proofs_by_day);
    const lastDayMs = startOfDayMs(Math.min(life.toMs, period.toMs) - 1);
    for (let startMs = startOfDayMs(Math.max(fromMs, period.fromMs)); startMs <= lastDayMs; startMs += dayMs) {
      const wholeDay = { fromMs: startMs, toMs: startMs + dayMs };
      const part = { fromMs: Math.max(startMs, period.fromMs), toMs: Math.min(wholeDay.toMs, period.toMs) };
      const day = dayOf(startMs);
      const share = overlapMs(life, part) / overlapMs(life, wholeDay);
      if (share < 1) cut.add(keyOf(ledgerEntry, day));
      if (overlapMs(life, part) === 0) continue;
      const entry = entryOf(ledgerEntry, day);
      addCost(entry, ledgerEntry, life, part);
      const count = counts.get(day);
      if (count !== undefined) entry.proofs = (entry.proofs ?? 0) + count * share;
    }
  }
  // A charge on a day when the ledger has the machine gone gets an entry of its own, so that it shows.
  for (const charge of records.charges) {
    if (!cut.has(keyOf(charge, charge.day))) entryOf(charge, charge.day).chargedUsd = charge.usd;
  }
  return [...entries].map(([key, entry]) => (cut.has(key) ? { ...entry, chargedUsd: null } : entry));
}

/**
 * The market has charged more than the ledger explains. The ledger normally runs higher, since it counts the GPU while the
 * image loads, and a dollar or a tenth either way is the error of the download's estimate.
 */
export function isOvercharged({ usd, charged_usd }: MarketSpend): boolean {
  return charged_usd !== null && charged_usd - usd > Math.max(1, usd / 10);
}
