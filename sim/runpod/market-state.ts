import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { costOf, holdsGpus, periodFrom, type Rental, type RentalTerms, storageDphOf } from './rental.js';
import { cloudOf, type GpuType } from './stock.js';

export interface Login {
  username: string;
  password: string;
}

export type Registry = Login & { id: string; name: string };

/** All that outlives a restart. */
export interface Records {
  accountId: string;
  paidInUsd: number;
  rentals: Rental[];
  registries: Registry[];
  /** The most that was ever rented at once, foreign pods aside. */
  peak: { dph: number; count: number };
}

/** How RunPod behaves where its sources disagree. */
export interface Variants {
  /** What a pod's own key may do to the pod, besides reading it. By default `stop`. */
  podKeyMay?: 'terminate' | 'stop' | 'read';
  /** A look-up shows a terminated pod as `TERMINATED`, not with a 404. */
  showsTerminated?: boolean;
  /** Keeps to the OpenAPI file of August 2026: no `entrypoint`, memory figures or paging, and a stopped pod costs 0. */
  olderApi?: boolean;
  /** The most pods in a page of the listing, 1,000 by default. */
  pageSize?: number;
}

/** The market's own record of what is for rent and what was rented. Emits `change` with each rental that changes. */
export class MarketState extends EventEmitter<{ change: [Rental | null] }> {
  sshKeys = ['ssh-ed25519 AAAAsimulated'];
  /** The most that the account's pods may cost together. */
  spendLimitDph = 80;
  /** The images that can be pulled only with a login. */
  readonly privateImages = new Map<string, Login>();

  constructor(
    public stock: GpuType[],
    readonly records: Records,
    readonly variants: Variants,
  ) {
    super();
  }

  live(): Rental[] {
    return this.records.rentals.filter((rental) => rental.destroyedAtMs === null);
  }

  find(id: string | null): Rental | undefined {
    return this.records.rentals.find((rental) => rental.id === id);
  }

  freeGpus(type: GpuType, place: string): number {
    if (type.dph[cloudOf(place)] === null) return 0;
    const holders = this.records.rentals.filter(
      (each) => holdsGpus(each) && each.gpu.id === type.id && each.place === place,
    );
    return holders.reduce((free, { count }) => free - count, type.gpus[place] ?? 0);
  }

  spendDph(): number {
    return this.live().reduce((sum, rental) => sum + (holdsGpus(rental) ? rental.dph : 0), 0);
  }

  creditUsd(): number {
    const nowMs = Date.now();
    return this.records.rentals.reduce((usd, rental) => usd - costOf(rental, 0, nowMs).total, this.records.paidInUsd);
  }

  /** RunPod terminates the pods of an account that has no money left. */
  settle(): void {
    if (this.creditUsd() <= 1e-9) for (const rental of this.live()) this.close(rental, 'host');
  }

  open(terms: RentalTerms): Rental {
    const nowMs = Date.now();
    const rental: Rental = {
      ...terms,
      id: `sim${String(this.records.rentals.length + 1).padStart(11, '0')}`,
      dph: 0,
      apiKey: `rpa_${randomBytes(24).toString('hex')}`,
      status: 'PROVISIONING',
      createdAtMs: nowMs,
      listedFromMs: nowMs,
      restarts: 0,
      destroyedAtMs: null,
      destroyedBy: null,
      periods: [],
      machine: null,
    };
    this.records.rentals.push(rental);
    this.amend(rental, {});
    return rental;
  }

  /** The one way to change a rental, so that billing, the peak and the state file follow. */
  amend(rental: Rental, changes: Partial<Omit<Rental, 'dph'>>): void {
    Object.assign(rental, changes);
    rental.dph = rental.gpuDph + storageDphOf(rental);
    const [period, last] = [periodFrom(rental, Date.now()), rental.periods.at(-1)];
    const isRepriced = last?.gpuDph !== period.gpuDph || last.diskDph !== period.diskDph;
    if (isRepriced && rental.destroyedAtMs === null) rental.periods.push(period);
    const ours = this.live().filter(({ foreign }) => !foreign);
    const { peak } = this.records;
    const dph = ours.reduce((sum, each) => sum + each.dph, 0);
    this.records.peak = { dph: Math.max(peak.dph, dph), count: Math.max(peak.count, ours.length) };
    this.emit('change', rental);
  }

  /** The container starts again, and the pod bills on. */
  restart(rental: Rental): void {
    this.amend(rental, { restarts: rental.restarts + 1 });
  }

  close(rental: Rental, by: NonNullable<Rental['destroyedBy']>): void {
    if (rental.destroyedAtMs === null) this.amend(rental, { destroyedAtMs: Date.now(), destroyedBy: by });
  }
}
