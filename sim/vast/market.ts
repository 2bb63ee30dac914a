import type { Wave, WorkQueue } from '../machines/work-queue.js';
import type { Fault } from '../market/faults.js';
import type { VastApi } from './api.js';
import { intrude, rivalOf, start, stop } from './contention.js';
import type { FaultName, FaultOptions } from './faults.js';
import type { KeyState } from './keys.js';
import type { MarketState, Peak } from './market-state.js';
import { type OfferRow, offerRow } from './offer-rows.js';
import { costOf, type Intruder, type Rental, type RentalStatus, totalOf } from './rental.js';
import type { CallKind } from './wire.js';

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
    readonly queue: WorkQueue,
    private readonly marketState: MarketState,
    private readonly api: VastApi,
    readonly close: () => Promise<void>,
  ) {}

  /** Every rental ever made through the API, oldest first. These objects stay up to date. */
  rentals(): Readonly<Rental>[] {
    return this.marketState.records.rentals.filter((rental) => !rental.foreign);
  }

  live(): Readonly<Rental>[] {
    return this.rentals().filter((rental) => rental.destroyedAtMs === null);
  }

  /** Every rental of `addForeign`, destroyed or not. */
  foreign(): Readonly<Rental>[] {
    return this.marketState.records.rentals.filter((rental) => rental.foreign);
  }

  peak(): Peak {
    return this.marketState.records.peak;
  }

  /** The calls to an endpoint, refused ones included. */
  requests(endpoint: CallKind): number {
    return this.api.requests(endpoint);
  }

  chargedUsd(id: number): number {
    return totalOf(costOf(this.rental(id), 0, Date.now()));
  }

  /** What can be rented now. */
  offers(): OfferRow[] {
    return this.marketState.available();
  }

  setOffers(offers: OfferRow[]): void {
    this.marketState.offers = offers;
  }

  inject(name: FaultName, options: FaultOptions = {}): Fault<FaultName> {
    return this.api.faults.inject(name, options);
  }

  clearFaults(): void {
    this.api.faults.clear();
  }

  /** The host takes the machine away. */
  vanish(id: number): void {
    const rental = this.rental(id);
    if (rental.destroyedAtMs === null) this.marketState.close(rental, 'host');
  }

  /** A machine that is `exited`, `stopped` or `offline` falls silent, and carries on when it is `running` again. */
  setStatus(id: number, actual: string | null, rest: Partial<Omit<RentalStatus, 'actual'>> = {}): void {
    this.marketState.setStatus(this.rental(id), { actual, ...rest });
  }

  /** A higher bid stops this bid, until `freeGpus`. */
  outbid(id: number, how: Intruder = {}): void {
    intrude(this.marketState, this.rental(id), { ...rivalOf(this.rental(id)), ...how });
  }

  /** An on-demand tenant takes its GPUs, until `freeGpus`. That stops a bid, and has a stopped machine's start refused. */
  takeGpus(id: number): void {
    intrude(this.marketState, this.rental(id), {});
  }

  /** A lost bid resumes, and a queued start fires. */
  freeGpus(id: number): void {
    intrude(this.marketState, this.rental(id), undefined);
  }

  /** As somebody does in Vast's console. */
  setPower(id: number, state: 'running' | 'stopped'): void {
    (state === 'running' ? start : stop)(this.marketState, this.rental(id));
  }

  /** `dph` includes the disk. */
  reprice(id: number, dph: number): void {
    this.marketState.amend(this.rental(id), { dph });
  }

  /** A machine that somebody else rented on the same account. */
  addForeign({ label = null, status = 'running', dph = 0.4 }: ForeignSpec = {}): Readonly<Rental> {
    const rental = this.marketState.open({
      offer: offerRow({ id: firstForeignHostId + this.marketState.records.rentals.length, dph }),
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
    this.marketState.setStatus(rental, { actual: status });
    return rental;
  }

  /** Changes how work arrives at `/demand`. */
  setWave(wave: Wave): void {
    this.queue.setWave(wave, Date.now());
  }

  setCredit(usd: number): void {
    this.marketState.setCredit(usd);
  }

  setKey(key: string, state: KeyState): void {
    this.api.keys.set(key, state);
  }

  setSshKeys(keys: string[]): void {
    this.marketState.sshKeys = keys;
  }

  /** A create that would bring the account's machines over this price is refused, as for a new account. */
  setSpendLimit(dph: number): void {
    this.marketState.spendLimitDph = dph;
  }

  /** Changes only the id that the account reports. */
  setAccount(id: number): void {
    this.marketState.records.accountId = id;
  }

  private rental(id: number): Rental {
    const rental = this.marketState.records.rentals.find((candidate) => candidate.id === id);
    if (!rental) throw new Error(`The market has no rental ${id}.`);
    return rental;
  }
}
