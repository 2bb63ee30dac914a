import { roundedUsd } from '../format.js';
import { describeGpus, hostMarket } from '../market/offer.js';
import { releasedMachineId, releasedMarket } from '../views/released.js';
import { type Earnings, type PriceChange, priceOn } from './earnings.js';
import type { RentalDay } from './ledger.js';
import { chargedBy, type MarketSpend, type SpendFigures, type SpendGrouping, type SpendRow } from './report.js';

/** To a millionth, which drops the noise of floating point. */
const toMillionth = (value: number): number => Math.round(value * 1e6) / 1e6;

class Sum {
  private readonly labels = new Set<string>();
  private hours = 0;
  private gpuUsd = 0;
  private diskUsd = 0;
  private downloadUsd = 0;
  private wastedUsd = 0;
  /** What the machines with a count of proofs cost, and the waste. */
  private countedUsd = 0;
  private readonly markets: Record<string, MarketSpend> = {};
  private proofs: number | null = null;
  private uncountedUsd = 0;
  private revenueUsd = 0;

  constructor(
    readonly key = '',
    readonly hardware = '',
  ) {}

  get usd(): number {
    return roundedUsd(this.gpuUsd + this.diskUsd + this.downloadUsd);
  }

  add(entry: RentalDay, price: number): void {
    const usd = entry.gpuUsd + entry.diskUsd + entry.downloadUsd;
    this.labels.add(entry.label);
    this.hours += entry.hours;
    this.gpuUsd += entry.gpuUsd;
    this.diskUsd += entry.diskUsd;
    this.downloadUsd += entry.downloadUsd;
    if (entry.wasted) this.wastedUsd += usd;
    if (entry.wasted || entry.proofs !== null) this.countedUsd += usd;
    if (entry.proofs !== null) this.proofs = (this.proofs ?? 0) + entry.proofs;
    else if (entry.mayHaveWorked) this.uncountedUsd += usd;
    this.revenueUsd += (entry.proofs ?? 0) * price;
    const market = hostMarket(entry.host);
    const { usd: before = 0, charged_usd: charged = 0 } = this.markets[market] ?? {};
    const charged_usd = charged === null || entry.chargedUsd === null ? null : charged + entry.chargedUsd;
    this.markets[market] = { usd: before + usd, charged_usd };
  }

  private earnings(exactUsd: number): Earnings {
    const { proofs, revenueUsd, uncountedUsd } = this;
    // Machines that never ran have completed nothing, whether or not anything counts.
    const isKnown = proofs !== null || (exactUsd > 0 && uncountedUsd === 0);
    return {
      revenue_usd: isKnown ? roundedUsd(revenueUsd) : null,
      margin_usd: isKnown ? roundedUsd(revenueUsd - (exactUsd - uncountedUsd)) : null,
      break_even_usd: proofs ? roundedUsd((exactUsd - uncountedUsd) / proofs) : null,
      uncounted_usd: roundedUsd(uncountedUsd),
    };
  }

  figures(isEarning: boolean): SpendFigures {
    const { proofs } = this;
    const markets: Record<string, MarketSpend> = {};
    for (const [name, { usd, charged_usd }] of Object.entries(this.markets)) {
      markets[name] = { usd: roundedUsd(usd), charged_usd: charged_usd && roundedUsd(charged_usd) };
    }
    const exactUsd = this.gpuUsd + this.diskUsd + this.downloadUsd;
    return {
      rentals: this.labels.size,
      hours: toMillionth(this.hours),
      gpu_usd: roundedUsd(this.gpuUsd),
      disk_usd: roundedUsd(this.diskUsd),
      download_usd: roundedUsd(this.downloadUsd),
      usd: this.usd,
      vast_usd: chargedBy(releasedMarket, { markets }),
      markets,
      wasted_usd: roundedUsd(this.wastedUsd),
      wasted_share: exactUsd > 0 ? toMillionth(this.wastedUsd / exactUsd) : 0,
      proofs: proofs === null ? null : Math.round(proofs),
      usd_per_proof: proofs ? roundedUsd(this.countedUsd / proofs) : null,
      ...(isEarning && this.earnings(exactUsd)),
    };
  }
}

const namings: Record<SpendGrouping, (entry: RentalDay) => Pick<SpendRow, 'key' | 'hardware'>> = {
  day: (entry) => ({ key: entry.day, hardware: '' }),
  instance: (entry) => ({ key: entry.label, hardware: describeGpus(entry) }),
  host: (entry) => ({ key: String(releasedMachineId(entry.host)), hardware: entry.gpu_name }),
  gpu: (entry) => ({ key: entry.gpu_name, hardware: '' }),
};

/** The spend in all and by each grouping, to which a long ledger can be added a part at a time. */
export class SpendSums {
  private readonly all = new Sum();
  private readonly groups: Map<SpendGrouping, Map<string, Sum>>;

  /** Without `prices` there are no earnings. */
  constructor(
    groupings: readonly SpendGrouping[] = [],
    private readonly prices: readonly PriceChange[] = [],
  ) {
    this.groups = new Map(groupings.map((grouping) => [grouping, new Map()]));
  }

  add(entries: readonly RentalDay[]): this {
    for (const entry of entries) {
      const price = priceOn(this.prices, entry.day);
      this.all.add(entry, price);
      for (const [grouping, sums] of this.groups) {
        const { key, hardware } = namings[grouping](entry);
        const sum = sums.get(key) ?? new Sum(key, hardware);
        sum.add(entry, price);
        sums.set(key, sum);
      }
    }
    return this;
  }

  total(): SpendFigures {
    return this.all.figures(this.prices.length > 0);
  }

  count(grouping: SpendGrouping): number {
    return this.groups.get(grouping)?.size ?? 0;
  }

  /** Every day, oldest first, or the `dearest` of any other grouping. */
  rows(grouping: SpendGrouping, dearest?: number): SpendRow[] {
    const isByDay = grouping === 'day';
    return [...(this.groups.get(grouping)?.values() ?? [])]
      .sort((a, b) => (isByDay ? 0 : b.usd - a.usd) || (a.key < b.key ? -1 : 1))
      .slice(0, isByDay ? undefined : dearest)
      .map((sum) => ({ key: sum.key, hardware: sum.hardware, ...sum.figures(this.prices.length > 0) }));
  }
}
