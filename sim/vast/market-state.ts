import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { diskDphOf, floorOf, type OfferRow } from './offer-rows.js';
import {
  costOf,
  cutDownload,
  periodFrom,
  type Rental,
  type RentalStatus,
  type RentalTerms,
  totalOf,
} from './rental.js';

/** The most that was ever rented at once, foreign machines aside. */
export interface Peak {
  dph: number;
  count: number;
}

/** All that outlives a restart. */
export interface Records {
  accountId: number;
  paidInUsd: number;
  rentals: Rental[];
  peak: Peak;
}

const firstRentalId = 33_000_001;

export const overlaps = (a: OfferRow, b: OfferRow): boolean =>
  a.machine_id === b.machine_id && a.gpu_ids.some((gpu) => b.gpu_ids.includes(gpu));

/** The market's own record of what is for rent and what was rented. Emits `change` with each rental that changes. */
export class MarketState extends EventEmitter<{ change: [Rental | null] }> {
  sshKeys = ['ssh-ed25519 AAAAsimulated'];
  /** The most that the account's machines may cost together. */
  spendLimitDph = Number.POSITIVE_INFINITY;

  constructor(
    public offers: OfferRow[],
    readonly records: Records,
  ) {
    super();
  }

  live(): Rental[] {
    return this.records.rentals.filter((rental) => rental.destroyedAtMs === null);
  }

  findLive(id: number | null): Rental | undefined {
    return this.live().find((rental) => rental.id === id);
  }

  /** The offers whose GPUs nobody has on demand. Where a bid holds them, `min_bid` echoes it, also the account's own. */
  available(): OfferRow[] {
    const holders = this.live().flatMap(({ offer, bidDph, intruder, status, waitsForGpus }) => [
      ...(intruder ? [{ offer, bidDph: intruder.bidDph ?? null }] : []),
      ...(status.intended === 'running' && !waitsForGpus ? [{ offer, bidDph }] : []),
    ]);
    return this.offers.flatMap((offer) => {
      const bids = holders.filter((each) => overlaps(each.offer, offer)).map(({ bidDph }) => bidDph ?? Number.NaN);
      if (bids.length === 0) return offer;
      return bids.some(Number.isNaN) ? [] : { ...offer, min_bid: Number(Math.max(floorOf(offer), ...bids).toFixed(3)) };
    });
  }

  creditUsd(): number {
    const nowMs = Date.now();
    return this.records.rentals.reduce(
      (usd, rental) => usd - totalOf(costOf(rental, 0, nowMs)),
      this.records.paidInUsd,
    );
  }

  setCredit(usd: number): void {
    this.records.paidInUsd += usd - this.creditUsd();
    this.emit('change', null);
  }

  open(terms: RentalTerms): Rental {
    const nowMs = Date.now();
    const rental: Rental = {
      ...terms,
      id: firstRentalId + this.records.rentals.length,
      dph: (terms.bidDph ?? terms.offer.dph_base) + diskDphOf(terms.offer, terms.diskGb),
      apiKey: randomBytes(32).toString('hex'),
      status: { actual: null, intended: 'running', message: null },
      createdAtMs: nowMs,
      listedFromMs: nowMs,
      destroyedAtMs: null,
      destroyedBy: null,
      periods: [],
      downloads: [],
      machine: null,
    };
    this.records.rentals.push(rental);
    this.amend(rental, {});
    return rental;
  }

  /** The one way to change a rental, so that billing, the peak and the state file follow. */
  amend(rental: Rental, changes: Partial<Rental>): void {
    Object.assign(rental, changes);
    const period = periodFrom(rental, Date.now());
    const last = rental.periods.at(-1);
    if (last?.gpuDph !== period.gpuDph || last.diskDph !== period.diskDph) rental.periods.push(period);
    this.notePeak();
    this.emit('change', rental);
  }

  setStatus(rental: Rental, status: Partial<RentalStatus>): void {
    this.amend(rental, { status: { ...rental.status, ...status } });
  }

  close(rental: Rental, by: NonNullable<Rental['destroyedBy']>): void {
    const destroyedAtMs = Date.now();
    const downloads = [...rental.downloads, ...cutDownload(rental, destroyedAtMs)];
    this.amend(rental, { destroyedAtMs, destroyedBy: by, downloads, downloadingSinceMs: undefined });
  }

  private notePeak(): void {
    const { peak } = this.records;
    const ours = this.live().filter((rental) => !rental.foreign);
    const dph = ours.reduce((sum, rental) => sum + rental.dph, 0);
    this.records.peak = { dph: Math.max(peak.dph, dph), count: Math.max(peak.count, ours.length) };
  }
}
