import type { Fates } from '../machines/fate.js';
import type { Spells } from '../model/index.js';
import { type MarketState, overlaps } from './market-state.js';
import { offerOf } from './model-offers.js';
import { floorOf } from './offer-rows.js';
import type { Intruder, Rental } from './rental.js';

// Who gets a machine's GPUs: on demand beats every bid, the highest bid beats the others, and a stop frees them for anyone.

/** Its renter wants it to run, whether or not it does. */
const isWanted = (rental: Rental): boolean => rental.stops?.at(-1)?.toMs !== null;

function isBeaten(books: MarketState, rental: Rental): boolean {
  const others = books
    .live()
    .filter(
      (each) =>
        each !== rental &&
        each.status.intended === 'running' &&
        !each.waitsForGpus &&
        overlaps(each.offer, rental.offer),
    );
  const bids = [...others.map(({ bidDph }) => bidDph), ...(rental.intruder ? [rental.intruder.bidDph] : [])];
  return bids.some((bid) => (bid ?? Number.POSITIVE_INFINITY) >= (rental.bidDph ?? Number.POSITIVE_INFINITY));
}

function powerOn(books: MarketState, rental: Rental): void {
  books.amend(rental, { waitsForGpus: false, status: { ...rental.status, actual: 'loading', intended: 'running' } });
}

/** Stops the bids that have lost, and starts what has been waiting for GPUs that are now free. */
export function settle(books: MarketState): void {
  for (const rental of books.live().filter(isWanted)) {
    const isLosing = (rental.bidDph !== null || rental.waitsForGpus) && isBeaten(books, rental);
    if (isLosing && !rental.waitsForGpus) {
      const intended = rental.intruder?.needsStart ? 'running' : 'stopped';
      books.amend(rental, { waitsForGpus: true, status: { ...rental.status, actual: 'exited', intended } });
    }
    const awaitsStart = rental.bidDph !== null && rental.status.intended === 'running';
    if (!isLosing && rental.waitsForGpus && !awaitsStart) powerOn(books, rental);
  }
}

export function intrude(books: MarketState, rental: Rental, intruder: Intruder | undefined): void {
  books.amend(rental, { intruder });
  settle(books);
}

/** A stop also takes back a start that is queued. */
export function stop(books: MarketState, rental: Rental): void {
  const stops = [...(rental.stops ?? []), ...(isWanted(rental) ? [{ fromMs: Date.now(), toMs: null }] : [])];
  books.amend(rental, {
    stops,
    waitsForGpus: false,
    status: { ...rental.status, actual: 'exited', intended: 'stopped' },
  });
  settle(books);
}

/** False when its GPUs are taken. The start then stays queued, with no time limit. */
export function start(books: MarketState, rental: Rental): boolean {
  if (rental.status.intended === 'running' && !rental.waitsForGpus) return true;
  books.amend(rental, { stops: rental.stops?.map((each) => ({ ...each, toMs: each.toMs ?? Date.now() })) });
  const isFree = !isBeaten(books, rental);
  if (isFree) powerOn(books, rental);
  else
    books.amend(rental, {
      waitsForGpus: true,
      status: { ...rental.status, intended: rental.bidDph === null ? 'running' : rental.status.intended },
    });
  settle(books);
  return isFree;
}

/** A lost bid's floor is a median 2.3 times the bid. */
export const rivalOf = ({ bidDph, offer }: Rental): Intruder => ({ bidDph: 2.3 * (bidDph ?? floorOf(offer)) });

/** Lets rivals outbid the bids, and tenants take the stopped machines' GPUs, as the model draws them. */
export class Intruders {
  private readonly coming = new Map<number, { spells: Spells; timer: NodeJS.Timeout | null }>();

  constructor(
    private readonly books: MarketState,
    private readonly fates: Fates,
  ) {}

  start(): void {
    this.books.on('change', this.follow);
    // One that was there when the simulator last stopped has left since.
    for (const rental of this.books.live()) intrude(this.books, rental, undefined);
  }

  stop(): void {
    this.books.off('change', this.follow);
    for (const { timer } of this.coming.values()) clearTimeout(timer ?? undefined);
  }

  private readonly follow = (rental: Rental | null): void => {
    if (rental === null || rental.foreign || rental.intruder) return;
    const plan = this.coming.get(rental.id) ?? {
      spells: this.fates.spells(offerOf(rental.offer), rental.id),
      timer: null,
    };
    this.coming.set(rental.id, plan);
    const isExposed = rental.destroyedAtMs === null && (rental.bidDph !== null || !isWanted(rental));
    if (isExposed === (plan.timer !== null)) return;
    clearTimeout(plan.timer ?? undefined);
    plan.timer = null;
    if (!isExposed) return;
    const { after, stays } = plan.spells(rental.bidDph === null ? 'tenant' : 'rival');
    const later = (seconds: number, act: () => void): void => {
      plan.timer = setTimeout(act, Math.min(seconds * 1000, 2 ** 31 - 1));
    };
    later(after, () => {
      intrude(this.books, rental, rental.bidDph === null ? {} : rivalOf(rental));
      later(stays, () => {
        plan.timer = null;
        intrude(this.books, rental, undefined);
      });
    });
  };
}
