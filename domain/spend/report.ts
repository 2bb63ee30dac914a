import type { Earnings } from './earnings.js';
import type { Lever, LeverFigures } from './savings.js';

export const spendGroupings = ['day', 'instance', 'host', 'gpu'] as const;
export type SpendGrouping = (typeof spendGroupings)[number];

/** One market's part of a sum. */
export interface MarketSpend {
  /** The ledger's figure. */
  usd: number;
  /** The market's. Null when a day's charges have not been read, or the period cuts through a rental's day. */
  charged_usd: number | null;
}

export interface ChargeReading {
  /** When the charges of the period's latest day were read. */
  read_at: string | null;
  /** Why the last reading failed. */
  problem: string | null;
  /** Charged on the period's whole days for machines that the ledger does not have. */
  other_usd: number;
}

export interface MarketCharges extends ChargeReading {
  name: string;
  title: string;
}

/** It has the earnings while `revenue_per_proof` is set. */
export interface SpendFigures extends Partial<Earnings> {
  rentals: number;
  /** Machine-hours, from rental to confirmed destruction. */
  hours: number;
  gpu_usd: number;
  disk_usd: number;
  /** Estimated. */
  download_usd: number;
  /** The ledger's figure: the three above. */
  usd: number;
  /** What Vast charged for those of the rentals that are its own. */
  vast_usd: number | null;
  /** By the name of each market that has one of the rentals. */
  markets?: Record<string, MarketSpend>;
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
  /** Today's, if it is set. */
  revenue_per_proof?: number;
  /** The groupings asked for. Days come oldest first, without those of no spend, and the rest dearest first. */
  by: Partial<Record<SpendGrouping, SpendRow[]>>;
  /** With `limit`, how many rows each grouping leaves out. `total` includes them. */
  omitted?: Partial<Record<SpendGrouping, number>>;
  /** What bids and parking saved, each if it was used in the period. */
  savings?: Partial<Record<Lever, LeverFigures>>;
  /** Those that are rented on, or have spend in the period. */
  markets?: MarketCharges[];
  vast: ChargeReading;
}

export interface SpendQuery {
  /** Dates as people type them. By default the 30 days that end with today. */
  from?: string | undefined;
  to?: string | undefined;
  /** By default all four. */
  by?: SpendGrouping | undefined;
  /** Only so many of the dearest instances, hosts and GPUs. By default all. */
  limit?: number | undefined;
  /** Reads the markets' latest charges first, which takes seconds. */
  refresh?: boolean | undefined;
}

/** A market that has none of the rentals charged nothing for them. */
export function chargedBy(market: string, { markets }: Pick<SpendFigures, 'markets'>): number | null {
  const part = markets?.[market];
  return part === undefined ? 0 : part.charged_usd;
}
