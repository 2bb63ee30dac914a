import type { Wave, WorkQueue } from '../machines/work-queue.js';
import type { VastApi } from './api.js';
import type { Books, Peak } from './books.js';
import type { Fault, FaultName, FaultOptions } from './faults.js';
import { type OfferRow, offerRow } from './offer-rows.js';
import { costOf, type Rental, type RentalStatus, totalOf } from './rental.js';
import type { Endpoint } from './wire.js';

export interface ForeignSpec {
  label?: string | null;
  status?: string | null;
  dph?: number;
}

const firstForeignHostId = 900_000_000;

/** A running simulator: its books, to judge by, and the controls that make it misbehave. */
export class Market {
  constructor(
    /** What `VAST_URL` takes. The work queue is at `${url}/demand`. */
    readonly url: string,
    private readonly books: Books,
    private readonly api: VastApi,
    private readonly queue: WorkQueue,
    readonly close: () => Promise<void>,
  ) {}

  /** Every rental ever made through the API, oldest first. These objects stay up to date. */
  rentals(): Readonly<Rental>[] {
    return this.books.records.rentals.filter((rental) => !rental.foreign);
  }

  live(): Readonly<Rental>[] {
    return this.rentals().filter((rental) => rental.destroyedAtMs === null);
  }

  /** Every rental of `addForeign`, destroyed or not. */
  foreign(): Readonly<Rental>[] {
    return this.books.records.rentals.filter((rental) => rental.foreign);
  }

  peak(): Peak {
    return this.books.records.peak;
  }

  /** The calls to an endpoint, refused ones included. */
  requests(endpoint: Endpoint): number {
    return this.api.requests(endpoint);
  }

  chargedUsd(id: number): number {
    return totalOf(costOf(this.rental(id), 0, Date.now()));
  }

  /** What can be rented now. */
  offers(): OfferRow[] {
    return this.books.available();
  }

  setOffers(offers: OfferRow[]): void {
    this.books.offers = offers;
  }

  inject(name: FaultName, options?: FaultOptions): Fault {
    return this.api.faults.inject(name, options);
  }

  clearFaults(): void {
    this.api.faults.clear();
  }

  /** The host takes the machine away. */
  vanish(id: number): void {
    const rental = this.rental(id);
    if (rental.destroyedAtMs === null) this.books.close(rental, 'host');
  }

  /** A machine that is `exited`, `stopped` or `offline` falls silent, and carries on when it is `running` again. */
  setStatus(id: number, actual: string | null, rest: Partial<Omit<RentalStatus, 'actual'>> = {}): void {
    this.books.setStatus(this.rental(id), { actual, ...rest });
  }

  /** `dph` includes the disk. */
  reprice(id: number, dph: number): void {
    this.books.amend(this.rental(id), { dph });
  }

  /** A machine that somebody else rented on the same account. */
  addForeign({ label = null, status = 'running', dph = 0.4 }: ForeignSpec = {}): Readonly<Rental> {
    const rental = this.books.open({
      offer: offerRow({ id: firstForeignHostId + this.books.records.rentals.length, dph }),
      label,
      diskGb: 10,
      image: 'example/notebook',
      imageLogin: null,
      runtype: 'ssh',
      env: {},
      onstart: null,
      bidDph: null,
      foreign: true,
    });
    this.books.setStatus(rental, { actual: status });
    return rental;
  }

  /** Changes how work arrives at `/demand`. */
  setWave(wave: Wave): void {
    this.queue.setWave(wave, Date.now());
  }

  setCredit(usd: number): void {
    this.books.setCredit(usd);
  }

  /** Changes only the id that the account reports. */
  setAccount(id: number): void {
    this.books.records.accountId = id;
  }

  private rental(id: number): Rental {
    const rental = this.books.records.rentals.find((candidate) => candidate.id === id);
    if (!rental) throw new Error(`The market has no rental ${id}.`);
    return rental;
  }
}
