import type { Db } from '../adapters/postgres/database.js';
import { fact } from '../adapters/postgres/facts.js';
import { type Demand, noDemand } from '../domain/demand.js';
import type { Context } from './context.js';

const demandFact = fact<Demand>('demand');

/** Demand as the monitor last read it. It never calls the source, so it may run in a transaction. */
export async function currentDemand(ctx: Context, db: Db = ctx.db): Promise<Demand> {
  return (await demandFact.read(db)) ?? noDemand;
}
