export const spendGroupings = ['day', 'instance', 'host', 'gpu'] as const;
export type SpendGrouping = (typeof spendGroupings)[number];

export interface SpendFigures {
  rentals: number;
  /** Machine-hours, from rental to confirmed destruction. */
  hours: number;
  gpu_usd: number;
  disk_usd: number;
  /** Estimated. */
  download_usd: number;
  /** The ledger's figure: the three above. */
  usd: number;
  /** Vast's figure. Null when a day's charges have not been read, or the period cuts through a rental's day. */
  vast_usd: number | null;
  /** The part of `usd` that went on machines that ended without ever running. */
  wasted_usd: number;
  /** From 0 to 1. */
  wasted_share: number;
  /** Really completed. Null when nothing counted them. */
  proofs: number | null;
  /** What the machines with a count cost, and the waste, over their proofs. */
  usd_per_proof: number | null;
}

export interface SpendRow extends SpendFigures {
  /** A UTC day as `2026-01-31`, an instance's label, a host's id or a GPU's name. */
  key: string;
  /** The hardware of an instance or a host, otherwise empty. */
  hardware: string;
}

export interface SpendReport {
  from: string;
  /** The first moment that is not included. */
  to: string;
  total: SpendFigures;
  /** The groupings asked for. Days come oldest first, without those of no spend, and the rest dearest first. */
  by: Partial<Record<SpendGrouping, SpendRow[]>>;
  /** With `limit`, how many rows each grouping leaves out. `total` includes them. */
  omitted?: Partial<Record<SpendGrouping, number>>;
  vast: {
    /** When the charges of the period's latest day were read. */
    read_at: string | null;
    /** Why the last reading failed. */
    problem: string | null;
    /** Charged on the period's whole days for machines that the ledger does not have. */
    other_usd: number;
  };
}

export interface SpendQuery {
  /** Dates as people type them. By default the 30 days that end with today. */
  from?: string | undefined;
  to?: string | undefined;
  /** By default all four. */
  by?: SpendGrouping | undefined;
  /** Only so many of the dearest instances, hosts and GPUs. By default all. */
  limit?: number | undefined;
  /** Reads Vast's latest charges first, which takes seconds. */
  refresh?: boolean | undefined;
}
