export interface GpuModel {
  name: string;
  ramGb: number;
  /** The median price of one GPU. */
  dph: number;
  /** Its weight among the hosts. */
  share: number;
  /** Proofs an hour of one GPU that neither memory nor cores hold back. */
  rate: number;
}

/** Every assumption of the simulated market. A spread is the standard deviation of a logarithm. */
export interface MarketLaws {
  hosts: number;
  gpus: readonly GpuModel[];
  priceSpread: number;
  /** The share of the time for which other people have rented a host. */
  takenShare: number;
  /** How long a host stays free or taken, and keeps its price, before both are drawn again. */
  turnoverHours: number;
  medianLinkMbps: number;
  usdPerGbDown: readonly number[];

  /** What memory allows: `ratePerGb` for each GB above `idleRamGb`. */
  ratePerGb: number;
  idleRamGb: number;
  ratePerCore: number;
  /** `n` GPUs do the work of `n ** gpuScaling`. */
  gpuScaling: number;
  /** How far a GPU model's true rate lies from `GpuModel.rate`. It is drawn once for each seed. */
  gpuSpread: number;
  /** How far a host lies from others of the same hardware. */
  hostSpread: number;
  benchSpread: number;

  /** The share of hosts on which most starts fail. */
  dudShare: number;
  /** The chance that a start fails on a sound host. */
  mishapChance: number;
  loadSeconds: number;
  /** The part of the advertised link speed that a download gets. */
  linkShare: number;
  benchSeconds: number;
  startSeconds: number;
  /** The mean time that a host of reliability 0.99 runs before it vanishes. */
  lifetimeHours: number;

  /** The median host's lowest bid, as a share of its price, and the share of hosts that give no discount. */
  bidFloor: number;
  noDiscountShare: number;
  /** The mean time that a bid lasts on the median host, and that its rival then stays. */
  bidHours: number;
  bidSpread: number;
  rivalHours: number;
  /** The mean time until somebody takes a parked machine's GPUs, and that they stay. The backtest goes by `takenShare`. */
  freeHours: number;
  tenantHours: number;
}

/**
 * Prices and shares follow Vast's statistics of December 2025, links, download prices and bid floors a search of July 2026.
 * The memory law and the RTX 5070 Ti follow cuzk's table. The other rates and all failure figures are assumptions.
 */
export const vastLaws: MarketLaws = {
  hosts: 260,
  gpus: [
    { name: 'RTX 4090', ramGb: 24, dph: 0.33, share: 40, rate: 120 },
    { name: 'RTX 5090', ramGb: 32, dph: 0.42, share: 29, rate: 150 },
    { name: 'RTX 3090', ramGb: 24, dph: 0.16, share: 16, rate: 55 },
    { name: 'RTX 5060 Ti', ramGb: 16, dph: 0.11, share: 2.5, rate: 48 },
    { name: 'RTX A5000', ramGb: 24, dph: 0.2, share: 2.1, rate: 48 },
    { name: 'RTX A4000', ramGb: 16, dph: 0.1, share: 1.9, rate: 34 },
    { name: 'L40S', ramGb: 48, dph: 0.6, share: 1.8, rate: 115 },
    { name: 'RTX A6000', ramGb: 48, dph: 0.38, share: 1.4, rate: 62 },
    { name: 'RTX 5070 Ti', ramGb: 16, dph: 0.11, share: 1.3, rate: 100 },
    { name: 'RTX 5080', ramGb: 16, dph: 0.16, share: 1.1, rate: 108 },
    { name: 'A100 SXM4', ramGb: 80, dph: 1.04, share: 2.7, rate: 85 },
    { name: 'H100 SXM', ramGb: 80, dph: 1.86, share: 2.6, rate: 150 },
  ],
  priceSpread: 0.2,
  takenShare: 0.3,
  turnoverHours: 12,
  medianLinkMbps: 900,
  usdPerGbDown: [0, 0.0002, 0.0026, 0.0026, 0.0026, 0.004, 0.01],

  ratePerGb: 0.35,
  idleRamGb: 58,
  ratePerCore: 2.6,
  gpuScaling: 0.9,
  gpuSpread: 0.15,
  hostSpread: 0.15,
  benchSpread: 0.03,

  dudShare: 0.12,
  mishapChance: 0.04,
  loadSeconds: 240,
  linkShare: 0.75,
  benchSeconds: 1500,
  startSeconds: 90,
  lifetimeHours: 150,

  bidFloor: 0.55,
  noDiscountShare: 0.2,
  bidHours: 8,
  bidSpread: 1.2,
  rivalHours: 4,
  freeHours: 16,
  tenantHours: 18,
};
