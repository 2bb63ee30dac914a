/** Something that adds capacity. Of the options of one group, at most one can be taken. */
export interface Option<T> {
  item: T;
  /** How many times it can be taken. By default once. */
  copies?: number;
  group: number | string;
  rate: number;
  /** What is minimised. */
  cost: number;
  /** What it takes of the budget. */
  dph: number;
  slots: number;
}

export interface Room {
  dph: number;
  slots: number;
}

export interface Cover<T> {
  items: T[];
  rate: number;
  cost: number;
}

/** The search gives up after this many steps beyond its first answer, and returns the best so far. */
const mostSteps = 6000;
const slack = 1e-9;

/** The best that the options from some place in the order onward can offer. */
interface SearchBound {
  rate: number;
  leastCostPerRate: number;
  freeRate: number;
  mostRatePerDph: number;
  mostRatePerSlot: number;
}

function searchBounds(options: readonly Option<unknown>[]): SearchBound[] {
  let bound: SearchBound = { rate: 0, leastCostPerRate: Infinity, freeRate: 0, mostRatePerDph: 0, mostRatePerSlot: 0 };
  return options
    .toReversed()
    .map(({ rate, cost, dph, slots, copies = 1 }) => {
      const isFree = dph === 0 || slots === 0;
      bound = {
        rate: bound.rate + rate * copies,
        leastCostPerRate: Math.min(bound.leastCostPerRate, cost / rate),
        freeRate: bound.freeRate + (isFree ? rate * copies : 0),
        mostRatePerDph: Math.max(bound.mostRatePerDph, isFree ? 0 : rate / dph),
        mostRatePerSlot: Math.max(bound.mostRatePerSlot, isFree ? 0 : rate / slots),
      };
      return bound;
    })
    .reverse();
}

/** Branch and bound, taking the options in the order given. Its first answer is the greedy one. */
function search<T>(options: readonly Option<T>[], need: number, room: Room, shortCost: number): Cover<T> {
  const bounds = searchBounds(options);
  const taken: Option<T>[] = [];
  const times = new Map<number | string, number>();
  let best = { taken: [] as Option<T>[], rate: 0, cost: 0, score: need * shortCost };
  let stepsLeft = mostSteps + options.length;

  const keepIfBest = (rate: number, cost: number): void => {
    const score = cost + Math.max(0, need - rate) * shortCost;
    if (score < best.score - slack) best = { taken: [...taken], rate, cost, score };
  };
  const extend = (from: number, rate: number, cost: number, dphLeft: number, slotsLeft: number): void => {
    const missing = need - rate;
    let isLeaf = true;
    for (let index = from; missing > 0 && index < options.length && stepsLeft-- > 0; index++) {
      const [option, bound] = [options[index] as Option<T>, bounds[index] as SearchBound];
      const bought = Math.min(dphLeft * bound.mostRatePerDph, slotsLeft * bound.mostRatePerSlot);
      const reach = Math.min(missing, bound.rate, bound.freeRate + bought);
      if (cost + reach * bound.leastCostPerRate + (missing - reach) * shortCost >= best.score - slack) break;
      const [used, copies] = [times.get(option.group) ?? 0, option.copies ?? 1];
      if (option.dph > dphLeft + slack || option.slots > slotsLeft || used >= copies) continue;
      isLeaf = false;
      taken.push(option);
      times.set(option.group, used + 1);
      extend(
        used + 1 < copies ? index : index + 1,
        rate + option.rate,
        cost + option.cost,
        dphLeft - option.dph,
        slotsLeft - option.slots,
      );
      times.set(option.group, used);
      taken.pop();
    }
    if (isLeaf) keepIfBest(rate, cost);
  };
  extend(0, 0, 0, Math.max(0, room.dph), Math.max(0, room.slots));
  return { items: best.taken.map(({ item }) => item), rate: best.rate, cost: best.cost };
}

/** Each of `items` as often as the cover takes it, in their own order. */
export const takenOf = <T>(items: readonly T[], { items: taken }: Cover<T>): T[] =>
  items.flatMap((item) => taken.filter((each) => each === item));

/** The cheapest set that reaches `need` within the room or, when none does, the set that comes nearest. */
export function cheapestCover<T>(all: readonly Option<T>[], need: number, room: Room): Cover<T> {
  const options = all.filter(
    ({ rate, dph, slots }) => rate > 0 && dph <= Math.max(0, room.dph) + slack && slots <= Math.max(0, room.slots),
  );
  const dearest = options.reduce((most, { cost, rate }) => Math.max(most, cost, cost / rate), 1e-6);
  const shortCost = dearest * 1e4;
  const scoreOf = (cover: Cover<T>): number => cover.cost + Math.max(0, need - cover.rate) * shortCost;
  const searchBy = (priceOf: (option: Option<T>) => number): Cover<T> =>
    search(
      options.toSorted((a, b) => priceOf(a) / a.rate - priceOf(b) / b.rate),
      need,
      room,
      shortCost,
    );

  let best = searchBy(({ cost }) => cost);
  if (best.items.length < room.slots) return best;
  // Slots are scarce, so orders that charge for one may find what the order by cost alone cannot reach in time.
  for (const slotCost of [0.3, 1, 100].map((share) => (share * best.cost) / Math.max(1, best.items.length))) {
    const cover = searchBy(({ cost, slots }) => cost + slots * slotCost);
    if (scoreOf(cover) < scoreOf(best)) best = cover;
  }
  return best;
}
