import { describeGpus, hostMarket } from '../market/offer.js';
import { releasedMachineId, releasedMarket } from '../views/released.js';
import type { RentalDay } from './ledger.js';
import { chargedBy, type MarketSpend, type SpendFigures, type SpendGrouping, type SpendRow } from './report.js';

/** To a millionth, which drops the noise of floating point and keeps a price per proof. */
const rounded = (value: number): number => Math.round(value * 1e6) / 1e6;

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

  constructor(
    readonly key = '',
    readonly hardware = '',
  ) {}

  get usd(): number {
    return rounded(this.gpuUsd + this.diskUsd + this.downloadUsd);
  }

  add(entry: RentalDay): void {
    const usd = entry.gpuUsd + entry.diskUsd + entry.downloadUsd;
    this.labels.add(entry.label);
    this.hours += entry.hours;
    this.gpuUsd += entry.gpuUsd;
    this.diskUsd += entry.diskUsd;
    this.downloadUsd += entry.downloadUsd;
    if (entry.wasted) this.wastedUsd += usd;
    if (entry.wasted || entry.proofs !== null) this.countedUsd += usd;
    if (entry.proofs !== null) this.proofs = (this.proofs ?? 0) + entry.proofs;
    const market = hostMarket(entry.host);
    const { usd: before = 0, charged_usd: charged = 0 } = this.markets[market] ?? {};
    const charged_usd = charged === null || entry.chargedUsd === null ? null : charged + entry.chargedUsd;
    this.markets[market] = { usd: before + usd, charged_usd };
  }

  figures(): SpendFigures {
    const { proofs } = this;
    const markets: Record<string, MarketSpend> = {};
    for (const [name, { usd, charged_usd }] of Object.entries(this.markets)) {
      markets[name] = { usd: rounded(usd), charged_usd: charged_usd && rounded(charged_usd) };
    }
    const exactUsd = this.gpuUsd + this.diskUsd + this.downloadUsd;
    return {
      rentals: this.labels.size,
      hours: rounded(this.hours),
      gpu_usd: rounded(this.gpuUsd),
      disk_usd: rounded(this.diskUsd),
      download_usd: rounded(this.downloadUsd),
      usd: this.usd,
      vast_usd: chargedBy(releasedMarket, { markets }),
      markets,
      wasted_usd: rounded(this.wastedUsd),
      wasted_share: exactUsd > 0 ? rounded(this.wastedUsd / exactUsd) : 0,
      proofs: proofs === null ? null : Math.round(proofs),
      usd_per_proof: proofs ? rounded(this.countedUsd / proofs) : null,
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

  constructor(groupings: readonly SpendGrouping[] = []) {
    this.groups = new Map(groupings.map((grouping) => [grouping, new Map()]));
  }

  add(entries: readonly RentalDay[]): this {
    for (const entry of entries) {
      this.all.add(entry);
      for (const [grouping, sums] of this.groups) {
        const { key, hardware } = namings[grouping](entry);
        const sum = sums.get(key) ?? new Sum(key, hardware);
        sum.add(entry);
        sums.set(key, sum);
      }
    }
    return this;
  }

  total(): SpendFigures {
    return this.all.figures();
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
      .map((sum) => ({ key: sum.key, hardware: sum.hardware, ...sum.figures() }));
  }
}
