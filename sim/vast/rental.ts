import { hourMs } from '../../domain/time.js';
import type { MachineProgress } from '../machines/fate.js';
import { downloadedShare, paramsGb } from '../machines/machine.js';
import { diskDphOf, type OfferRow } from './offer-rows.js';

export interface RentalStatus {
  /** Vast's `actual_status`: null, `loading`, `running`, `exited`, `stopped`, `offline` or anything newer. */
  actual: string | null;
  intended: string;
  message: string | null;
}

/** From `fromMs` until the next period or the rental's end, it cost this much. */
export interface BillingPeriod {
  fromMs: number;
  gpuDph: number;
  diskDph: number;
}

export interface Intruder {
  bidDph?: number;
  /** As one source has it: the lost bid keeps `intended_status: running`, and waits for a start once it has won again. */
  needsStart?: boolean;
}

export interface RentalTerms {
  offer: OfferRow;
  label: string | null;
  diskGb: number;
  image: string | null;
  imageLogin: string | null;
  runtype: string;
  env: Record<string, string>;
  onstart: string | null;
  bidDph: number | null;
  /** Rented by somebody else on the same account. */
  foreign: boolean;
}

export interface Rental extends RentalTerms {
  id: number;
  /** What it bills while running, disk included. */
  dph: number;
  /** The per-instance key, which reaches only this rental. */
  apiKey: string;
  status: RentalStatus;
  createdAtMs: number;
  /** Until then the listing leaves it out. */
  listedFromMs: number;
  /** Somebody else who holds its GPUs. Without `bidDph` they rent on demand, which beats every bid. */
  intruder?: Intruder | undefined;
  /** The times from each stop that the account asked for until its next start. */
  stops?: { fromMs: number; toMs: number | null }[];
  /** A bid that has lost, or a start that is queued. */
  waitsForGpus?: boolean;
  /** Its host never boots it. */
  stalled?: boolean;
  destroyedAtMs: number | null;
  destroyedBy: 'account' | 'itself' | 'host' | null;
  periods: BillingPeriod[];
  downloads: { atMs: number; gb: number }[];
  /** When it began the download that it has not finished. */
  downloadingSinceMs?: number | undefined;
  /** Null until its machine first boots. */
  machine: MachineProgress | null;
}

export interface Cost {
  gpu: number;
  disk: number;
  bwd: number;
}

/** The part of its download that a machine had fetched when it was destroyed. */
export function cutDownload({ machine, downloadingSinceMs }: Rental, atMs: number): Rental['downloads'] {
  if (machine === null || downloadingSinceMs === undefined) return [];
  return [{ atMs, gb: paramsGb * downloadedShare(machine.fate, atMs - downloadingSinceMs) }];
}

/** The GPU is charged only while running, and the disk unless the host is offline. */
export function periodFrom(rental: Rental, fromMs: number): BillingPeriod {
  const diskDph = Math.min(rental.dph, diskDphOf(rental.offer, rental.diskGb));
  const { actual } = rental.status;
  return {
    fromMs,
    gpuDph: actual === 'running' || actual === 'frozen' ? rental.dph - diskDph : 0,
    diskDph: actual === 'offline' ? 0 : diskDph,
  };
}

export function costOf(rental: Rental, fromMs: number, toMs: number): Cost {
  const cost = { gpu: 0, disk: 0, bwd: 0 };
  rental.periods.forEach((period, index) => {
    const endMs = Math.min(rental.periods[index + 1]?.fromMs ?? rental.destroyedAtMs ?? toMs, toMs);
    const hours = Math.max(0, endMs - Math.max(period.fromMs, fromMs)) / hourMs;
    cost.gpu += hours * period.gpuDph;
    cost.disk += hours * period.diskDph;
  });
  for (const { atMs, gb } of rental.downloads) {
    if (atMs >= fromMs && atMs <= toMs) cost.bwd += gb * rental.offer.inet_down_cost;
  }
  return cost;
}

export const totalOf = (cost: Cost): number => cost.gpu + cost.disk + cost.bwd;
