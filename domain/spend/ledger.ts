import { type HostId, hostMarket } from '../market/offer.js';
import { dayMs, hourMs } from '../time.js';
import { dayOf, type Period, startOfDayMs } from './period.js';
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
  proofs: number | null;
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
  proofs: number | null;
}

export interface SpendRecords {
  /** Every entry that touches a day of the period. */
  ledgerEntries: readonly LedgerEntry[];
  charges: readonly DayCharge[];
  /** By market, the days whose charges have been read. On those, a rental without a charge was charged nothing. */
  readDays: ReadonlyMap<string, ReadonlySet<string>>;
}

const overlapMs = (a: Period, b: Period): number =>
  Math.max(0, Math.min(a.toMs, b.toMs) - Math.max(a.fromMs, b.fromMs));

/** Adds what `ledgerEntry` cost inside `part`. Its proofs have no times, so they are spread evenly over it. */
function addCost(entry: RentalDay, ledgerEntry: LedgerEntry, life: Period, part: Period): void {
  const ms = overlapMs(life, part);
  entry.hours += ms / hourMs;
  entry.gpuUsd += (ledgerEntry.gpu_dph * ms) / hourMs;
  entry.diskUsd += (ledgerEntry.disk_dph * ms) / hourMs;
  entry.wasted = ledgerEntry.wasted;
  const downloadedMs = Date.parse(ledgerEntry.downloaded_at ?? ledgerEntry.started_at);
  const bookedMs = Math.max(life.fromMs, Math.min(downloadedMs, life.toMs - 1));
  if (bookedMs >= part.fromMs && bookedMs < part.toMs) entry.downloadUsd += ledgerEntry.download_usd;
  if (ledgerEntry.proofs !== null)
    entry.proofs = (entry.proofs ?? 0) + (ledgerEntry.proofs * ms) / (life.toMs - life.fromMs);
}

export function splitByRentalDay(records: SpendRecords, period: Period, nowMs: number): RentalDay[] {
  const entries = new Map<string, RentalDay>();
  const keyOf = (rental: Rental, day: string): string => `${rental.label} ${day}`;
  const entryOf = (rental: Rental, day: string): RentalDay => {
    const { label, host, gpu_name, num_gpus } = rental;
    const isRead = records.readDays.get(hostMarket(host))?.has(day);
    const entry = entries.get(keyOf(rental, day)) ?? {
      ...{ label, host, gpu_name, num_gpus, day, wasted: false, proofs: null },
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
    const lastDayMs = startOfDayMs(Math.min(life.toMs, period.toMs) - 1);
    for (let startMs = startOfDayMs(Math.max(fromMs, period.fromMs)); startMs <= lastDayMs; startMs += dayMs) {
      const wholeDay = { fromMs: startMs, toMs: startMs + dayMs };
      const part = { fromMs: Math.max(startMs, period.fromMs), toMs: Math.min(wholeDay.toMs, period.toMs) };
      const day = dayOf(startMs);
      if (overlapMs(life, part) < overlapMs(life, wholeDay)) cut.add(keyOf(ledgerEntry, day));
      if (overlapMs(life, part) > 0) addCost(entryOf(ledgerEntry, day), ledgerEntry, life, part);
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
