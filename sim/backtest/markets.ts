import { isStock, type Offer } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { type Listing, type MarketLaws, marketModel, vastLaws } from '../model/index.js';
import type { BacktestMarket } from './scenario.js';
import { stockOffers } from './stock.js';

/** Markets unlike the usual one, to show that the planner learns a market and is not fitted to one. */
export const marketVariants = {
  vast: {},
  /** Unknown GPUs whose prices say nothing about their speed, on a workload that wants cores more than memory. */
  foreign: {
    gpus: [
      { name: 'Aster', ramGb: 24, dph: 0.2, share: 3, rate: 45 },
      { name: 'Birch', ramGb: 16, dph: 0.3, share: 3, rate: 210 },
      { name: 'Cedar', ramGb: 48, dph: 0.45, share: 3, rate: 90 },
      { name: 'Dahlia', ramGb: 32, dph: 0.55, share: 2, rate: 330 },
      { name: 'Elm', ramGb: 24, dph: 0.26, share: 3, rate: 80 },
    ],
    gpuSpread: 0.3,
    hostSpread: 0.25,
    ratePerGb: 1.5,
    idleRamGb: 0,
    ratePerCore: 4,
    gpuScaling: 0.7,
    loadSeconds: 480,
    benchSeconds: 600,
  },
  /** The GPUs alone set the rate, and a start takes minutes. */
  'gpu-bound': {
    ratePerGb: 100,
    idleRamGb: 0,
    ratePerCore: 100,
    gpuScaling: 0.97,
    benchSeconds: 120,
    startSeconds: 30,
  },
  /** A download costs as much as many hours of rent, and links are slow. */
  'costly-downloads': { usdPerGbDown: [0.002, 0.01, 0.02, 0.04], medianLinkMbps: 550, linkShare: 0.6 },
  duds: { dudShare: 0.35, mishapChance: 0.1 },
  'short-lives': { lifetimeHours: 30 },
  /** Few offers, with little to choose between hosts. */
  thin: { hosts: 70, priceSpread: 0.1, hostSpread: 0.06, gpus: vastLaws.gpus.slice(0, 3) },
} satisfies Record<string, Partial<MarketLaws>>;

export type MarketVariant = keyof typeof marketVariants;

/** What an operator in that market would set. */
export const settingsIn = (variant: MarketVariant): Partial<Settings> =>
  variant === 'gpu-bound' ? { workload: 'generic', params_gb: 12 } : {};

/** Like the pages by price of drover's own search of Vast, a search returns this many offers, cheapest first. */
const searchRows = 192;

function cheapestFree(byPrice: readonly Offer[], occupied: ReadonlySet<Offer['machine_id']>): Offer[] {
  return byPrice.filter((offer) => !occupied.has(offer.machine_id)).slice(0, searchRows);
}

const fits = (offer: Offer, mostDph: number): boolean =>
  offer.dph <= mostDph && offer.gpu_ram_gb > 12.5 && offer.cpu_ram_gb >= 240 && offer.inet_down_mbps > 100;

/** The default `offer_filter`, with `mostDph` as its price. */
const filterUpTo =
  (mostDph: number) =>
  ({ offer, host }: Listing): boolean =>
    host.verified && host.cudaVersion >= 13 && host.cores > 25 && fits(offer, mostDph);

/** Hosts come and go, and their prices drift. */
export function modelMarket(
  seed: number,
  variant: MarketVariant,
  settings: Settings,
  { admits = filterUpTo(0.9), laws }: { admits?: (listing: Listing) => boolean; laws?: Partial<MarketLaws> } = {},
): BacktestMarket {
  const model = marketModel(seed, { ...marketVariants[variant], ...laws });
  const hours: Offer[][] = [];
  return {
    search(hour, occupied) {
      hours[hour] ??= model
        .listings(settings.disk_gb, hour)
        .filter(admits)
        .map(({ offer }) => offer)
        .sort((a, b) => a.dph - b.dph);
      return cheapestFree(hours[hour], occupied);
    },
    fate: (offer, attempt) => model.fate(offer, attempt, settings.params_gb),
    spells: model.spells,
  };
}

/** Vast has no offer from `dryHour` on, and a rental there lasts no longer than that. RunPod's stock never runs out. */
export function dryingMarket(
  seed: number,
  variant: MarketVariant,
  settings: Settings,
  { dryHour, mostDph }: { dryHour: number; mostDph: number },
): BacktestMarket {
  const vast = modelMarket(seed, variant, settings, { admits: filterUpTo(mostDph) });
  const stock = stockOffers(seed, settings.disk_gb, (offer) => offer.cpu_cores > 25 && fits(offer, mostDph));
  return {
    search: (hour, occupied) => [...(hour < dryHour ? vast.search(hour, occupied) : []), ...stock],
    spells: vast.spells,
    fate(offer, attempt) {
      const fate = vast.fate(offer, attempt);
      return isStock(offer) ? fate : { ...fate, lifetimeSeconds: Math.min(fate.lifetimeSeconds, dryHour * 3600) };
    },
  };
}

/** The same offers all the time. How they really fare is drawn from the model. */
export function savedMarket(
  seed: number,
  variant: MarketVariant,
  settings: Settings,
  offers: readonly Offer[],
): BacktestMarket {
  const model = marketModel(seed, { ...marketVariants[variant], hosts: 0 });
  const byPrice = offers.toSorted((a, b) => a.dph - b.dph);
  return {
    search: (_hour, occupied) => cheapestFree(byPrice, occupied),
    fate: (offer, attempt) => model.fate(offer, attempt, settings.params_gb),
    spells: model.spells,
  };
}
