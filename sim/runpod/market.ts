import type { Wave, WorkQueue } from '../machines/work-queue.js';
import type { Fault } from '../market/faults.js';
import type { Hosting } from '../market/hosting.js';
import type { KeyState, RunPodApi } from './api.js';
import type { FaultName, FaultOptions } from './faults.js';
import type { Login, MarketState, Records, Registry } from './market-state.js';
import { commandOf, costOf, environmentOf, type PodStatus, type Rental, storageDphOf } from './rental.js';
import { diskDphOf, type GpuType } from './stock.js';
import type { CallKind } from './wire.js';

export interface ForeignSpec {
  label?: string;
  status?: PodStatus;
  dph?: number;
}

/** A running simulator: its books, to judge by, and the controls that make it misbehave. */
export class RunPodMarket {
  constructor(
    /** What `RUNPOD_URL` takes. The work queue is at `${url}/demand`. */
    readonly url: string,
    readonly queue: WorkQueue,
    private readonly marketState: MarketState,
    private readonly api: RunPodApi,
    private readonly hosting: Hosting<Rental>,
    readonly close: () => Promise<void>,
  ) {}

  /** Every pod ever made through the API, oldest first. These objects stay up to date. */
  rentals(): Readonly<Rental>[] {
    return this.marketState.records.rentals.filter((rental) => !rental.foreign);
  }

  /** Stopped pods too, since they still bill. */
  live(): Readonly<Rental>[] {
    return this.rentals().filter((rental) => rental.destroyedAtMs === null);
  }

  /** Every pod of `addForeign`, destroyed or not. */
  foreign(): Readonly<Rental>[] {
    return this.marketState.records.rentals.filter((rental) => rental.foreign);
  }

  peak(): Records['peak'] {
    return this.marketState.records.peak;
  }

  /** The calls to an endpoint, refused ones included. */
  requests(kind: CallKind): number {
    return this.api.requests(kind);
  }

  chargedUsd(id: string): number {
    return costOf(this.rental(id), 0, Date.now()).total;
  }

  /** The stored logins, with their passwords. */
  registries(): Readonly<Registry>[] {
    return this.marketState.records.registries;
  }

  /** What the pod's container runs, given its image's own entrypoint. */
  commandOf(id: string, imageEntrypoint: string[] = []): string[] {
    return commandOf(this.rental(id), imageEntrypoint);
  }

  environmentOf(id: string): Record<string, string> {
    return environmentOf(this.rental(id));
  }

  logOf(id: string): string[] {
    return this.hosting.logOf(id);
  }

  stock(): GpuType[] {
    return this.marketState.stock;
  }

  setStock(stock: GpuType[]): void {
    this.marketState.stock = stock;
  }

  inject(name: FaultName, options: FaultOptions = {}): Fault<FaultName> {
    return this.api.faults.inject(name, options);
  }

  clearFaults(): void {
    this.api.faults.clear();
  }

  /** The host takes the pod away. */
  vanish(id: string): void {
    this.marketState.close(this.rental(id), 'host');
  }

  /** A pod that is `EXITED` or in `ERROR` falls silent, and carries on when it is `RUNNING` again. */
  setStatus(id: string, status: PodStatus): void {
    this.marketState.amend(this.rental(id), { status });
  }

  restart(id: string): void {
    this.marketState.restart(this.rental(id));
  }

  /** `dph` includes the disk. */
  reprice(id: string, dph: number): void {
    const rental = this.rental(id);
    this.marketState.amend(rental, { gpuDph: dph - storageDphOf(rental) });
  }

  /** A pod that somebody else rented on the same account. */
  addForeign({ label = 'notebook', status = 'RUNNING', dph = 0.4 }: ForeignSpec = {}): Readonly<Rental> {
    const rental = this.marketState.open({
      label,
      gpu: { id: 'NVIDIA RTX A4000', gpuRamGb: 16, ramGb: 32, cores: 8, cudaVersion: '12.8' },
      count: 1,
      place: 'US-GA-1',
      gpuDph: dph - diskDphOf(10),
      diskGb: 10,
      mount: null,
      image: 'example/notebook',
      registry: null,
      env: {},
      ports: [],
      args: '',
      foreign: true,
    });
    this.marketState.amend(rental, { status });
    return rental;
  }

  /** Changes how work arrives at `/demand`. */
  setWave(wave: Wave): void {
    this.queue.setWave(wave, Date.now());
  }

  /** A create needs an hour's credit. At 0, every pod is terminated. */
  setCredit(usd: number): void {
    this.marketState.records.paidInUsd += usd - this.marketState.creditUsd();
    this.marketState.settle();
    this.marketState.emit('change', null);
  }

  setKey(key: string, state: KeyState): void {
    this.api.keys.set(key, state);
  }

  setSshKeys(keys: string[]): void {
    this.marketState.sshKeys = keys;
  }

  /** A create that would bring the account's pods over this price is refused. It starts at $80/h. */
  setSpendLimit(dph: number): void {
    this.marketState.spendLimitDph = dph;
  }

  /** A pod with this image stays `STARTING` unless it was given this login. */
  setPrivateImage(image: string, login: Login): void {
    this.marketState.privateImages.set(image, login);
  }

  /** Changes only the id that the account reports. */
  setAccount(id: string): void {
    this.marketState.records.accountId = id;
  }

  private rental(id: string): Rental {
    const rental = this.marketState.find(id);
    if (!rental) throw new Error(`The market has no pod ${id}.`);
    return rental;
  }
}
