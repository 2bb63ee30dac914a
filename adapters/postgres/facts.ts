import type { NodeUrlRecord } from '../../domain/health/node-url.js';
import type { WorkDone } from '../../domain/health/shortfall.js';
import type { SharedValue } from '../../domain/market/provider.js';
import type { Unadopted } from '../../domain/planner/snapshot.js';
import type { UnknownMachine } from '../../domain/takeover/lost.js';
import { type Db, json } from './database.js';

/** One small value that every process needs, such as the last credit seen. */
export interface Fact<T> {
  read(db: Db): Promise<T | null>;
  write(db: Db, value: T | null): Promise<void>;
}

export function fact<T>(key: string): Fact<T> {
  return {
    async read(db) {
      const row = await db.selectFrom('facts').select('value').where('key', '=', key).executeTakeFirst();
      return (row?.value ?? null) as T | null;
    },
    async write(db, value) {
      await db
        .insertInto('facts')
        .values({ key, value: json(value) })
        .onConflict((conflict) => conflict.column('key').doUpdateSet({ value: json(value) }))
        .execute();
    },
  };
}

/** A fact that each market has for itself. */
export const marketFact =
  <T>(key: string) =>
  (market: string): Fact<T> =>
    fact(`${market}:${key}`);

export interface ListingRecord {
  /** The last whole listing. */
  listed_at: string | null;
  failing_since: string | null;
  /** When the last listing that failed was asked for. */
  failed_at?: string;
  /** The uuids of the instances whose machine no listing has shown since drover's last outage. */
  unseen?: string[];
}

export const listingFact = marketFact<ListingRecord>('listing');

/** The machines under this fleet's name that no instance has. Hold the fleet's lock to write it. */
export const unknownMachinesFact = fact<{ machines: UnknownMachine[]; unadopted: Unadopted }>('unknown_machines');

/** The last restore into this database. Its `id` tells this copy from the one that the backup was taken of. */
export const restoreFact = fact<{ id: string; by: string; taken_at: string; is_audited?: true }>('restore');

/** The time up to which the schedule has been applied, in ms. Hold the fleet's lock to write it. */
export const scheduleAppliedFact = fact<number>('schedule_applied_ms');

/** What the fleet has completed lately while work waited. Hold the fleet's lock to write it. */
export const workDoneFact = fact<WorkDone>('work_done');

export const nodeUrlFact = fact<NodeUrlRecord>('node_url');

export const creditFact = marketFact<{ credit_usd: number; at: string }>('credit');

/** Lets a market's adapter keep a value without knowing of the database. */
export function sharedValue<T>(db: Db, market: string, key: string): SharedValue<T> {
  const stored = marketFact<T>(key)(market);
  return { read: () => stored.read(db), write: (value) => stored.write(db, value) };
}
